package health

import (
	"fmt"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Breaker stops repairs when too many machines are not healthy.
//
// Say MaxUnhealthy is 40%, and 5 of 10 machines are not healthy. Then no repair starts.
// When much fails at once the cause is seldom the machines, and replacing them makes it worse.
//
// The breaker counts every machine in its scope whose verdict is not [Healthy].
// A breaker can also halt a rollout: see [Ledger.Breakers].
type Breaker struct {
	_ [0]func()

	Name  string       // required, and unique among the breakers
	Scope filters.Func // the machines it covers; nil covers all

	// Per gives each machine a key. Each key then has a breaker of its own, as in [Budget].
	Per func(*machine.Snapshot) string

	// Repairs go on while the count is within these bounds, or equal to one.
	// A percentage is of the machines judged in scope.
	MinUnhealthy, MaxUnhealthy Limit
	Rounding                   Rounding

	// CountDeleting counts a deleting machine as not healthy, whatever its verdict.
	CountDeleting bool
}

// A gauge is a breaker, after it has counted the machines.
type gauge struct {
	Breaker
	accounts
}

func (b Breaker) count(machines []*machine.Snapshot, isUnhealthy filters.Func) (*gauge, error) {
	g := &gauge{b, newAccounts(b.Name, b.Scope, b.Per)}
	if _, err := b.MinUnhealthy.Of(0, b.Rounding); err != nil {
		return g, fmt.Errorf("MinUnhealthy: %w", err)
	}
	if _, err := b.MaxUnhealthy.Of(0, b.Rounding); err != nil {
		return g, fmt.Errorf("MaxUnhealthy: %w", err)
	}
	// Bounds in different units may cross in a small pool, which merely trips the breaker.
	if low, high := b.MinUnhealthy, b.MaxUnhealthy; low.percent == high.percent && low.value > high.value {
		return g, fmt.Errorf("MinUnhealthy %v is above MaxUnhealthy %v", low, high)
	}
	for _, m := range machines {
		if a := g.add(m); a != nil && (isUnhealthy(m) || b.CountDeleting && m.Deleting) {
			a.unhealthy++
		}
	}
	return g, nil
}

func (g *gauge) refuses(d Disruption) (Deferral, bool) {
	a := g.of(d.Machine)
	if a == nil {
		return Deferral{}, false
	}
	deferral := a.deferral(d, ReasonBreakerTripped)
	deferral.count, deferral.high = a.unhealthy, a.share(g.MaxUnhealthy, g.Rounding)
	if d.Kind == KindRepair {
		deferral.low = a.share(g.MinUnhealthy, g.Rounding)
	}
	return deferral, deferral.count < deferral.low || deferral.count > deferral.high
}
