// Package ledger is the one engine behind budgets and breakers. Package health checks them and opens a
// [Book]. Its own Admit methods and the plans of package rollout then ask that book.
package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// The kinds of disruption that plans ask for.
const (
	Repair    = "Repair"
	Rollout   = "Rollout"
	ScaleDown = "ScaleDown"
)

// A Claim is a wish to take one machine out of service.
type Claim struct {
	Machine *machine.Snapshot
	Kind    string
	Missing int // replacements that its pool has not created yet
}

// A Book is some budgets and breakers, after they have counted the machines. The zero Book refuses nothing.
type Book struct {
	budgets  []*slots
	breakers []gauge

	// These are when time alone next changes which budgets apply, and how the machines count. Zero is never.
	WindowsChangeAt, CountsChangeAt time.Time
}

// ChangesAt returns when time alone might change an answer, or zero.
func (b Book) ChangesAt() time.Time { return clock.Earliest(b.WindowsChangeAt, b.CountsChangeAt) }

// Open counts the machines. The budgets are those that apply now.
func Open(budgets []Budget, breakers []Breaker, machines []*machine.Snapshot, view View) Book {
	var book Book
	for _, b := range byName(budgets) {
		book.budgets = append(book.budgets, b.count(machines, view))
		book.CountsChangeAt = clock.Earliest(book.CountsChangeAt, view.nextChange(b.borrowers, false))
	}
	for _, b := range byName(breakers) {
		book.breakers = append(book.breakers, b.count(machines, view))
	}
	if len(budgets)+len(breakers) > 0 {
		startsCount := len(breakers) > 0 || slices.ContainsFunc(budgets, func(b Budget) bool { return b.CountNotJoined || b.CountUnavailable })
		book.CountsChangeAt = clock.Earliest(book.CountsChangeAt, view.nextChange(machines, startsCount))
	}
	return book
}

// With returns a book that asks b first, and then shared. Only [Book.Start] and [Book.Expect] change either.
func (b Book) With(shared Book) Book {
	return Book{
		slices.Concat(b.budgets, shared.budgets), slices.Concat(b.breakers, shared.breakers),
		clock.Earliest(b.WindowsChangeAt, shared.WindowsChangeAt), clock.Earliest(b.CountsChangeAt, shared.CountsChangeAt),
	}
}

// HasSlots reports whether any budget applies now.
func (b Book) HasSlots() bool { return len(b.budgets) > 0 }

// HasBreakers reports whether there is any breaker.
func (b Book) HasBreakers() bool { return len(b.breakers) > 0 }

// Limits reports whether some budget has a say in c.
func (b Book) Limits(c Claim) bool {
	return slices.ContainsFunc(b.budgets, func(s *slots) bool { return s.accountFor(c) != nil })
}

// Full returns the budget that would refuse c even if it came first in a [Queue], or nil.
func (b Book) Full(c Claim) *Refusal { return Queue{budgets: b.budgets}.refusal(c) }

// Start gives the machines their slots for good. Like any deleting machine, each uses one in every budget over it.
func (b Book) Start(machines []*machine.Snapshot) {
	for _, s := range b.budgets {
		for _, m := range machines {
			if a := s.accounts.of(m); a != nil {
				started := holder{use: disrupted}
				a.usage, s.holders[m.Name] = a.with(m, s.holders[m.Name], started), started
			}
		}
	}
}

// Expect counts n machines that a pool is about to create. They may be in any account that its machines are in.
func (b Book) Expect(n int, pool []*machine.Snapshot) {
	for _, s := range b.budgets {
		accounts := map[*account]bool{}
		if s.Scope == nil && s.Per == nil {
			accounts[s.accounts.byKey[""]] = true // even if the pool is empty
		}
		for _, m := range pool {
			accounts[s.accounts.of(m)] = true
		}
		delete(accounts, nil)
		for a := range accounts {
			a.missing += n
		}
	}
}

// A Group is the machines of one budget or breaker.
type Group struct {
	Name  string
	Scope filters.Func                   // nil covers all
	Per   func(*machine.Snapshot) string // nil puts all in one account
}

func (g Group) name() string { return g.Name }

// byName sorts budgets or breakers, so that their order does not decide which is blamed.
func byName[G interface{ name() string }](groups []G) []G {
	return slices.SortedFunc(slices.Values(groups), func(a, b G) int { return cmp.Compare(a.name(), b.name()) })
}

// A Share turns a limit into a number of machines, out of a total.
type Share func(total int) int
