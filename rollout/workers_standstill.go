package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
)

// standstill is rule 6 of [Workers.Next]: the gravest hold.
func (c *crew) standstill() Step {
	all, unavailable := c.agenda(), filters.Select(c.staying, filters.Not(filters.Available))
	deletions, restarts := c.deletions(), c.restarts()
	joins := c.joins(filters.Select(unavailable, c.isJoining))
	joins.cause = "available"
	unproven := c.warmUps(filters.Select(c.staying, c.isUnproven)).onlyIf(len(all) > 0)
	workIsLeft := len(c.rollouts)+len(c.surplus)+len(c.replaced) > 0

	// An outdated machine that is down waits for the up-to-date ones, so they are the cause.
	broken := filters.Select(unavailable, filters.Not(filters.Outdated))
	// A budget is to blame if it would free the pool. The repair of an available machine would not.
	budgetFrees := len(broken) == 0 || len(c.replaced)+len(c.rollouts.heldBy(ReasonNeeded)) == 0 || slices.ContainsFunc(broken, state.AwaitsRepair)
	urgent := all.where(func(d *due) bool { return !isRepair(d) || !d.machine.Available() })
	lacksHost := func(d *due) bool { return c.hostForReplacement(d).reason != "" }

	h := gravest(
		holdOver(ReasonUnobservable, filters.Select(c.staying, filters.Unobservable)),
		restarts.onlyIf(restarts.reason == ReasonUpdateStuck && deletions.reason != ReasonDeletionStuck),
		deletions,
		joins,
		restarts,
		c.warmUps(filters.Select(c.staying, c.isWarming)).onlyIf(workIsLeft),
		all.heldBy(ReasonProtected).merged(),
		c.room.lack().onlyIf(c.missing() > 0 || slices.ContainsFunc(all, lacksHost)),
		urgent.deferral(false).onlyIf(workIsLeft && budgetFrees),
		holdOver(ReasonBrokenMachine, broken).onlyIf(workIsLeft),
		holdOver(ReasonBrokenMachine, unavailable).onlyIf(workIsLeft),
		all.deferral(!workIsLeft),
		rest(unavailable),
	)
	return h.step(firstEnd(deletions, joins, restarts, unproven, hold{until: all.firstEnd()}, hold{until: c.books.ChangeAt()}.onlyIf(len(all) > 0)))
}
