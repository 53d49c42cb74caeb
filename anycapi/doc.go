// Package anycapi turns Cluster API objects into decisions, for any version and any provider.
// It imports nothing from Kubernetes, so it leaves your own versions alone.
//
//	objects, err := anycapi.Read(cluster, machines)
//	decision, err := objects.Decide(controlPlane, now, anycapi.Hooks{Members: listMembers})
//	victims, err := anycapi.Lookup(machines.Items, decision.Step.Machines...)
//
// It reads your objects by their JSON names, in v1beta1 or v1beta2. They may be typed,
// unstructured or bytes, in lists or maps.
//
//   - Read: [Read], [Decode]
//   - Decide: [Objects.Decide], [Lookup]
//   - Its parts, for a fleet or a simulation: [Objects.ControlPlane], [Objects.MachineSet],
//     [Objects.MachineDeployment], [Objects.Records]
//   - Health: [Objects.MachineHealthCheck]
//   - Selection alone: [Conditions.Snapshots], [Objects.Domains],
//     [Objects.ControlPlaneDomains], [DeletionPolicy]
//
// A plan has no Check unless you add one. While the Cluster reports that its infrastructure or
// its connection is down, a Machine that no health check has marked is exempt from repair.
//
// It knows the control planes of kubeadm, RKE2 and k3s. For any other, set [Objects.Conditions].
package anycapi
