package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// floor is the last gate. It lets go as many machines as can be spared, in policy order.
// Whatever has come this far earns a replacement, even if it must stay.
func (g *workerGates) floor(a agenda) test {
	g.earned = g.surge(a)
	spare := g.allowance(g.maxUnavailable)
	forRepairs, forRollouts := spare.forRepairs(), g.slowed(spare, g.earned)
	repaired := among(forRepairs.letGo(g.policy.ForRepair(), g.earned.repaired))
	rolled := forRollouts.canSpare // if a create comes first, that saves the ranking
	if corrections := a.where(func(e *entry) bool { return e.isFree() && g.isCorrection(e.due) }); len(corrections) > 0 {
		rolled = among(corrections.machines()) // they are down already
	} else if !g.canCreate(g.earned) {
		rolled = among(forRollouts.letGo(g.policy, a.free(rollouts).machines()))
	}
	return func(d due) hold {
		switch m := d.machine; {
		case d.isRepair() && !repaired(m):
			return forRepairs.keeps(m)
		case !d.isRepair() && !rolled(m):
			return gravest(forRollouts.keeps(m), hold{reason: ReasonNotFirst})
		}
		return hold{}
	}
}

// An allowance is how many more machines the floor and the room let go.
type allowance struct {
	planner *workerPlanner
	dueOf   func(*machine.Snapshot) due // what it is spent on

	unavailable int // how far below Replicas its floor is

	inService int // machines that work, though perhaps not for MinReady yet
	counting  int // machines that count toward the floor
	mayWork   int // the same, and those that await a rollout, whatever their state
	proven    int // the same, without those that have yet to work for MinReady
	hosts     int // machines whose host cannot be used again
	exempt    int // machines that go whatever the other counts say

	wipe   hold   // keeps every machine while none has joined
	detail string // for a machine that the floor keeps, if it does not wait for a replacement
}

func (p *workerPlanner) allowance(unavailable int) allowance {
	floor := p.replicas - unavailable
	a := allowance{planner: p, unavailable: unavailable, dueOf: p.rolloutOf, hosts: p.spareHosts(), wipe: p.wipe.onlyIf(p.maxUnavailable == 0)}
	a.inService, a.counting, a.mayWork, a.proven = -floor, -floor, -floor, -floor
	for _, m := range p.staying {
		a.add(m, 1)
	}
	return a
}

// add changes the counts that m is a part of.
func (a *allowance) add(m *machine.Snapshot, n int) {
	inService, unproven := a.planner.isInService(m), a.planner.isUnproven(m)
	if inService {
		a.inService += n
	}
	if inService && !unproven {
		a.counting += n
	}
	if inService && !unproven || a.planner.awaitsRollout(m) {
		if a.mayWork += n; !unproven {
			a.proven += n
		}
	}
}

// forRepairs lifts the limits on machines that look dead, since a health check has judged these.
func (a allowance) forRepairs() allowance {
	a.dueOf, a.mayWork, a.proven, a.wipe = a.planner.repairOf, plenty, plenty, hold{}
	return a
}

// slowed returns the allowance for rollouts: under the slow start, if there is one.
func (p *workerPlanner) slowed(a allowance, s surge) allowance {
	if _, unavailable := p.slowStart(s); unavailable < p.maxUnavailable {
		a = p.allowance(unavailable)
		a.detail = "the rollout starts slowly, and waits for the machines ahead of it to work"
	} else if p.inPlace != nil {
		a.detail = "too few other machines are available"
	}
	return a
}

// keeps returns the hold for m, or the zero hold if it can be spared.
func (a *allowance) keeps(m *machine.Snapshot) hold {
	p, least := a.planner, 0
	if p.isMisplaced(m) {
		least = a.unavailable // a move creates first, so its floor is Replicas
	}
	switch inService := p.isInService(m); {
	case a.exempt > 0:
		return hold{}
	case inService && (a.inService <= least || a.counting <= least && p.mayBeProven(m)),
		inService && p.needsRollout(m) && a.counting < least, // after a restore, a proven machine looks new
		p.awaitsRollout(m) && (a.mayWork <= least || a.proven <= least && p.mayBeProven(m)):
		return hold{reason: ReasonNeeded, detail: a.detail}
	case !inService && a.counting < 0 && !p.blip(m).isZero():
		return p.blip(m)
	case !a.wipe.isZero():
		return a.wipe
	case a.hosts <= 0 && !p.hasHost(a.dueOf(m), 0):
		return p.room.lack()
	}
	return hold{}
}

func (a *allowance) canSpare(m *machine.Snapshot) bool { return a.keeps(m).isZero() }

func (a *allowance) spend(m *machine.Snapshot) {
	if a.add(m, -1); !a.planner.keepsHost(a.dueOf(m)) {
		a.hosts--
	}
	a.exempt--
}

// take returns the first n candidates that can be spared, and spends the allowance on them.
func (a *allowance) take(policy selection.Policy, pool selection.Pool, n int) (victims []*machine.Snapshot) {
	for n > 0 {
		if pool.Candidates = filters.Select(pool.Candidates, a.canSpare); len(pool.Candidates) == 0 {
			break
		}
		picks, taken := policy.Victims(pool, n), 0
		for ; taken < len(picks) && a.canSpare(picks[taken]); taken++ {
			a.spend(picks[taken])
		}
		if victims, n = append(victims, picks[:taken]...), n-taken; taken == len(picks) {
			break
		}
		// One of the counts has run out. The rest is ranked anew, so that the
		// machines which must stay still count in their domains.
		pool.Owned, pool.Candidates = without(pool.Owned, picks[:taken]), without(pool.Candidates, picks[:taken])
	}
	return victims
}

// letGo is [allowance.take] for one step. That has one verb, so the first machine decides whether all are updated or deleted.
func (a *allowance) letGo(policy selection.Policy, candidates []*machine.Snapshot) []*machine.Snapshot {
	p := a.planner
	if candidates = filters.Select(candidates, a.canSpare); len(candidates) == 0 {
		return nil
	}
	if len(p.misplaced) > 0 && slices.ContainsFunc(candidates, filters.Outdated) { // or a move would rely on a machine that goes next
		candidates = filters.Select(candidates, filters.Not(p.isMisplaced))
	}
	if isUpdated := func(m *machine.Snapshot) bool { return p.updates(a.dueOf(m)) }; p.inPlace != nil {
		updated, deleted := split(candidates, isUpdated)
		if len(deleted) == 0 || len(updated) > 0 && isUpdated(policy.Victim(p.choosing(candidates))) {
			candidates = updated
		} else {
			candidates = deleted
		}
	}
	return a.take(policy, p.choosing(candidates), min(len(candidates), a.mayWork)) // so that only those who go are sorted
}

// spareHosts returns how many machines can go and be replaced, without their own hosts being used again.
func (p *workerPlanner) spareHosts() int { return p.vacancy.free + len(p.staying) - p.replicas }

func (p *workerPlanner) keepsHost(d due) bool {
	return p.vacancy.reused[d.machine.FailureDomain] || p.updates(d)
}

// hasHost reports whether the replacement of d has a host. A dead machine that the caller has marked goes without one.
func (p *workerPlanner) hasHost(d due, spareHosts int) bool {
	m := d.machine
	return spareHosts > 0 || p.keepsHost(d) || state.AwaitsRepair(m) && (!m.Joined || state.NodeFailing(m)) && p.blip(m).isZero()
}
