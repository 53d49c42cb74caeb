package rollout

import (
	"math"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// An allowance is how many more machines the guards of [Workers.Next] let go.
type allowance struct {
	inService int // machines that count toward the floor
	outdated  int // whatever their state
	unguarded int // machines that go whatever the other counts say
}

func (f *fleet) allowance() allowance {
	upToDate := filters.Count(f.upToDate, state.InService)
	return allowance{
		inService: upToDate + filters.Count(f.outdated, state.InService) - f.floor,
		outdated:  upToDate + len(f.outdated) - f.floor,
	}
}

// forRepairs lifts the limit on outdated machines: a health check has judged these, so they do not merely look dead.
func (a allowance) forRepairs() *allowance {
	a.outdated = math.MaxInt
	return &a
}

// guard returns why m must stay, or "" if it may go.
func (a *allowance) guard(m *machine.Snapshot) Reason {
	switch {
	case a.unguarded > 0:
		return ""
	case a.inService <= 0 && state.InService(m), a.outdated <= 0 && m.Outdated:
		return ReasonNeeded
	}
	return ""
}

func (a *allowance) spend(m *machine.Snapshot) {
	a.unguarded--
	if state.InService(m) {
		a.inService--
	}
	if state.InService(m) || m.Outdated {
		a.outdated--
	}
}

// take returns the first n candidates that the allowance lets go, and spends it on them.
func (a *allowance) take(policy selection.Policy, pool selection.Pool, n int) (victims []*machine.Snapshot) {
	for n > 0 {
		pool.Candidates = filters.Select(pool.Candidates, func(m *machine.Snapshot) bool { return a.guard(m) == "" })
		if len(pool.Candidates) == 0 {
			break
		}
		picks := policy.Victims(pool, n)
		kept := slices.IndexFunc(picks, func(m *machine.Snapshot) bool {
			if a.guard(m) != "" {
				return true
			}
			a.spend(m)
			return false
		})
		if kept < 0 {
			return append(victims, picks...)
		}
		// One of the counts has run out. The rest is ranked anew, so that the
		// machines which must stay still count in their domains.
		victims, n = append(victims, picks[:kept]...), n-kept
		pool.Owned, pool.Candidates = without(pool.Owned, picks[:kept]), without(pool.Candidates, picks[:kept])
	}
	return victims
}
