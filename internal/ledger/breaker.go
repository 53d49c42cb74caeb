package ledger

import (
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Breaker is a health.Breaker.
type Breaker struct {
	Group
	Min, Max      Share
	CountDeleting bool
}

// Gauges is some breakers, after they have counted the machines.
type Gauges []gauge

type gauge struct {
	Breaker
	accounts accounts
}

// Gauge counts the machines that match isUnhealthy.
func Gauge(breakers []Breaker, machines []*machine.Snapshot, isUnhealthy filters.Func) (gauges Gauges) {
	for _, b := range byName(breakers) {
		g := gauge{b, newAccounts(b.Group)}
		for _, m := range machines {
			if a := g.accounts.add(m); a != nil && (isUnhealthy(m) || b.CountDeleting && filters.Deleting(m)) {
				a.unhealthy++
			}
		}
		gauges = append(gauges, g)
	}
	return gauges
}

// Refusal returns the first breaker over m that has tripped, or nil. Only a repair has a lower bound.
func (gauges Gauges) Refusal(m *machine.Snapshot, kind string) *Refusal {
	for _, g := range gauges {
		a := g.accounts.of(m)
		if a == nil {
			continue
		}
		least, most := 0, g.Max(a.total)
		if kind == Repair {
			least = g.Min(a.total)
		}
		if a.unhealthy < least || a.unhealthy > most {
			return &Refusal{Machine: m, Kind: kind, Tripped: true, By: g.Name, Key: a.key, Most: most, least: least, count: a.unhealthy}
		}
	}
	return nil
}
