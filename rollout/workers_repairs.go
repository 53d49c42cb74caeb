package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/books"
)

// limitOwnRepairs keeps an outage from costing the whole pool, where no budget does.
func (c *crew) limitOwnRepairs() {
	if c.plan.Check == nil {
		return
	}
	c.repairs.pass(c.breakers)
	c.repairs.pass(c.budgets) // a repair that cannot start takes no slot
	c.heldLaunches = len(c.repairs.where(func(d *due) bool { return !isFree(d) && !d.machine.Joined }))
	limit := books.RepairLimit("MaxUnavailable", max(1, c.unavailable), c.where(filters.Or(filters.Not(filters.Updating), filters.Deleting)))
	isUnlimited := func(d *due) bool { return !c.isOwnRepair(d.machine) || c.books.Limits(c.claim(d)) }
	// The newest launch that failed is the repair under way, so it keeps its slot. Working machines come last.
	line := c.repairs.free().ranked(c.policy.ForRepair(), c.choosing(nil))
	failed, joined := split(line, func(d *due) bool { return !d.machine.Joined })
	slices.SortStableFunc(failed, func(a, b *due) int { return b.machine.Created.Compare(a.machine.Created) })
	working, down := split(slices.Concat(failed, joined), works)
	unlimited, limited := split(down, isUnlimited)
	slices.Concat(unlimited, limited, working).pass(func(d *due) hold {
		refusal := limit.Admit(books.Claim{Machine: d.machine, Kind: d.kind, Missing: max(0, c.replicas-len(c.owned)) + c.heldLaunches})
		return c.refusedBy(refusal).onlyIf(!isUnlimited(d))
	})
}
