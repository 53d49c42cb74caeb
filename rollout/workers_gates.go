package rollout

import (
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// workerGates is the third stage of a worker plan. Besides its holds, it leaves the surge.
type workerGates struct {
	*workerPlanner
	fleet share

	slotted []*machine.Snapshot // protected, but with a slot to earn a replacement
	earned  surge
}

// table is the gates of [Workers.Next]: a name, the causes that the row sees, and its rule. The first hold wins.
func (g *workerGates) table() []gate {
	return []gate{
		{"Pause", anyCause, all(g.pause)},
		{"Protection", anyCause, eachIf(g.plan.Protected != nil, g.protection)},
		{"Surplus floor", surpluses, each(surplusFloor)},
		{"Sight", repairs | rollouts, each(sight)},
		{"Fallback", rollouts, all(g.fallback)},
		{"Wiped statuses", rollouts, all(g.wipe.onlyIf(g.inPlace != nil))},
		{"Own restart", rollouts, each(g.ownRestart)},
		{"Silent host", outdated, eachIf(g.inPlace != nil, g.silentHost)},
		{"Fixed fleet", anyCause, eachIf(g.fixed, g.neverDeletes)},
		{"Room", repairs | rollouts, eachIf(g.spareHosts() <= 0, g.hostForReplacement)},
		{"Control plane first", rollouts, eachIf(!g.fleet.controlPlane.isZero(), g.controlPlaneFirst)},
		{"Standby", rollouts, g.standbyForUpdates},
		{"Domain's turn", rollouts, g.domainTurn},
		{"Breakers", anyCause, eachIf(g.book.HasBreakers(), g.breakers)},
		{"Repair limit", judged, g.repairLimit},
		{"Correction limit", outdated, g.correctionLimit},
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

// silentHost gives a host that does not answer five minutes. It is then replaced, and not updated.
func (p *workerPlanner) silentHost(d due) hold {
	m := d.machine
	if !isSilent(m) || !p.suitsUpdate(m) {
		return hold{}
	}
	if ends := p.graceEnds(m, state.Grace); !ends.IsZero() {
		return hold{reason: ReasonGrace, until: ends}.onlyIf(!p.isPast(ends))
	}
	return untimed(m).onlyIf(p.hasHost(d, p.spareHosts())) // otherwise a time would not free it
}

// controlPlaneFirst lets pass what never worked, since the control plane may be waiting for just that.
// But after a restore every machine looks so.
func (g *workerGates) controlPlaneFirst(d due) hold {
	return g.fleet.controlPlane.onlyIf(g.fleet.mayBeRestored || !g.isCorrection(d) && !g.hasNotStarted(d.machine))
}

// correctionLimit lets corrections through until MaxUnavailable machines are updating, and at least one.
func (p *workerPlanner) correctionLimit(a agenda) test {
	if p.inPlace == nil {
		return nil
	}
	corrections := a.where(func(e *entry) bool { return e.isFree() && p.isCorrection(e.due) && !p.isRationed(e.due) }).machines()
	if len(corrections) == 0 {
		return nil
	}
	n := max(1, p.maxUnavailable) - filters.Count(p.staying, filters.Updating)
	mustWait := among(without(corrections, p.policy.Victims(p.choosing(corrections), n)))
	return func(d due) hold { return hold{reason: ReasonUpdating}.onlyIf(mustWait(d.machine)) }
}

func (p *workerPlanner) standbyForUpdates(a agenda) test {
	return p.keepStandby(a, func(m *machine.Snapshot) bool { return p.maxUnavailable == 0 && p.isInService(m) })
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
