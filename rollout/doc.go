// Package rollout decides the next step toward a pool of up-to-date, healthy
// machines of the right size.
//
// At each reconcile, describe the pool and ask for one [Step]:
//
//   - [ControlPlane.Next] moves one machine at a time, and keeps etcd quorum.
//   - [Workers.Next] moves batches, between a floor and a ceiling.
//
// A step is to [Create], to [Delete], to [Wait] for something that clears by
// itself, to be [Blocked] until someone helps, or [None]. [Step.String] says
// why, and [Step.Remedy] what would free a pool that is stuck.
//
// A machine is repaired only if it is marked [machine.Snapshot.AwaitingRepair].
// Store that mark on the machines that [health.Repairs.Admit] starts, as the example does.
//
// The caller has two duties. After a create or a delete, it must not ask again
// until its view of the machines shows that write. And it must remove a deleted
// control-plane machine's etcd member, if there is one, even if the machine never
// got a node. Mark the machine as deleting first, then remove the member, and only
// then stop the machine: one that has lost its member but is not deleting looks
// like a dead voter.
package rollout
