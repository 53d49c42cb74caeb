package selection

import (
	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// Misplaced returns the machines that must move for replicas to be spread evenly,
// in policy order.
//
// Say domain a has all 3 replicas, and b and c are empty. Two of a's machines are
// misplaced. To move them, set Rebalance on a plan of package rollout. That creates first,
// and waits for setbacks.
//
// It looks at the owned machines that are not deleting, outdated or about to be repaired.
// A blank domain is a missing status, so that machine is not misplaced.
// It names as many in each domain as [failuredomain.Layout.Excess] gives, so it names none
// that has nowhere better to go. Within a domain it takes candidates before other machines.
// With no domain declared it names none.
//
// It is an error if replicas or a capacity is negative, or an owned name is empty or repeated.
func (p Policy) Misplaced(pool Pool, replicas int) ([]*machine.Snapshot, error) {
	if _, err := pool.validate(replicas); err != nil {
		return nil, err
	}
	settled := filters.Select(pool.Owned, filters.Not(filters.Or(filters.Deleting, state.AwaitsRepair, filters.Outdated, filters.InDomain(""))))
	excess, err := failuredomain.Layout{Owned: settled, Domains: pool.Domains, Capacity: pool.Capacity, Avoid: pool.Avoid}.Excess(replicas)
	if len(excess) == 0 {
		return nil, err
	}
	candidates := map[string]bool{}
	for _, m := range roster.Present(pool.Candidates) {
		candidates[m.Name] = true
	}
	pool.Candidates = settled
	ranked := roster.Grouped(p.Victims(pool, len(settled)), func(m *machine.Snapshot) bool { return candidates[m.Name] })
	pool.Candidates = filters.Select(ranked, func(m *machine.Snapshot) bool {
		excess[m.FailureDomain]--
		return excess[m.FailureDomain] >= 0
	})
	// Ranked again, because the machines that stay must not be counted as gone.
	return p.Victims(pool, len(pool.Candidates)), nil
}
