package ledger

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Breaker is a health.Breaker.
type Breaker struct {
	Group
	Min, Max      Share
	CountDeleting bool
}

// A gauge is a breaker, after it has counted the machines.
type gauge struct {
	Breaker
	accounts accounts

	// letsPass matches the outdated machines that failed to start, unless no machine works.
	// They may be what has tripped the breaker, and replacing them costs nothing.
	letsPass filters.Func
}

func (b Breaker) count(machines []*machine.Snapshot, view View) gauge {
	anyWorks := slices.ContainsFunc(machines, view.works)
	g := gauge{b, newAccounts(b.Group), func(m *machine.Snapshot) bool { return anyWorks && m.Outdated && view.hasFailedToStart(m) }}
	for _, m := range machines {
		a := g.accounts.add(m)
		if a == nil {
			continue
		}
		countsAnyway := b.CountDeleting && filters.Deleting(m)
		if countsAnyway || view.isDown(m) {
			a.down++
		}
		if countsAnyway || view.isUnwell(m) {
			a.unwell++
		}
	}
	return g
}

// Tripped returns the first breaker that stops c, or nil. Only a repair has a lower bound.
func (b Book) Tripped(c Claim) *Refusal {
	if c.Kind == ScaleDown {
		return nil
	}
	for _, g := range b.breakers {
		a := g.accounts.of(c.Machine)
		if a == nil || g.letsPass(c.Machine) {
			continue
		}
		count, least, most := a.down, 0, g.Max(a.total)
		if c.Kind == Repair {
			count, least = a.unwell, g.Min(a.total)
		}
		if count < least || count > most {
			return &Refusal{Machine: c.Machine, Kind: c.Kind, Tripped: true, By: g.Name, Key: a.key, Most: most, least: least, count: count}
		}
	}
	return nil
}
