package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// An allowance is how many more machines the guards of [Workers.Next] let go.
type allowance struct {
	fleet *fleet

	inService int // machines that work, though perhaps not for MinReady yet
	counting  int // machines that count toward the floor
	outdated  int // whatever their state
	hosts     int // machines whose host cannot be used again
	unguarded int // machines that go whatever the other counts say
}

func (f *fleet) allowance() allowance {
	working, counting := filters.Count(f.outdated, state.InService), filters.Count(f.upToDate, f.counts)
	return allowance{
		fleet:     f,
		inService: filters.Count(f.upToDate, state.InService) + working - f.floor,
		counting:  counting + working - f.floor,
		outdated:  counting + len(f.outdated) - f.floor,
		hosts:     f.vacancy.free + len(f.staying) - f.Replicas,
	}
}

// forRepairs lifts the limit on outdated machines: a health check has judged these, so they do not merely look dead.
func (a allowance) forRepairs() *allowance {
	a.outdated = plenty
	return &a
}

// guard returns why m must stay, or "" if it may go.
func (a *allowance) guard(m *machine.Snapshot) Reason {
	switch {
	case a.unguarded > 0:
		return ""
	case a.inService <= 0 && state.InService(m), a.counting <= 0 && a.fleet.counts(m), a.outdated <= 0 && m.Outdated:
		return ReasonNeeded
	case !a.hasHostFor(m):
		return a.fleet.room.lack().Reason
	}
	return ""
}

// hasHostFor reports whether m could be replaced, or need not be.
func (a *allowance) hasHostFor(m *machine.Snapshot) bool {
	return a.hosts > 0 || a.fleet.vacancy.reused[m.FailureDomain] || state.AwaitsRepair(m) && (!m.Joined || m.Node.Failing())
}

func (a *allowance) spend(m *machine.Snapshot) {
	take := func(count *int, applies bool) {
		if applies {
			*count--
		}
	}
	take(&a.inService, state.InService(m))
	take(&a.counting, a.fleet.counts(m))
	take(&a.outdated, a.fleet.counts(m) || m.Outdated)
	take(&a.hosts, !a.fleet.vacancy.reused[m.FailureDomain])
	a.unguarded--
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
