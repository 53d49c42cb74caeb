package rollout

import (
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// workerGates is the third stage of a worker plan. Besides its holds, it leaves the surge.
type workerGates struct {
	*workerPlanner
	repairsFirst bool

	slotted []*machine.Snapshot // protected, but with a slot to earn a replacement
	earned  surge
}

// table is the gates of [Workers.Next].
func (g *workerGates) table() []gate {
	return []gate{
		{"Pause", anyCause, all(g.pause)},
		{"Protection", anyCause, eachIf(g.plan.Protected != nil, g.protection)},
		{"Surplus floor", surpluses, each(surplusFloor)},
		{"Sight", repairs | rollouts, each(sight)},
		{"Wiped statuses", rollouts, all(g.wipe.onlyIf(g.inPlace != nil))},
		{"Own restart", rollouts, each(g.ownRestart)},
		{"Room", repairs | rollouts, eachIf(g.spareHosts() <= 0, g.hostForReplacement)},
		{"Standby", rollouts, g.standbyForUpdates},
		{"Domain's turn", rollouts, g.domainTurn},
		{"Breakers", anyCause, eachIf(g.book.HasBreakers(), g.breakers)},
		{"Repair limit", judged, g.repairLimit},
		{"Budgets", anyCause, g.handOutSlots},
		{"Scale-down first", rollouts, g.scaleDownFirst},
		{"Floor", repairs | rollouts, g.floor},
	}
}

func (p *workerPlanner) protection(d due) hold {
	return hold{reason: ReasonProtected}.onlyIf(p.isProtected(d.machine))
}

// surplusFloor holds the surplus that could not be chosen, since too few machines would be left.
func surplusFloor(d due) hold {
	if d.lacking == nil {
		return hold{}
	}
	return *d.lacking
}

func sight(d due) hold { return hold{reason: ReasonUnobservable}.onlyIf(d.machine.Unobservable) }

// ownRestart holds a machine in mid-update. It also keeps an update from starting in mid-repair.
func (p *workerPlanner) ownRestart(d due) hold {
	if d.machine.Updating {
		return hold{reason: ReasonUpdating}
	}
	return hold{reason: ReasonRepairing}.onlyIf(d.machine.Repairing && p.updates(d))
}

func (p *workerPlanner) hostForReplacement(d due) hold {
	return p.room.lack().onlyIf(!p.hasHost(d, p.spareHosts()))
}

func (p *workerPlanner) standbyForUpdates(a agenda) test {
	return p.keepStandby(a, func(m *machine.Snapshot) bool { return p.maxUnavailable == 0 && p.isInService(m) })
}

// domainTurn holds the machines outside the one domain that the rollout may disturb now.
func (p *workerPlanner) domainTurn(a agenda) test {
	if !p.plan.OneDomainAtATime {
		return nil
	}
	disturbed := map[string]int{}
	for _, m := range p.where(p.disturbsDomain) {
		disturbed[m.FailureDomain]++
	}
	if len(disturbed) > 0 {
		return func(d due) hold {
			return hold{reason: ReasonOtherDomain}.onlyIf(len(disturbed) > 1 || disturbed[d.machine.FailureDomain] == 0)
		}
	}
	// No turn goes to a machine that could not use it. A later gate says why it stays.
	turn := p.nextDomain(a.free(rollouts).where(func(e *entry) bool { return !p.isRationed(e.due) }).machines())
	return func(d due) hold {
		return hold{reason: ReasonOtherDomain}.onlyIf(d.machine.FailureDomain != turn && !p.isRationed(d))
	}
}

func (p *workerPlanner) disturbsDomain(m *machine.Snapshot) bool {
	return filters.Deleting(m) || state.Restarting(m) || p.isWarming(m) || !m.Outdated && !p.isInService(m)
}

// nextDomain returns the domain to disturb, when all are whole. That is one with a dead machine, since the
// floor may keep all the others. Then comes one that has been begun.
func (p *workerPlanner) nextDomain(candidates []*machine.Snapshot) string {
	if len(candidates) == 0 {
		return ""
	}
	begun := map[string]bool{}
	for _, m := range p.current {
		begun[m.FailureDomain] = true
	}
	for _, preferred := range []filters.Func{filters.Not(p.isInService), func(m *machine.Snapshot) bool { return begun[m.FailureDomain] }} {
		if some := filters.Select(candidates, preferred); len(some) > 0 {
			candidates = some
		}
	}
	return p.policy.Victim(p.choosing(candidates)).FailureDomain
}

// scaleDownFirst holds the rollout while a budget defers a scale-down. Otherwise it would shrink the pool in its place.
// Rebalance takes a small scale-down for the end of a move, so a misplaced machine waits for any surplus.
func (p *workerPlanner) scaleDownFirst(a agenda) test {
	h := a.of(surpluses).refused().merged()
	if h.isZero() {
		return nil
	}
	shrinks := p.scaleDown() > 0
	return func(d due) hold {
		return hold{reason: h.reason, until: h.until}.onlyIf(shrinks || d.cause == misplaced)
	}
}
