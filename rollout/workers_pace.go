package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// isPaced reports whether anything but the floor and the ceiling can slow a rollout or a scale-down.
func (f *fleet) isPaced() bool {
	return f.OneDomainAtATime || len(f.Breakers) > 0 || f.limitsKind(health.KindRollout) || f.limitsKind(health.KindScaleDown)
}

// counts reports whether m counts toward the floor.
func (f *fleet) counts(m *machine.Snapshot) bool { return state.InService(m) && !f.isWarming(m) }

func (f *fleet) isWarming(m *machine.Snapshot) bool {
	return warmUp(f.MinReady).isUnfinished(m, f.now) && state.InService(m)
}

// narrow keeps the repairs and rollouts that can be replaced, and whose domain has its turn.
func (f *fleet) narrow() {
	if f.spare.hosts <= 0 {
		f.repairs, f.rollouts = filters.Select(f.repairs, f.spare.hasHostFor), filters.Select(f.rollouts, f.spare.hasHostFor)
	}
	if f.OneDomainAtATime {
		f.rollouts, f.inOtherDomains = split(f.rollouts, f.domainInTurn())
	}
}

// domainInTurn matches the machines of the one domain that the rollout may disturb now, if there is one.
func (f *fleet) domainInTurn() filters.Func {
	disturbed, begun := map[string]bool{}, map[string]bool{}
	for _, m := range slices.Concat(f.deleting, filters.Select(f.outdated, state.Restarting), filters.Select(f.upToDate, filters.Not(f.counts))) {
		disturbed[m.FailureDomain] = true
	}
	if len(disturbed) > 0 || len(f.rollouts) == 0 {
		return func(m *machine.Snapshot) bool { return len(disturbed) == 1 && disturbed[m.FailureDomain] }
	}

	// Every domain is whole. One with a dead machine goes first, since the floor may keep
	// all the others. Then comes one that has been begun.
	for _, m := range f.upToDate {
		begun[m.FailureDomain] = true
	}
	candidates := f.rollouts
	for _, preferred := range []filters.Func{filters.Not(state.InService), func(m *machine.Snapshot) bool { return begun[m.FailureDomain] }} {
		if some := filters.Select(candidates, preferred); len(some) > 0 {
			candidates = some
		}
	}
	return filters.InDomain(f.Policy.Victim(f.pool(candidates)).FailureDomain)
}
