// Package anycapi turns Cluster API objects into plans, for any version and any provider.
// It imports nothing from Kubernetes, so it leaves your own versions alone.
//
//	objects, err := anycapi.Read(cluster, machines)
//	plan, err := objects.ControlPlane(controlPlane, now)
//	plan.Members = members // from etcd
//	step, err := plan.Next(now)
//	victims, err := anycapi.Lookup(machines.Items, step.Machines...)
//
// It reads your objects by their JSON names, in v1beta1 or v1beta2. They may be typed,
// unstructured or bytes, in lists or maps. A plan is plain data: adjust it, then call its Next.
//
//   - Read: [Read], [Decode]
//   - Plans: [Objects.ControlPlane], [Objects.MachineSet], [Objects.MachineDeployment]
//   - Health: [Objects.MachineHealthCheck]
//   - Back again: [Lookup], [Objects.Records]
//   - Selection alone: [Conditions.Snapshots], [Objects.Domains],
//     [Objects.ControlPlaneDomains], [DeletionPolicy]
//
// It leaves a plan's InPlace and Check to you. While the Cluster reports that its infrastructure or
// its connection is down, a Machine that no health check has marked is exempt from repair.
//
// It knows the control planes of kubeadm, RKE2 and k3s. For any other, set [Objects.Conditions].
package anycapi
