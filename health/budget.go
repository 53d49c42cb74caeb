package health

import (
	"fmt"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Budget limits how many repairs are under way at once.
//
// Each machine in its scope that is deleting or being repaired holds a slot.
type Budget struct {
	_ [0]func()

	Name  string       // required, and unique among the budgets
	Scope filters.Func // the machines it covers; nil covers all

	// Max is the number of slots. A percentage is of all machines in scope,
	// deleting ones included.
	Max      Limit
	Rounding Rounding

	// CountNotJoined makes a machine that has not joined hold a slot too, unless it
	// is unhealthy. A repair then lasts until its replacement has a node.
	CountNotJoined bool
}

// A Breaker stops all repairs in its scope when the number of machines there
// that are not [Healthy] is outside its bounds. When much fails at once the
// cause is seldom the machines, and replacing them makes it worse.
type Breaker struct {
	_ [0]func()

	Name  string       // required, and unique among the breakers
	Scope filters.Func // the machines it covers; nil covers all

	// The bounds are inclusive. A percentage is of the machines judged in scope,
	// and rounds down.
	MinUnhealthy, MaxUnhealthy Limit
}

func covers(scope filters.Func, m *machine.Snapshot) bool { return scope == nil || scope(m) }

// A gauge is a budget or a breaker, read against the machines in its scope.
type gauge struct {
	name      string
	scope     filters.Func
	count     int // slots held, or machines not healthy
	low, high int
}

func (b Budget) read(machines, holding, joining []*machine.Snapshot) (gauge, error) {
	scope := func(m *machine.Snapshot) bool { return covers(b.Scope, m) }
	g := gauge{name: b.Name, scope: b.Scope, count: filters.Count(holding, scope)}
	if b.CountNotJoined {
		g.count += filters.Count(joining, scope)
	}
	var err error
	if g.high, err = b.Max.Of(filters.Count(machines, scope), b.Rounding); err != nil {
		return g, fmt.Errorf("budget %q: Max: %w", b.Name, err)
	}
	return g, nil
}

func (b Breaker) read(verdicts []Verdict) (gauge, error) {
	g, total := gauge{name: b.Name, scope: b.Scope}, 0
	for _, v := range verdicts {
		if v.Machine != nil && covers(b.Scope, v.Machine) {
			if total++; v.State != Healthy {
				g.count++
			}
		}
	}
	var err error
	if g.low, err = b.MinUnhealthy.Of(total, RoundDown); err != nil {
		return g, fmt.Errorf("breaker %q: MinUnhealthy: %w", b.Name, err)
	}
	if g.high, err = b.MaxUnhealthy.Of(total, RoundDown); err != nil {
		return g, fmt.Errorf("breaker %q: MaxUnhealthy: %w", b.Name, err)
	}
	// Bounds in different units may cross in a small pool, which merely trips the breaker.
	if low, high := b.MinUnhealthy, b.MaxUnhealthy; low.percent == high.percent && low.value > high.value {
		return g, fmt.Errorf("breaker %q: MinUnhealthy %v is above MaxUnhealthy %v", b.Name, low, high)
	}
	return g, nil
}
