package health

import (
	"errors"
	"fmt"
	"slices"
	"time"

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

	// Per gives each machine a key, such as its zone. Each key then has a budget of
	// its own, with the same Max. That takes one pass, however many keys there are.
	Per func(*machine.Snapshot) string

	// Kinds is the disruptions that the budget limits. The default is repairs only.
	Kinds []Kind

	// Window says when the budget applies. The default is always.
	Window Window

	// Max is the number of slots. A percentage is of all machines in scope,
	// deleting ones included.
	Max      Limit
	Rounding Rounding

	// CountNotJoined makes a disruption last until its replacement has a node. A new
	// machine uses a slot until it joins, fails or reaches the join timeout. In a plan,
	// so does a replacement that has not been created yet.
	CountNotJoined bool

	// CountUnavailable makes every machine that is not available use a slot. Those slots
	// keep only available machines waiting, or dead ones would block their own repair.
	CountUnavailable bool
}

func (b Budget) limits(kind Kind) bool {
	return slices.Contains(b.Kinds, kind) || len(b.Kinds) == 0 && kind == KindRepair
}

// slots is a budget, after it has counted the machines.
type slots struct {
	Budget
	accounts
	applies   bool
	changesAt time.Time      // of applies
	uses      map[string]use // by machine name
}

// A use is the way in which a machine uses a slot.
type use uint8

const (
	unused use = iota
	disrupted
	unavailable
)

func (b Budget) count(machines []*machine.Snapshot, isJoining filters.Func, now time.Time) (s *slots, err error) {
	s = &slots{Budget: b, accounts: newAccounts(b.Name, b.Scope, b.Per), uses: map[string]use{}}
	if slices.Contains(b.Kinds, "") {
		return s, errors.New(`Kinds has the empty kind ""`)
	}
	if _, err = b.Max.Of(0, b.Rounding); err != nil {
		return s, fmt.Errorf("Max: %w", err)
	}
	for _, m := range machines {
		switch a := s.add(m); {
		case a == nil:
		case m.Deleting || m.Repairing || b.CountNotJoined && isJoining(m):
			a.disrupted++
			s.uses[m.Name] = disrupted
		case b.CountUnavailable && !m.Available():
			a.unhealthy++
			s.uses[m.Name] = unavailable
		}
	}
	s.applies, s.changesAt, err = b.Window.at(now)
	return s, err
}

// accountFor returns nil if the budget has no say in d.
func (s *slots) accountFor(d Disruption) *account {
	if !s.applies || !s.limits(d.Kind) {
		return nil
	}
	return s.of(d.Machine)
}

func (s *slots) refuses(d Disruption) (Deferral, bool) {
	a := s.accountFor(d)
	if a == nil {
		return Deferral{}, false
	}
	byOthers := a.disrupted
	switch s.uses[d.Machine.Name] {
	case unused:
		byOthers += a.unhealthy
	case disrupted:
		byOthers--
	case unavailable:
	}
	if s.CountNotJoined {
		byOthers += d.Missing
	}
	deferral := a.deferral(d, ReasonBudgetFull)
	deferral.Until, deferral.count, deferral.high = s.changesAt, byOthers, a.share(s.Max, s.Rounding)
	return deferral, deferral.count >= deferral.high
}

func (s *slots) take(d Disruption) {
	a, before := s.accountFor(d), s.uses[d.Machine.Name]
	if a == nil || before == disrupted {
		return
	}
	if before == unavailable {
		a.unhealthy--
	}
	a.disrupted++
	s.uses[d.Machine.Name] = disrupted
}

func (s *slots) addRoom(room map[string]int) {
	if !s.applies {
		return
	}
	for _, a := range s.byKey {
		room[a.label()] = max(0, a.share(s.Max, s.Rounding)-a.disrupted-a.unhealthy)
	}
}
