package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// aboveCeiling returns how many staying machines no surge can explain.
func (f *fleet) aboveCeiling() int {
	n := len(f.staying) - f.Replicas
	if len(f.outdated) > 0 || slices.ContainsFunc(f.awaiting, filters.Available) {
		n -= f.surge
	}
	return max(0, n)
}

// surplusVictims returns the machines of rules 1 and 3 of [Workers.Next], in that order.
func (f *fleet) surplusVictims() []*machine.Snapshot {
	n, spare := len(f.staying)-f.Replicas, f.spare
	if n <= 0 {
		return nil
	}
	named := filters.Select(f.staying, func(m *machine.Snapshot) bool { return m.DeleteRequested && !f.isProtected(m) })
	if spare.unguarded = f.aboveCeiling(); slices.ContainsFunc(named, filters.Unobservable) {
		n = spare.unguarded // the floor cannot be judged
	}
	victims := spare.take(f.Policy, f.pool(named), n)

	spare.unguarded = 0
	takeMore := func(candidates []*machine.Snapshot, n int) {
		pool := selection.Pool{Owned: without(f.Owned, victims), Candidates: candidates, Domains: f.Domains}
		victims = append(victims, spare.take(f.Policy, pool, n)...)
	}
	counted := without(f.counted(), victims)
	takeMore(filters.Select(counted, filters.Not(f.Protected)), len(counted)-f.Replicas)
	// Rule 5 would take these, but it must not shrink the pool at the pace of a rollout.
	if f.isPaced() {
		takeMore(filters.Select(without(f.outdated, victims), f.mayTouch), f.excess()-len(victims))
	}
	return victims
}

// counted returns the up-to-date machines among which a surplus is looked for. Those that
// await repair but may still work are left out until the others reach Replicas. Otherwise
// their replacements would be deleted as surplus, again and again.
func (f *fleet) counted() []*machine.Snapshot {
	if len(f.awaiting) == 0 {
		return f.upToDate
	}
	others := filters.Select(f.upToDate, func(m *machine.Snapshot) bool { return !state.AwaitsRepair(m) || !m.Available() && !m.Unobservable })
	if filters.Count(others, f.counts) < f.Replicas {
		return others
	}
	return f.upToDate
}

// excess returns how many staying machines are neither replicas nor replacements.
func (f *fleet) excess() int { return len(f.staying) - f.Replicas - min(f.surge, len(f.upToDate)) }

// kindOfSurplus tells a scale-down from a named machine that goes as a part of the rollout.
func (f *fleet) kindOfSurplus(m *machine.Snapshot) health.Kind {
	if f.shrinks(m) {
		return health.KindScaleDown
	}
	return health.KindRollout
}
