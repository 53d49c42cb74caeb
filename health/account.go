package health

import (
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// accounts sorts the machines of one budget or breaker by key.
type accounts struct {
	title string
	scope filters.Func
	per   func(*machine.Snapshot) string
	byKey map[string]*account
}

// An account counts the machines of one key.
type account struct {
	title, key                  string
	keyed                       bool
	total, disrupted, unhealthy int
}

func newAccounts(title string, scope filters.Func, per func(*machine.Snapshot) string) accounts {
	all := accounts{title: title, scope: scope, per: per, byKey: map[string]*account{}}
	if per == nil {
		all.byKey[""] = &account{title: title} // it has room even with no machines
	}
	return all
}

func (all accounts) name() string { return all.title }

// of returns the account of m, or nil if m is out of scope.
func (all accounts) of(m *machine.Snapshot) *account {
	if m == nil || all.scope != nil && !all.scope(m) {
		return nil
	}
	var key string
	if all.per != nil {
		key = all.per(m)
	}
	a := all.byKey[key]
	if a == nil {
		a = &account{title: all.title, key: key, keyed: true}
		all.byKey[key] = a
	}
	return a
}

// add is [accounts.of], and counts m in its account's total.
func (all accounts) add(m *machine.Snapshot) *account {
	a := all.of(m)
	if a != nil {
		a.total++
	}
	return a
}

// share returns a limit, which has been checked already, as a number of this account's machines.
func (a *account) share(limit Limit, r Rounding) int {
	n, _ := limit.Of(a.total, r)
	return n
}

func (a *account) label() string {
	if a.keyed {
		return a.title + "/" + a.key
	}
	return a.title
}

func (a *account) deferral(d Disruption, reason Reason) Deferral {
	return Deferral{Machine: d.Machine, Kind: d.Kind, Reason: reason, By: a.title, Key: a.key}
}
