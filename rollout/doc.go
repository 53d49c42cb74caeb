// Package rollout decides the next step toward a pool of up-to-date, healthy
// machines of the right size.
//
// At each reconcile, describe the pool in a plan, and ask for one [Step]:
//
//	plan := rollout.ControlPlane{Owned: owned, Replicas: 3}
//	step, err := plan.Next(now)
//
// There are two kinds of plan:
//
//   - [ControlPlane.Next] moves one machine at a time, and keeps etcd's quorum.
//   - [Workers.Next] moves many, and keeps enough of them available.
//
// [ControlPlane.Explain] and [Workers.Explain] also say why each machine goes or stays.
// [Fleet.Next] plans several pools under the same budgets.
//
// A step is to [Create], to [Delete], to [Update] in place, to [Wait] for something that ends
// by itself, to be [Blocked] until someone helps, or [None]. [Step.String] says why.
// [Step.Remedy] says what would free a pool that is stuck.
//
// A deletion cannot be undone, so a plan waits when it is in doubt. A machine that only looks
// broken stays. It is repaired, which means replaced, only if the plan's own Check finds it
// unhealthy, or if you mark it [machine.Snapshot.AwaitingRepair].
//
// The steps are safe only if you carry them out with care. Read [the caller's duties].
// The [glossary] has our terms beside those of Cluster API and Karpenter.
//
// [the caller's duties]: https://github.com/machinepolicy/machinepolicy/blob/main/docs/rollouts.md#the-callers-duties
// [glossary]: https://github.com/machinepolicy/machinepolicy/blob/main/docs/glossary.md
package rollout
