package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/books"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/selection"
)

// rivals returns the peers' repairs and rollouts that compete for this pool's slots.
func (c *crew) rivals() agenda {
	if len(c.plan.Budgets)+len(c.plan.Breakers) == 0 {
		return nil
	}
	staying := filters.Select(c.peers, filters.Not(filters.Deleting))
	rivals := agendaOf(health.KindRepair, filters.Select(staying, state.AwaitsRepair))
	if slices.ContainsFunc(c.plan.Budgets, func(b health.Budget) bool { return slices.Contains(b.Kinds, health.KindRollout) }) {
		rivals = append(rivals, agendaOf(health.KindRollout, filters.Select(staying, awaitsRollout))...)
	}
	rivals.pass(c.protection)
	rivals.pass(sight)
	return rivals.free()
}

// passBudgets hands out the slots. First comes what can be done at once. A working machine may have
// to wait for the floor, and must not keep a slot from one that need not.
func (c *crew) passBudgets(rivals agenda) {
	if len(c.books) == 0 {
		return
	}
	policy, pool := c.policy, c.choosing(nil)
	pool.Owned = slices.Concat(c.owned, c.peers)
	first, last := c.inOrder(slices.Concat(c.surplus, c.outdatedSurplus), policy, c.choosing(nil)), agenda(nil)
	if len(rivals) > 0 {
		// Pools that compete for slots must agree, so they use nothing that they might see differently.
		policy, pool.Domains = defaultWorkerPolicy(), nil
		last, first = first.split(isRollout)
	}
	all := slices.Concat(c.repairs, c.rollouts, rivals)
	line := slices.Concat(c.inOrder(all.where(isRepair), policy.ForRepair(), pool), c.inOrder(all.where(isRollout), policy, pool))
	working, down := line.split(works)
	slices.Concat(first, down, working, last).pass(func(d *due) hold { return c.refusedBy(c.books.Admit(c.claim(d))) })
}

// inOrder returns the free entries in policy order. It saves the sorting if no budget has a say in them.
func (c *crew) inOrder(entries agenda, policy selection.Policy, pool selection.Pool) agenda {
	entries = entries.free()
	if !slices.ContainsFunc(entries, func(d *due) bool { return c.books.Limits(c.claim(d)) }) {
		return entries
	}
	return entries.ranked(policy, pool)
}

func (c *crew) claim(d *due) books.Claim {
	missing := c.replicas - len(c.owned)
	if c.room.cannotCreate == "" {
		missing = min(missing, c.vacancy.free) // a machine that will never have a host is no replacement on its way
	}
	if missing < 0 || c.byName[d.machine.Name] != c.original(d.machine) {
		missing = 0
	}
	return books.Claim{Machine: d.machine, Kind: d.kind, Missing: missing}
}

// limitOwnRepairs keeps an outage from costing the whole pool, where no budget does.
func (c *crew) limitOwnRepairs() {
	if c.plan.Check == nil {
		return
	}
	c.repairs.pass(c.breakers)
	limit := books.RepairLimit("MaxUnavailable", max(1, c.unavailable), c.where(filters.Or(filters.Not(filters.Updating), filters.Deleting)))
	isUnlimited := func(d *due) bool { return !c.isOwnRepair(d.machine) || c.books.Limits(c.claim(d)) }
	// The newest launch that failed is the repair under way, so it keeps its slot. Working machines come last.
	line := c.repairs.free().ranked(c.policy.ForRepair(), c.choosing(nil))
	failed, joined := line.split(func(d *due) bool { return !d.machine.Joined })
	slices.SortStableFunc(failed, func(a, b *due) int { return b.machine.Created.Compare(a.machine.Created) })
	working, down := slices.Concat(failed, joined).split(works)
	unlimited, limited := down.split(isUnlimited)
	slices.Concat(unlimited, limited, working).pass(func(d *due) hold {
		refusal := limit.Admit(books.Claim{Machine: d.machine, Kind: d.kind, Missing: max(0, c.replicas-len(c.owned))})
		return c.refusedBy(refusal).onlyIf(!isUnlimited(d))
	})
}

func works(d *due) bool { return state.InService(d.machine) }
