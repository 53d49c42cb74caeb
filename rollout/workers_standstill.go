package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
)

// standstill is rule 6 of [Workers.Next]: the gravest hold.
func (p *workerPlanner) standstill(a agenda, s surge, controlPlane hold) Step {
	unavailable := filters.Select(p.staying, filters.Not(p.isAvailable))
	deletions, restarts := p.deletions(), p.restarts()
	joins, joinsEnd := p.starts(filters.Select(unavailable, p.isJoining), "available")
	unproven := p.warmUps(filters.Select(p.staying, p.isUnproven)).onlyIf(len(a) > 0)
	workIsLeft := len(a.of(rollouts|surplus))+len(s.replaced) > 0

	// An outdated machine that is down waits for the up-to-date ones, so they are the cause.
	broken := filters.Select(unavailable, filters.Not(p.needsRollout))
	// A budget is to blame if it would free the pool. The repair of an available machine would not.
	budgetFrees := len(broken) == 0 || len(s.replaced)+len(a.of(rollouts).heldBy(ReasonNeeded)) == 0 || slices.ContainsFunc(broken, p.awaitsRepair)
	urgent := a.where(func(e *entry) bool { return !e.isRepair() || !p.isAvailable(e.machine) })
	lacksHost := func(e *entry) bool { return !p.hasHost(e.due, p.spareHosts()) }

	inGrace, notTimed := a.heldByGrace()

	h := gravest(
		holdOver(ReasonUnobservable, filters.Select(p.staying, filters.Unobservable)),
		restarts.onlyIf(restarts.reason == ReasonUpdateStuck && deletions.reason != ReasonDeletionStuck),
		p.fallback.onlyIf(deletions.reason != ReasonDeletionStuck),
		deletions,
		joins,
		restarts,
		inGrace.merged(),
		p.warmUps(filters.Select(p.staying, p.isWarming)).onlyIf(workIsLeft),
		untimed(slices.Concat(notTimed.machines(), p.where(p.cannotBeTimed))...),
		controlPlane.onlyIf(len(a.heldBy(ReasonNotFirst)) > 0),
		a.heldBy(ReasonProtected).merged(),
		p.unreplaceable(a),
		p.room.lack().onlyIf(p.missing(s) > 0 || slices.ContainsFunc(a, lacksHost)),
		urgent.deferral(false).onlyIf(workIsLeft && budgetFrees),
		holdOver(ReasonBrokenMachine, broken).onlyIf(workIsLeft),
		holdOver(ReasonBrokenMachine, unavailable).onlyIf(workIsLeft),
		a.deferral(!workIsLeft),
		rest(unavailable),
	)
	return h.step(firstEnd(p.fallback, deletions, joinsEnd, restarts, unproven, hold{until: a.firstEnd()}, hold{until: p.book.ChangesAt()}.onlyIf(len(a) > 0)))
}
