// Package books lets a plan ask its budgets and breakers about one machine at a time.
package books

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Claim is a wish to take one machine out of service.
type Claim = ledger.Claim[health.Kind]

// Books is the budgets and breakers of one or more ledgers. The zero value refuses nothing.
type Books []book

type book struct {
	*ledger.Book[health.Kind]
	rollouts, repairs ledger.Gauges
	changesAt         time.Time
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

// Tripped returns the first breaker that stops a repair of m that no caller has marked, or nil.
func (all Books) Tripped(m *machine.Snapshot) (r *ledger.Refusal) {
	for _, b := range all {
		r = cmp.Or(r, b.repairs.Refusal(m, ledger.Repair))
	}
	return r
}

// Release gives back every slot that Admit has given.
func (all Books) Release() {
	for _, b := range all {
		b.Release()
	}
}

// Start gives the machines their slots for good.
func (all Books) Start(machines []*machine.Snapshot) {
	for _, b := range all {
		for _, m := range machines {
			b.Start(m)
		}
	}
}

// Grant keeps the repairs of these machines from being refused later.
func (all Books) Grant(machines []*machine.Snapshot) {
	for _, b := range all {
		for _, m := range machines {
			b.Grant(m)
		}
	}
}

// Expect counts n machines that a pool is about to create.
func (all Books) Expect(n int, pool []*machine.Snapshot) {
	for _, b := range all {
		b.Expect(n, pool)
	}
}
