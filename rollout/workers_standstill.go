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
	warming := filters.Select(f.upToDate, f.isWarming)

	var step Step
	switch {
	case len(unseen) > 0:
		step = about(Blocked, ReasonUnobservable, unseen)
	case len(f.deleting) > 0:
		step = waitForDeletion(f.deleting, f.DeletionTimeout, f.now)
	case len(joining) > 0:
		step = about(Wait, ReasonJoining, joining)
		step.RecheckAt = firstJoinDeadline(joining, f.JoinTimeout)
	case len(restarting) > 0:
		step = waitForRestart(restarting)
	case len(warming) > 0 && len(f.unwanted()) > 0:
		step = about(Wait, ReasonWarmingUp, warming)
	default:
		step = f.blockedOrAtRest(unavailable)
	}
	step.RecheckAt = clock.Earliest(step.RecheckAt, f.budgetsChangeAt)
	if len(warming) > 0 && len(f.unwanted()) > 0 {
		step.RecheckAt = clock.Earliest(step.RecheckAt, earliest(warming, warmUp(f.MinReady).ends))
	}
	return step
}

// unwanted returns the machines that the pool is to be rid of, and for a surplus, those among which it lies.
func (f *fleet) unwanted() []*machine.Snapshot {
	unwanted := slices.Concat(f.outdated, f.repairs)
	if counted := f.counted(); len(counted) > f.Replicas {
		return append(unwanted, counted...)
	}
	return unwanted
}

func (f *fleet) blockedOrAtRest(unavailable []*machine.Snapshot) Step {
	unwanted := f.unwanted()
	if protected := filters.Select(slices.Concat(unwanted, f.awaiting), f.Protected); len(protected) > 0 {
		return about(Blocked, ReasonProtected, protected)
	}
	// Repairing a machine that is available would free nothing.
	needed := slices.DeleteFunc(slices.Clone(f.deferred), func(d health.Deferral) bool {
		return d.Kind == health.KindRepair && d.Machine.Available()
	})
	// An outdated machine that is down waits for the up-to-date ones, so they are the cause.
	broken := filters.Select(unavailable, filters.Not(filters.Outdated))
	switch {
	case f.missing(f.replaced()) > 0, slices.ContainsFunc(slices.Concat(f.outdated, f.awaiting), filters.Not(f.spare.hasHostFor)):
		return f.room.lack()
	case len(unwanted) > 0 && len(needed) > 0 && (len(broken) == 0 || len(f.replaced()) == 0 || slices.ContainsFunc(broken, state.AwaitsRepair)):
		return deferredBy(needed, false)
	case len(unwanted) > 0 && len(broken) > 0:
		return about(Blocked, ReasonBrokenMachine, broken)
	case len(unwanted) > 0:
		return about(Blocked, ReasonBrokenMachine, unavailable)
	case len(f.deferred) > 0:
		return deferredBy(f.deferred, true)
	}
	return atRest(unavailable)
}
