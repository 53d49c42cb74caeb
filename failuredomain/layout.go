package failuredomain

import (
	"cmp"
	"slices"

	"github.com/machinepolicy/machinepolicy/internal/tally"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Layout is one owner's machines and the failure domains they may use.
// The order of neither list matters.
type Layout struct {
	_ [0]func()

	// Owned is every machine of the owner.
	Owned []*machine.Snapshot

	// Domains is the declared domains. Blank and repeated entries are ignored.
	Domains []string

	// Seed breaks ties in placement. Use the cluster's name: a fleet then
	// spreads evenly, yet each cluster always gets the same answer.
	Seed string

	// Capacity is the most machines that each domain takes, deleting ones included.
	// Zero closes a domain, and a domain with no entry has no limit. With no domain
	// declared, the entry for "" applies.
	Capacity map[string]int

	// Avoid is the domains to use only when no other has room.
	// Like Capacity, it is no reason to move a machine that is there already.
	Avoid []string
}

func (l Layout) count() *tally.Tally {
	t := new(tally.Tally)
	t.Count(l.Owned, l.Domains)
	return t
}

// Counts returns the number of machines in each declared domain, empty ones
// included. With none declared it counts the domains in use, "" among them.
func (l Layout) Counts() map[string]int {
	counts := map[string]int{}
	for _, d := range l.count().Domains() {
		counts[d.Name] = d.Machines
	}
	return counts
}

// Skew says how uneven the spread is. For [Layout.Counts] of 3, 1 and 2 it is 2: the
// largest less the smallest. With no domain it is zero.
func (l Layout) Skew() int {
	domains := l.count().Domains()
	if len(domains) == 0 {
		return 0
	}
	return slices.MinFunc(domains, fullestFirst).Machines - slices.MaxFunc(domains, fullestFirst).Machines
}

// Fullest returns the domain to shrink.
//
// Say a has 3 machines and b has 2, but every candidate is in b. The answer is b, because only
// a domain with a candidate counts. Of those, one that is not declared comes first, then the
// one with the most owned machines. Ties are broken by name. Fullest reports false only if
// there is no candidate.
func (l Layout) Fullest(candidates []*machine.Snapshot) (domain string, ok bool) {
	t := l.count()
	var fullest tally.Domain
	for _, m := range candidates {
		if m == nil {
			continue
		}
		d := tally.Domain{Name: m.FailureDomain, Machines: t.Weight(m.FailureDomain)}
		if !ok || fullestFirst(d, fullest) < 0 {
			fullest, ok = d, true
		}
	}
	return fullest.Name, ok
}

func fullestFirst(a, b tally.Domain) int {
	return cmp.Or(cmp.Compare(b.Machines, a.Machines), cmp.Compare(a.Name, b.Name))
}
