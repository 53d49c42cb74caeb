// Package machinepolicy has no code. It is the overview of a library for controllers that manage machines.
//
// You describe your machines, and the library gives the next safe step:
//
//	step, err := rollout.Workers{Owned: owned, Replicas: 3}.Next(now)
//
// A step is to create, delete, update in place or wait. It comes with its reason. The library keeps
// no state and does no I/O, and the same input always gives the same answer. When it is in doubt, it waits.
//
// # Packages
//
// Most controllers need only these:
//
//   - [github.com/machinepolicy/machinepolicy/machine]: the snapshot, which describes one machine.
//   - [github.com/machinepolicy/machinepolicy/rollout]: the next step of a control plane, a pool of workers or a fleet.
//   - [github.com/machinepolicy/machinepolicy/health]: health checks, budgets and etcd's quorum.
//   - [github.com/machinepolicy/machinepolicy/anycapi]: all of that from Cluster API's objects, of any version.
//
// A plan is built from these, which you may also use alone:
//
//   - [github.com/machinepolicy/machinepolicy/selection]: which machine goes first.
//   - [github.com/machinepolicy/machinepolicy/failuredomain]: where the next one goes.
//   - [github.com/machinepolicy/machinepolicy/filters]: predicates on snapshots.
//
// These are for your tests:
//
//   - [github.com/machinepolicy/machinepolicy/rollout/simulate]: runs a plan in a small world with faults.
//   - [github.com/machinepolicy/machinepolicy/rollout/rollouttest]: runs your reconcile step in thousands of such worlds.
//   - [github.com/machinepolicy/machinepolicy/selection/selectiontest]: tests a policy of your own.
//
// The manual begins with [Getting started].
//
// [Getting started]: https://github.com/machinepolicy/machinepolicy/blob/main/docs/getting-started.md
package machinepolicy
