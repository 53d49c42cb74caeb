// Package ledger counts machines for budgets and breakers. Package health admits a list of
// disruptions with it. A plan also gives back the slots that its step does not use.
//
// Its input has been checked already.
package ledger

import (
	"cmp"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Group is the machines of one budget or breaker.
type Group struct {
	Name  string
	Scope filters.Func                   // nil covers all
	Per   func(*machine.Snapshot) string // nil puts all in one account
}

// A Share turns a limit into a number of machines, out of a total.
type Share func(total int) int

// ShareOf returns the share for a limit's Of method.
func ShareOf[R ~uint8](of func(int, R) (int, error), rounding R) Share {
	return func(total int) int {
		n, _ := of(total, rounding)
		return n
	}
}

// An account counts the machines of one key.
type account struct {
	key                         string
	total, disrupted, unhealthy int
	updating                    int // of the disrupted
	missing                     int
	admitted                    *admitted // of the disrupted
}

type accounts struct {
	Group
	byKey map[string]*account
}

func newAccounts(g Group) accounts {
	all := accounts{g, map[string]*account{}}
	if g.Per == nil {
		all.byKey[""] = &account{} // it has room even with no machines
	}
	return all
}

// of returns the account of m, or nil if m is out of scope.
func (all accounts) of(m *machine.Snapshot) *account {
	if m == nil || all.Scope != nil && !all.Scope(m) {
		return nil
	}
	var key string
	if all.Per != nil {
		key = all.Per(m)
	}
	if all.byKey[key] == nil {
		all.byKey[key] = &account{key: key}
	}
	return all.byKey[key]
}

// add is [accounts.of], and counts m in its account's total.
func (all accounts) add(m *machine.Snapshot) *account {
	a := all.of(m)
	if a != nil {
		a.total++
	}
	return a
}

func (g Group) name() string { return g.Name }

// byName sorts budgets or breakers, so that their order does not decide which is blamed.
func byName[G interface{ name() string }](groups []G) []G {
	return slices.SortedFunc(slices.Values(groups), func(a, b G) int { return cmp.Compare(a.name(), b.name()) })
}
