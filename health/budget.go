package health

import (
	"fmt"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Budget limits how many machines are disrupted at once.
//
// Say Max is 2. While one machine is deleting, one more repair may start.
//
// A machine in the budget's scope uses a slot while it is deleting, for any reason,
// and while it is under repair in place. A disruption uses one from the moment it is
// admitted, so a machine that awaits repair takes a slot as soon as one is free.
type Budget struct {
	_ [0]func()

	Name  string       // required, and unique among the budgets
	Scope filters.Func // the machines it covers; nil covers all

	// Max is the number of slots. A percentage is of all machines in scope,
	// deleting ones included.
	Max      Limit
	Rounding Rounding

	// CountNotJoined makes a disruption last until its replacement has a node. A new
	// machine uses a slot until it joins, fails or reaches the join timeout. In a plan,
	// so does a replacement that has not been created yet.
	CountNotJoined bool
}

func covers(scope filters.Func, m *machine.Snapshot) bool { return scope == nil || scope(m) }

// slots is a budget, after it has counted the machines.
type slots struct {
	Budget
	max     int
	holders map[string]bool // the machines that use a slot
}

func (b Budget) count(machines []*machine.Snapshot, isJoining filters.Func) (*slots, error) {
	s, total := &slots{Budget: b, holders: map[string]bool{}}, 0
	for _, m := range machines {
		if m == nil || !covers(b.Scope, m) {
			continue
		}
		if total++; m.Deleting || m.Repairing || b.CountNotJoined && isJoining(m) {
			s.holders[m.Name] = true
		}
	}
	var err error
	if s.max, err = b.Max.Of(total, b.Rounding); err != nil {
		return s, fmt.Errorf("Max: %w", err)
	}
	return s, nil
}

func (s *slots) name() string { return s.Name }

func (s *slots) limits(d Disruption) bool { return d.Kind == KindRepair && covers(s.Scope, d.Machine) }

func (s *slots) refuses(d Disruption) (Deferral, bool) {
	byOthers := len(s.holders)
	if s.holders[d.Machine.Name] {
		byOthers--
	}
	if s.CountNotJoined {
		byOthers += d.Missing
	}
	return Deferral{Machine: d.Machine, Kind: d.Kind, Reason: ReasonBudgetFull, By: s.Name, count: byOthers, high: s.max},
		s.limits(d) && byOthers >= s.max
}

func (s *slots) take(d Disruption) {
	if s.limits(d) {
		s.holders[d.Machine.Name] = true
	}
}

func (s *slots) addRoom(room map[string]int) { room[s.Name] = max(0, s.max-len(s.holders)) }
