package selection

import (
	"fmt"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/tally"
	"github.com/machinepolicy/machinepolicy/machine"
)

// Victim returns the candidate that goes first. It is nil only if there is no
// candidate. The victim may be deleting already, and need not be in pool.Owned.
//
// Victim takes linear time, and does not allocate for up to 16 failure domains.
func (p Policy) Victim(pool Pool) *machine.Snapshot {
	var domains tally.Tally
	domains.Count(pool.Owned, pool.Domains)
	// The candidates come in groups that fit on the stack. The first of each joins the next group.
	var room [groupSize]*machine.Snapshot
	group := room[:0]
	for _, m := range pool.Candidates {
		if len(group) == groupSize {
			group = p.narrow(group, &domains)
		}
		if m != nil {
			group = append(group, m)
		}
	}
	if len(group) == 0 {
		return nil
	}
	return p.narrow(group, &domains)[0]
}

// Victims returns the first n candidates to go, in order, or all if there are fewer.
//
// Say domain a has three machines and b has two. The first victim comes from a. Then the
// domains are counted again, and they tie. So the result is a prefix of that for n+1.
// No machine appears twice.
//
// To reach a size, use [Policy.ScaleDown], which allows for deletions under way.
func (p Policy) Victims(pool Pool, n int) []*machine.Snapshot {
	return machinesOf(p.order.pick(pool, stayingIn(pool.Owned), n))
}

// ScaleDown returns the new deletions that bring the pool down to replicas, in order.
//
// Say the pool owns 10 machines, 1 of them is deleting, and replicas is 6. ScaleDown
// returns 3 machines, or fewer if the candidates run out. It ignores candidates that are
// deleting or not owned. To be sure of reaching replicas, make every owned machine a
// candidate: during a rollout, [Eligible] leaves out the up-to-date ones.
//
// Repeating the call is safe. If you then see some of the 3 as deleting or gone, the next
// answer is the others. But a view that misses a deletion, and also shows a change in health,
// gives a further victim. So do not act again until your cache shows your last write.
//
// It is an error if replicas is negative, or an owned name is empty or repeated.
func (p Policy) ScaleDown(pool Pool, replicas int) ([]*machine.Snapshot, error) {
	owned, err := pool.validate(replicas)
	if err != nil {
		return nil, err
	}
	isStaying := func(m *machine.Snapshot) bool {
		o := owned[m.Name]
		return o != nil && !filters.Deleting(o) && !filters.Deleting(m)
	}
	pool.Candidates = filters.Select(pool.Candidates, isStaying)
	surplus := len(owned) - filters.Count(pool.Owned, filters.Deleting) - replicas
	return machinesOf(p.order.pick(pool, isStaying, surplus)), nil
}

func (pool Pool) validate(replicas int) (map[string]*machine.Snapshot, error) {
	if replicas < 0 {
		return nil, fmt.Errorf("selection: replicas %d is negative", replicas)
	}
	owned, err := roster.Index(pool.Owned)
	if err != nil {
		return nil, fmt.Errorf("selection: Owned: %w", err)
	}
	return owned, nil
}
