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
	// The candidates meet in heats that fit on the stack. Each winner joins the next heat.
	var room [heatSize]*machine.Snapshot
	heat := room[:0]
	for _, m := range pool.Candidates {
		if len(heat) == heatSize {
			heat = p.narrow(heat, &domains)
		}
		if m != nil {
			heat = append(heat, m)
		}
	}
	if len(heat) == 0 {
		return nil
	}
	return p.narrow(heat, &domains)[0]
}

// Victims returns the first n candidates to go, in order, or all if there are
// fewer. Failure domains are recounted after every pick, so the result is a
// prefix of that for n+1. No machine appears twice.
//
// To reach a size, use [Policy.ScaleDown], which allows for deletions under way.
func (p Policy) Victims(pool Pool, n int) []*machine.Snapshot {
	return machinesOf(p.order.pick(pool, anyCandidate(pool.Owned), n))
}

// ScaleDown returns the new deletions that bring the pool down to replicas, in
// order: as many as there are owned machines, less those deleting, less
// replicas, or fewer if the candidates run out. Candidates that are deleting or
// not owned are ignored. To be sure of reaching replicas, make every owned machine
// a candidate: during a rollout [Eligible] leaves out the up-to-date ones.
//
// Repeating the call is safe. If any subset of the answer is then seen as
// deleting or gone, the next answer is the rest, as a set. No stateless function
// can allow for a view that misses a deletion and also shows a change in health:
// do not act again until your cache shows your last write.
//
// It is an error if replicas is negative, or an owned name is empty or repeated.
func (p Policy) ScaleDown(pool Pool, replicas int) ([]*machine.Snapshot, error) {
	owned, err := pool.validate(replicas)
	if err != nil {
		return nil, err
	}
	staying := func(m *machine.Snapshot) standing {
		if o := owned[m.Name]; o == nil || o.Deleting || m.Deleting {
			return ignored
		}
		return counted
	}
	surplus := len(owned) - filters.Count(pool.Owned, filters.Deleting) - replicas
	return machinesOf(p.order.pick(pool, staying, surplus)), nil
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
