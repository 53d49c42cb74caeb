package failuredomain

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/capacity"
	"github.com/machinepolicy/machinepolicy/internal/tally"
)

// Excess returns, for each domain that has more than its share of replicas, how many more.
//
// Say a, b and c are declared, and a has all 3 replicas. Each domain's share is 1, so
// the excess is 2 in a. If c is closed, a's share is 2 and b's is 1, so the excess is 1.
//
// The declared domains share the replicas evenly. The remainder goes one each to the
// fullest, with ties broken by name. A domain that is full or avoided gets no more than it
// has, and the others share the rest. Machines outside the declared domains are in excess
// as far as there is room for them inside. With no domain declared, nothing is in excess.
//
// It is an error if replicas or a capacity is negative.
func (l Layout) Excess(replicas int) (map[string]int, error) {
	if replicas < 0 {
		return nil, fmt.Errorf("failuredomain: replicas %d is negative", replicas)
	}
	if err := capacity.Validate(l.Capacity); err != nil {
		return nil, fmt.Errorf("failuredomain: %w", err)
	}
	t, excess := l.count(), map[string]int{}
	if !t.Declared {
		return excess, nil
	}

	open, left := l.withoutFull(t.Domains(), replicas)
	for i, d := range slices.SortedFunc(slices.Values(open), fullestFirst) {
		share := left / len(open)
		if i < left%len(open) {
			share++
		}
		if d.Machines > share {
			excess[d.Name] = d.Machines - share
		}
	}

	outside := map[string]int{}
	for _, m := range l.Owned {
		if m != nil && !filters.Deleting(m) && t.Find(m.FailureDomain) < 0 {
			outside[m.FailureDomain]++
		}
	}
	if len(open) > 0 {
		left = 0
	}
	// The replicas that are left have no place inside, so that many stay where they are.
	for _, name := range slices.Sorted(maps.Keys(outside)) {
		if outside[name] > left {
			excess[name] = outside[name] - left
		}
		left = max(0, left-outside[name])
	}
	return excess, nil
}

// withoutFull fills the domains that cannot take more than an even share. It returns
// the other domains, and the replicas that are left for them.
func (l Layout) withoutFull(domains []tally.Domain, replicas int) (open []tally.Domain, left int) {
	limits := maps.Collect(maps.All(l.Capacity))
	for _, name := range l.Avoid {
		limits[name] = 0
	}
	most := func(d tally.Domain) int {
		if limit, limited := limits[d.Name]; limited {
			return max(limit, d.Machines)
		}
		return math.MaxInt
	}
	open, left = slices.SortedFunc(slices.Values(domains), func(a, b tally.Domain) int { return cmp.Compare(most(a), most(b)) }), replicas
	for len(open) > 0 && most(open[0]) <= left/len(open) {
		open, left = open[1:], left-most(open[0])
	}
	return open, left
}
