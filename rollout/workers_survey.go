package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A fleet is a pool of workers, with defaults filled in, and the terms that its rules use.
type fleet struct {
	Workers
	now    time.Time
	byName map[string]*machine.Snapshot

	deleting, staying  []*machine.Snapshot
	outdated, upToDate []*machine.Snapshot // of those staying
	awaiting           []*machine.Snapshot // likewise

	surge, floor int
	spare        allowance // before any deletion

	// What may go, floor permitting. The rules delete from no other list.
	surplus, repairs, rollouts []*machine.Snapshot

	deferred  []health.Deferral // of the pool's own machines
	recheckAt time.Time         // when the budgets might answer differently
}

func defaultWorkerPolicy() selection.Policy { return selection.Workers(selection.Oldest) }

func (w Workers) survey(now time.Time) (*fleet, error) {
	byName, err := roster.At(w.Owned, now)
	surge, unavailable, limitsErr := w.limits()
	if err := cmp.Or(validateReplicas(w.Replicas), err, limitsErr, clock.NotNegative("JoinTimeout", w.JoinTimeout)); err != nil {
		return nil, err
	}
	w.JoinTimeout = cmp.Or(w.JoinTimeout, health.DefaultJoinTimeout)
	if w.Policy.IsZero() {
		w.Policy = defaultWorkerPolicy()
	}
	f := &fleet{Workers: w, now: now, byName: byName, surge: surge, floor: w.Replicas - unavailable}
	f.deleting, f.staying = split(w.Owned, filters.Deleting)
	f.outdated, f.upToDate = split(f.staying, filters.Outdated)
	f.awaiting = filters.Select(f.staying, state.AwaitsRepair)
	f.spare = f.allowance()

	f.surplus = f.surplusVictims()
	f.repairs, f.rollouts = filters.Select(f.awaiting, f.mayTouch), filters.Select(f.outdated, f.mayTouch)
	return f, f.askBudgets()
}

func (w Workers) limits() (surge, unavailable int, err error) {
	if surge, err = w.MaxSurge.Of(w.Replicas, health.RoundUp); err != nil {
		return 0, 0, fmt.Errorf("MaxSurge: %w", err)
	}
	if unavailable, err = w.MaxUnavailable.Of(w.Replicas, health.RoundDown); err != nil {
		return 0, 0, fmt.Errorf("MaxUnavailable: %w", err)
	}
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, unavailable, nil
}

func (w *Workers) isProtected(m *machine.Snapshot) bool { return w.Protected != nil && w.Protected(m) }

// mayTouch reports whether m may be repaired or replaced at all.
func (f *fleet) mayTouch(m *machine.Snapshot) bool { return !m.Unobservable && !f.isProtected(m) }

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
	named = spare.take(f.Policy, f.pool(named), n)

	spare.unguarded = 0
	counted := without(f.counted(), named)
	rest := selection.Pool{Owned: without(f.Owned, named), Candidates: filters.Select(counted, filters.Not(f.Protected)), Domains: f.Domains}
	return append(named, spare.take(f.Policy, rest, len(counted)-f.Replicas)...)
}

func (f *fleet) pool(candidates []*machine.Snapshot) selection.Pool {
	return selection.Pool{Owned: f.Owned, Candidates: candidates, Domains: f.Domains}
}

// counted returns the up-to-date machines among which a surplus is looked for. Those that
// await repair but may still work are left out until the others reach Replicas. Otherwise
// their replacements would be deleted as surplus, again and again.
func (f *fleet) counted() []*machine.Snapshot {
	if len(f.awaiting) == 0 {
		return f.upToDate
	}
	others := filters.Select(f.upToDate, func(m *machine.Snapshot) bool { return !state.AwaitsRepair(m) || !m.Available() && !m.Unobservable })
	if filters.Count(others, state.InService) < f.Replicas {
		return others
	}
	return f.upToDate
}
