package books

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
)

// Marks is what the plans have found out about the machines of a ledger.
type Marks struct {
	Original  func(*machine.Snapshot) *machine.Snapshot // what to show a caller's function in place of a marked copy
	IsUnwell  filters.Func                              // counts against repairs in a breaker
	ChangesAt time.Time
}

// Open counts the ledger's machines, as [health.Ledger.Admit] does. The join timeout must be set.
func Open(l health.Ledger, marks Marks, now time.Time) (Books, error) {
	if len(l.Budgets)+len(l.Breakers) == 0 {
		return nil, nil
	}
	// Bad budgets are reported now, not on the day a machine is first due.
	checked, err := health.Ledger{Budgets: l.Budgets, Breakers: l.Breakers}.Admit(nil, now)
	_, nameErr := roster.Index(l.Machines)
	if err := cmp.Or(nameErr, err); err != nil {
		return nil, err
	}
	isJoining, breakers := ledger.Joining(l.JoinTimeout, now), marks.breakers(l.Breakers)
	b := book{
		Book:      ledger.Open(marks.inForce(l.Budgets, now), l.Machines, isJoining),
		rollouts:  ledger.Gauge(breakers, l.Machines, ledger.Down(isJoining)),
		repairs:   ledger.Gauge(breakers, l.Machines, marks.IsUnwell),
		changesAt: clock.Earliest(checked.RecheckAt, marks.ChangesAt),
	}
	if len(l.Breakers) > 0 || slices.ContainsFunc(l.Budgets, func(b health.Budget) bool { return b.CountNotJoined }) {
		b.changesAt = clock.Earliest(b.changesAt, ledger.FirstTimeout(filters.Select(l.Machines, isJoining), l.JoinTimeout))
	}
	return Books{b}, nil
}

// RepairLimit returns a budget of n repairs. Each lasts until its replacement has joined, or has failed its check.
func RepairLimit(name string, n int, machines []*machine.Snapshot) Books {
	limit := ledger.Budget[health.Kind]{Group: ledger.Group{Name: name}, Max: func(int) int { return n }, CountNotJoined: true}
	isJoining := func(m *machine.Snapshot) bool { return !m.Joined && !m.AwaitingRepair }
	return Books{{Book: ledger.Open([]ledger.Budget[health.Kind]{limit}, machines, isJoining)}}
}

func (marks Marks) group(name string, scope filters.Func, per func(*machine.Snapshot) string) ledger.Group {
	g := ledger.Group{Name: name}
	if scope != nil {
		g.Scope = func(m *machine.Snapshot) bool { return scope(marks.Original(m)) }
	}
	if per != nil {
		g.Per = func(m *machine.Snapshot) string { return per(marks.Original(m)) }
	}
	return g
}

func (marks Marks) inForce(budgets []health.Budget, now time.Time) (applying []ledger.Budget[health.Kind]) {
	for _, b := range budgets {
		// Room has an entry only for a budget whose window applies.
		if window, _ := (health.Ledger{Budgets: []health.Budget{{Name: b.Name, Window: b.Window}}}).Admit(nil, now); len(window.Room) > 0 {
			applying = append(applying, ledger.Budget[health.Kind]{
				Group: marks.group(b.Name, b.Scope, b.Per),
				Kinds: b.Kinds, Max: ledger.ShareOf(b.Max.Of, b.Rounding), Until: window.RecheckAt,
				CountNotJoined: b.CountNotJoined, CountUnavailable: b.CountUnavailable,
			})
		}
	}
	return applying
}

func (marks Marks) breakers(breakers []health.Breaker) (all []ledger.Breaker) {
	for _, b := range breakers {
		all = append(all, ledger.Breaker{
			Group: marks.group(b.Name, b.Scope, b.Per), CountDeleting: b.CountDeleting,
			Min: ledger.ShareOf(b.MinUnhealthy.Of, b.Rounding), Max: ledger.ShareOf(b.MaxUnhealthy.Of, b.Rounding),
		})
	}
	return all
}
