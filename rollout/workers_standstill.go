package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// standstill is rule 6 of [Workers.Next]: it says why no machine can be created or deleted.
func (f *fleet) standstill() Step {
	unavailable := filters.Select(f.staying, filters.Not(filters.Available))
	joining := filters.Select(unavailable, filters.And(filters.YoungerThan(f.JoinTimeout, f.now), filters.Not(state.AwaitsRepair)))
	unseen, restarting := filters.Select(f.staying, filters.Unobservable), filters.Select(f.staying, state.Restarting)

	var step Step
	switch {
	case len(unseen) > 0:
		step = about(Blocked, ReasonUnobservable, unseen)
	case len(f.deleting) > 0:
		step = about(Wait, ReasonDeleting, f.deleting)
	case len(joining) > 0:
		step = about(Wait, ReasonJoining, joining)
		step.RecheckAt = firstJoinDeadline(joining, f.JoinTimeout)
	case len(restarting) > 0:
		step = waitForRestart(restarting)
	default:
		step = f.blockedOrAtRest(unavailable)
	}
	if len(f.deferred) > 0 {
		step.RecheckAt = clock.Earliest(step.RecheckAt, f.recheckAt)
	}
	return step
}

func (f *fleet) blockedOrAtRest(unavailable []*machine.Snapshot) Step {
	unwanted := slices.Concat(f.outdated, f.repairs)
	if counted := f.counted(); len(counted) > f.Replicas {
		unwanted = append(unwanted, counted...)
	}
	if protected := filters.Select(slices.Concat(unwanted, f.awaiting), f.Protected); len(protected) > 0 {
		return about(Blocked, ReasonProtected, protected)
	}
	// Repairing a machine that is available would free nothing.
	needed := slices.DeleteFunc(slices.Clone(f.deferred), func(d health.Deferral) bool { return d.Machine.Available() })
	switch {
	case len(unwanted) > 0 && len(needed) > 0:
		return deferredBy(Blocked, ReasonBudgetFull, needed)
	case len(unwanted) > 0:
		// An outdated machine that is down waits for the up-to-date ones, so they are the cause.
		if upToDate := filters.Select(unavailable, filters.Not(filters.Outdated)); len(upToDate) > 0 {
			unavailable = upToDate
		}
		return about(Blocked, ReasonBrokenMachine, unavailable)
	case len(f.deferred) > 0:
		return deferredBy(None, ReasonRepairDeferred, f.deferred)
	}
	return atRest(unavailable)
}

func deferredBy(action Action, reason Reason, deferred []health.Deferral) Step {
	var subjects []*machine.Snapshot
	for _, d := range deferred {
		subjects = append(subjects, d.Machine)
	}
	step := about(action, reason, subjects)
	step.detail.deferral = deferred[0]
	return step
}
