package main

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinepolicy/machinepolicy/machine"
)

// A host is a Node, and all else that we know of it.
type host struct {
	node *corev1.Node
	record

	// Only a server has these. They never come from the Node.
	apiServer, etcd machine.Status
	leadsEtcd       bool
}

// readHosts returns the hosts by name. One bad record fails them all, since a plan needs every host.
func readHosts(nodes []corev1.Node, now time.Time) (map[string]*host, error) {
	hosts := map[string]*host{}
	var problems []error
	for i := range nodes {
		r, err := readRecord(&nodes[i], now)
		hosts[nodes[i].Name], problems = &host{node: &nodes[i], record: r}, append(problems, err)
	}
	return hosts, errors.Join(problems...)
}

// isServer errs toward yes. A server that we took for a worker would reboot with no regard for quorum.
func (h *host) isServer() bool {
	return slices.ContainsFunc([]string{"control-plane", "master", "etcd"}, func(role string) bool {
		return metav1.HasLabel(h.node.ObjectMeta, "node-role.kubernetes.io/"+role)
	})
}

// hasRebooted goes by the boot ID alone. A quick reboot may never show as NotReady, and a drain may take hours.
func (h *host) hasRebooted() bool {
	id := h.node.Status.NodeInfo.BootID
	return h.requested != "" && isBootID(id) && id != h.requested
}

// isHeld reports whether a person has cordoned the node.
func (h *host) isHeld() bool { return h.node.Spec.Unschedulable && h.requested == "" }

// canReboot needs a boot ID, or we could not tell when the reboot is over.
func (h *host) canReboot() bool { return isBootID(h.node.Status.NodeInfo.BootID) }

func (h *host) snapshot() *machine.Snapshot {
	m := &machine.Snapshot{
		Name: h.node.Name, NodeName: h.node.Name, Created: h.node.CreationTimestamp.Time,
		FailureDomain: h.node.Labels[corev1.LabelTopologyZone],
		Joined:        true,
		Outdated:      !h.needed.IsZero(),
		Updating:      h.requested != "",
		UpdatedAt:     latest(h.startedAt, h.endedAt),
		Node:          machine.Unknown, // unless its kubelet has reported
		APIServer:     h.apiServer,
		Etcd:          h.etcd,
	}
	for _, c := range h.node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			m.Node, m.Since = machine.ParseStatus(c.Status), c.LastTransitionTime.Time
		}
	}
	m.Since = latest(m.Since, h.upSince, h.downSince)
	if h.leadsEtcd {
		m.Cost = 1 // the leader goes last, so etcd holds only one election
	}
	return m
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
