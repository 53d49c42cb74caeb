package selection

import (
	"cmp"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// ControlPlane returns the policy for control-plane machines.
//
// Say m1 is the oldest, but m2's API server is down. Then m2 goes first, since that
// loses nothing that works. In full, the first to go is a machine that
//
//  1. is deleting, so that a repeated reconcile does not pick a second;
//  2. has an unhealthy API server;
//  3. has an unhealthy or unknown etcd member;
//  4. has not joined, or has an unknown API server;
//  5. has another component or a node that is unhealthy or unknown, or failed a health check;
//  6. was asked to be deleted;
//  7. is outdated;
//  8. has the lowest cost;
//  9. is first by [Spread];
//  10. is oldest.
//
// Unreported statuses do not rank.
func ControlPlane() Policy { return controlPlane }

// An Age says whether old or new workers go first, all else being equal.
type Age uint8

// The ages. Any other value acts as AnyAge.
const (
	AnyAge Age = iota // neither: the name decides
	Oldest
	Newest
)

// Workers returns the policy for worker machines. The first to go is a machine that
//
//  1. is deleting;
//  2. was asked to be deleted;
//  3. is updating in place;
//  4. has not joined;
//  5. has an unhealthy or deleted node, or failed a health check;
//  6. is otherwise not ready: its node is unknown, or its readiness is failing;
//  7. is outdated;
//  8. has the lowest cost;
//  9. is first by [Spread];
//  10. is oldest or newest, if age says so.
func Workers(age Age) Policy {
	switch age {
	case Oldest:
		return oldestWorkers
	case Newest:
		return newestWorkers
	default:
		return anyWorkers
	}
}

// ForRepair returns p with a rule for machines that were asked to be repaired.
// The rule follows [ReasonDeleting] and [ReasonAPIServerUnhealthy], or leads if
// p has neither. A policy that has [ReasonRepairRequested] is returned as it is.
func (p Policy) ForRepair() Policy {
	if p.index(ReasonRepairRequested) >= 0 {
		return p
	}
	i := max(p.index(ReasonDeleting), p.index(ReasonAPIServerUnhealthy)) + 1
	return policyOf(slices.Insert(p.Rules(), i, First(ReasonRepairRequested, filters.RepairRequested))...)
}

// The presets are built once, so asking for one allocates nothing.
var (
	controlPlane = policyOf(
		First(ReasonDeleting, filters.Deleting),
		First(ReasonAPIServerUnhealthy, func(m *machine.Snapshot) bool { return m.APIServer == machine.Unhealthy }),
		First(ReasonEtcdFailing, func(m *machine.Snapshot) bool { return m.Etcd.Failing() }),
		First(ReasonUnreachable, func(m *machine.Snapshot) bool { return !m.Joined || m.APIServer == machine.Unknown }),
		First(ReasonDegraded, state.Degraded),
		First(ReasonDeleteRequested, filters.DeleteRequested),
		First(ReasonOutdated, filters.Outdated),
		cheapest,
		Spread(),
		oldest,
	)

	anyWorkers    = workers()
	oldestWorkers = workers(oldest)
	newestWorkers = workers(newest)

	cheapest = Compare(ReasonLowestCost, func(a, b *machine.Snapshot) int { return cmp.Compare(a.Cost, b.Cost) })
	oldest   = Compare(ReasonOldest, func(a, b *machine.Snapshot) int { return a.Created.Compare(b.Created) })
	newest   = Compare(ReasonNewest, func(a, b *machine.Snapshot) int { return b.Created.Compare(a.Created) })
)

func workers(age ...Rule) Policy {
	return policyOf(append([]Rule{
		First(ReasonDeleting, filters.Deleting),
		First(ReasonDeleteRequested, filters.DeleteRequested),
		First(ReasonUpdating, filters.Updating),
		First(ReasonNotJoined, func(m *machine.Snapshot) bool { return !m.Joined }),
		First(ReasonUnhealthy, state.Unhealthy),
		First(ReasonNotReady, state.NotReady),
		First(ReasonOutdated, filters.Outdated),
		cheapest,
		Spread(),
	}, age...)...)
}
