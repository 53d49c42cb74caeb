// Reboot restarts the hosts of a Kubernetes cluster that have a new image waiting.
// It works from Nodes, with no Cluster API. It is meant to be copied.
//
// Usage:
//
//	reboot -etcd-endpoints URL,URL,URL -window '0 2 * * *'
//
// Servers go first, one at a time, and etcd's leader goes last. Then one worker goes
// alone, as a canary. The other workers follow in waves, one zone at a time.
// Reboots begin only inside the window.
//
// A bad image stops the rollout if its host falls back, or does not stay Ready for ten
// minutes. A worker that is broken and still Ready goes unnoticed.
//
// When a person is needed, the log has an error with the remedy. Alert on errors that last.
// One annotation that cannot be read stops everything, until someone corrects it.
// The controller must be allowed to list and patch Nodes, and to hold a Lease.
//
// # The agent
//
// You supply an agent that runs on each host. It has three jobs. The annotations
// are on its Node, and their keys begin with reboot.example.com/.
//
//  1. When it has staged an image, it sets "needed" to the present time, in RFC 3339.
//     For a corrected image, it sets the time again. Each new time starts a new canary.
//  2. When "requested" equals the host's boot ID, it drains the node and reboots.
//     Each boot has a new ID, so one request never causes two reboots.
//  3. When the host runs the staged image, it removes "needed".
//     If the host fell back to the old image, it leaves "needed" as it is.
//
// The agent drains, because only it can be sure that the drain ends before the reboot
// begins. The controller only cordons, so a slow drain never holds up its loop.
//
// # Servers
//
// A Ready node may have a dead etcd member, or a dead API server. So the controller
// asks both directly. Members must be named after their nodes, as kubeadm names them.
//
// Without an answer from etcd, no server is rebooted, and the log says why. The workers
// then wait for as long as a server needs a reboot. If no server runs etcd, say so with
// -external-etcd. A managed cluster has no servers among its Nodes, and needs neither flag.
//
// A single server reboots only with -allow-outage. Of two servers that run etcd, neither
// reboots, because etcd needs both. Nor does a server whose only fault is a silent etcd
// member. Reboot such servers by hand, and the rollout goes on.
//
// # Stepping in
//
//   - To keep a node from rebooting, cordon it. The controller never lifts your cordon.
//   - A node that is rebooting is cordoned already, so "kubectl cordon" leaves no trace.
//     To keep that cordon afterwards, add the annotation "keep-cordoned".
//   - To cancel a reboot, first stop the agent. Then remove "requested" and "started-at".
//     The cordon is yours from then on.
//   - Do not delete the Node of a host that an image broke. It is what stops the rollout.
package main
