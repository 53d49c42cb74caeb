package ledger

import "github.com/machinepolicy/machinepolicy/machine"

// An account counts the machines of one key.
type account struct {
	key   string
	total int

	usage            // in a budget
	missing      int // in a budget
	down, unwell int // in a breaker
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
