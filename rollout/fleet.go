package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/books"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Fleet is several pools under the same budgets and breakers.
type Fleet struct {
	_ [0]func()

	// Pools is the plans, the most important first. Leave their Peers empty. A plan's own
	// budgets and breakers still apply, to its own machines.
	Pools []Plan

	Budgets  []health.Budget
	Breakers []health.Breaker // they stop rollouts, and the repairs of a plan's own Check
}

// Next returns a step for each pool, in the order of Pools. All of them may be carried out at once.
//
// Say a budget has one slot, and two pools have outdated machines. The first pool deletes one, and the
// second is blocked by the budget. If the second has a machine to repair, that goes instead.
//
// Repairs get slots before anything else. After that, the order of Pools decides. A pool takes a
// slot only for a machine that its step deletes or updates. So a pool that cannot move
// starves no other. But a deletion or an update that hangs does keep its slot.
//
// Controllers that see the same machines get the same steps. So each may carry out only its own.
// Ask again whenever a machine of any pool changes.
//
// Budgets and breakers give a new machine the longest join timeout of any pool.
// The time that Next takes grows with the number of machines, and not with the square of the pools.
//
// It is an error if a pool is nil, if two pools have a machine of the same name, if a budget or a
// breaker is invalid, or if any pool's Next would fail. No pool gets a step then.
func (f Fleet) Next(now time.Time) ([]Step, error) {
	steps, err := f.next(now)
	if err != nil {
		return nil, fmt.Errorf("rollout: %w", err)
	}
	return steps, nil
}

func (f Fleet) next(now time.Time) ([]Step, error) {
	planners, shared, err := f.survey(now)
	if err != nil {
		return nil, err
	}
	for _, p := range planners {
		shared.Expect(p.holes(), p.common().owned)
		p.common().books = append(p.common().books, shared...)
	}
	for _, p := range planners {
		if slices.ContainsFunc(p.common().owned, state.AwaitsRepair) {
			reserveRepairs(p, shared)
		}
	}
	steps := make([]Step, len(planners))
	for i, p := range planners {
		d, err := p.decide(false)
		if err != nil {
			return nil, fmt.Errorf("Pools[%d]: %w", i, err)
		}
		shared.Start(d.step.disrupted())
		steps[i] = d.finish()
	}
	return steps, nil
}

// reserveRepairs gives a pool's repairs their turn. One that first needs a replacement takes no slot yet.
func reserveRepairs(p planner, shared books.Books) {
	switch d, _ := p.decide(true); { // an error comes again with the pool's own turn
	case d.step.Repair:
		shared.Start(d.step.Machines)
		shared.Grant(d.step.Machines)
	case d.step.Reason == ReasonReplacement:
		shared.Grant(d.due().heldBy(ReasonNeeded, ReasonQuorum).machines())
	}
}

// survey checks each pool, and has the budgets and breakers count all their machines.
func (f Fleet) survey(now time.Time) (planners []planner, _ books.Books, _ error) {
	all, poolOf := health.Ledger{Budgets: f.Budgets, Breakers: f.Breakers}, map[string]int{}
	var changesAt time.Time
	for i, plan := range f.Pools {
		if plan == nil || plan == (*Workers)(nil) || plan == (*ControlPlane)(nil) {
			return nil, nil, fmt.Errorf("Pools[%d] is nil", i)
		}
		p, err := plan.survey(now)
		if err != nil {
			return nil, nil, fmt.Errorf("Pools[%d]: %w", i, err)
		}
		pool := p.common()
		for _, m := range pool.owned {
			if other, taken := poolOf[m.Name]; taken {
				return nil, nil, fmt.Errorf("Pools[%d]: machine Name %q is in Pools[%d] too", i, m.Name, other)
			}
			poolOf[m.Name] = i
		}
		planners, all.Machines = append(planners, p), append(all.Machines, pool.owned...)
		all.JoinTimeout, changesAt = max(all.JoinTimeout, pool.joinTimeout), clock.Earliest(changesAt, pool.changeAt)
	}
	owner := func(m *machine.Snapshot) *pool { return planners[poolOf[m.Name]].common() }
	shared, err := books.Open(all, books.Marks{
		Original:  func(m *machine.Snapshot) *machine.Snapshot { return owner(m).original(m) },
		IsUnwell:  func(m *machine.Snapshot) bool { return owner(m).isUnwell(m) },
		ChangesAt: changesAt,
	}, now)
	return planners, shared, err
}
