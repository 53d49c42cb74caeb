// Package books lets a plan ask its budgets and breakers about one machine at a time.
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
)

// A Claim is a wish to take one machine out of service.
type Claim = ledger.Claim[health.Kind]

// Books is the budgets and breakers of one or more ledgers. The zero value refuses nothing.
type Books []book

type book struct {
	*ledger.Book[health.Kind]
	rollouts  ledger.Gauges
	changesAt time.Time
}

// Open counts the ledger's machines, as [health.Ledger.Admit] does. The join timeout must be set.
func Open(l health.Ledger, now time.Time) (Books, error) {
	if len(l.Budgets)+len(l.Breakers) == 0 {
		return nil, nil
	}
	// Bad budgets are reported now, not on the day a machine is first due.
	checked, err := health.Ledger{Budgets: l.Budgets, Breakers: l.Breakers}.Admit(nil, now)
	_, nameErr := roster.Index(l.Machines)
	if err := cmp.Or(nameErr, err); err != nil {
		return nil, err
	}
	isJoining := ledger.Joining(l.JoinTimeout, now)
	b := book{
		Book:      ledger.Open(inForce(l.Budgets, now), l.Machines, isJoining),
		rollouts:  ledger.Gauge(breakers(l.Breakers), l.Machines, ledger.Down(isJoining)),
		changesAt: checked.RecheckAt,
	}
	if len(l.Breakers) > 0 || slices.ContainsFunc(l.Budgets, func(b health.Budget) bool { return b.CountNotJoined }) {
		b.changesAt = clock.Earliest(b.changesAt, ledger.FirstTimeout(filters.Select(l.Machines, isJoining), l.JoinTimeout))
	}
	return Books{b}, nil
}

func inForce(budgets []health.Budget, now time.Time) (applying []ledger.Budget[health.Kind]) {
	for _, b := range budgets {
		// Room has an entry only for a budget whose window applies.
		if window, _ := (health.Ledger{Budgets: []health.Budget{{Name: b.Name, Window: b.Window}}}).Admit(nil, now); len(window.Room) > 0 {
			applying = append(applying, ledger.Budget[health.Kind]{
				Group: ledger.Group{Name: b.Name, Scope: b.Scope, Per: b.Per},
				Kinds: b.Kinds, Max: ledger.ShareOf(b.Max.Of, b.Rounding), Until: window.RecheckAt,
				CountNotJoined: b.CountNotJoined, CountUnavailable: b.CountUnavailable,
			})
		}
	}
	return applying
}

func breakers(breakers []health.Breaker) (all []ledger.Breaker) {
	for _, b := range breakers {
		all = append(all, ledger.Breaker{
			Group: ledger.Group{Name: b.Name, Scope: b.Scope, Per: b.Per}, CountDeleting: b.CountDeleting,
			Min: ledger.ShareOf(b.MinUnhealthy.Of, b.Rounding), Max: ledger.ShareOf(b.MaxUnhealthy.Of, b.Rounding),
		})
	}
	return all
}

// Refusal returns the first breaker or budget that refuses c, or nil. It takes no slot.
func (all Books) Refusal(c Claim) (r *ledger.Refusal) {
	for _, b := range all {
		if r == nil && c.Kind == health.KindRollout {
			r = b.rollouts.Refusal(c.Machine, ledger.Rollout)
		}
		if r == nil {
			r = b.Refusal(c)
		}
	}
	return r
}

// Admit is [Books.Refusal], and gives c its slots if nothing refuses it.
func (all Books) Admit(c Claim) *ledger.Refusal {
	if r := all.Refusal(c); r != nil {
		return r
	}
	for _, b := range all {
		b.Take(c)
	}
	return nil
}

// Limits reports whether some budget has a say in c.
func (all Books) Limits(c Claim) bool {
	return slices.ContainsFunc(all, func(b book) bool { return b.Limits(c) })
}

// ChangeAt returns when time alone might change an answer, or zero.
func (all Books) ChangeAt() (first time.Time) {
	for _, b := range all {
		first = clock.Earliest(first, b.changesAt)
	}
	return first
}
