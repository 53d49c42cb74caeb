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
type Breaker struct {
	_ [0]func()

	Name  string       // required, and unique among the breakers
	Scope filters.Func // the machines it covers; nil covers all

	// Repairs go on while the count is within these bounds, or equal to one.
	// A percentage is of the machines judged in scope, and rounds down.
	MinUnhealthy, MaxUnhealthy Limit

	// CountDeleting counts a deleting machine as not healthy, whatever its verdict.
	CountDeleting bool
}

// A gauge is a breaker, after it has counted the machines.
type gauge struct {
	Breaker
	unhealthy, low, high int
}

func (b Breaker) count(machines []*machine.Snapshot, isUnhealthy filters.Func) (*gauge, error) {
	g, total := &gauge{Breaker: b}, 0
	for _, m := range machines {
		if m != nil && covers(b.Scope, m) {
			if total++; isUnhealthy(m) || b.CountDeleting && m.Deleting {
				g.unhealthy++
			}
		}
	}
	var err error
	if g.low, err = b.MinUnhealthy.Of(total, RoundDown); err != nil {
		return g, fmt.Errorf("MinUnhealthy: %w", err)
	}
	if g.high, err = b.MaxUnhealthy.Of(total, RoundDown); err != nil {
		return g, fmt.Errorf("MaxUnhealthy: %w", err)
	}
	// Bounds in different units may cross in a small pool, which merely trips the breaker.
	if low, high := b.MinUnhealthy, b.MaxUnhealthy; low.percent == high.percent && low.value > high.value {
		return g, fmt.Errorf("MinUnhealthy %v is above MaxUnhealthy %v", low, high)
	}
	return g, nil
}

func (g *gauge) name() string { return g.Name }

func (g *gauge) refuses(d Disruption) (Deferral, bool) {
	return Deferral{Machine: d.Machine, Kind: d.Kind, Reason: ReasonBreakerTripped, By: g.Name, count: g.unhealthy, low: g.low, high: g.high},
		covers(g.Scope, d.Machine) && (g.unhealthy < g.low || g.unhealthy > g.high)
}
