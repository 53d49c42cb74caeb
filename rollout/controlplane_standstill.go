package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// standstill is rule 7 of [ControlPlane.Next]: the gravest hold.
func (p *controlPlanePlanner) standstill(a agenda) Step {
	held := func(reason Reason) hold { return p.next(a).heldBy(reason).merged() }
	outOfRetries := gravest(held(ReasonRetryPeriod), held(ReasonRetryLimit))
	warmUps, restarts, goal := p.warmUps(p.warming).onlyIf(len(a) > 0), p.restarts(), "healthy"
	if len(p.voteless) > 0 {
		goal = "a healthy etcd voter"
	}
	joins, joinsEnd := p.starts(p.young, goal)
	add := p.quorum.MayAdd().Reason
	isDown := len(p.owned) > 0 && (add == health.ReasonNothingServing || add == health.ReasonQuorumLost)
	mayBeDown := !p.quorumDoubt().isZero()
	recovery := holdOver(ReasonGrace, p.where(p.isInGrace)).ending(p.graceEnds).onlyIf(isDown || mayBeDown || p.fixed && len(a) > 0)
	rolloutOrResize := len(p.owned) != p.replicas || slices.ContainsFunc(p.owned, p.needsRollout)
	// While etcd may be down, a budget is to blame only for a step that quorum allows.
	wouldHelp := func(e *entry) bool { return !mayBeDown || p.ruling(e.due).Allowed }

	inGrace, notTimed := p.next(a).heldByGrace()

	obstacle := p.obstacle(a)
	h := gravest(
		obstacle.onlyIf(isDown && !p.mayRecover()),
		p.fallback.onlyIf(restarts.reason != ReasonUpdateStuck),
		restarts,
		joins.onlyIf(len(p.joining) > 0 || outOfRetries.isZero()),
		inGrace.merged(),
		recovery,
		warmUps.onlyIf(!held(ReasonWarmingUp).isZero() || p.wouldCreate(a)),
		untimed(slices.Concat(notTimed.machines(), p.where(p.cannotBeTimed))...),
		outOfRetries,
		a.where(wouldHelp).deferral(!rolloutOrResize && !mayBeDown),
		held(ReasonUnobservable),
		obstacle.onlyIf(rolloutOrResize || len(a) > 0 || mayBeDown),
		p.mismatch().onlyIf(len(p.unsound) == 0),
		rest(p.unsound),
	)
	unprovenVoters := p.warmUps(p.where(filters.And(p.isWorking, p.isUnproven))).onlyIf(p.wouldCreate(a))
	return h.step(firstEnd(p.fallback, joinsEnd, warmUps, unprovenVoters, restarts, recovery, hold{until: a.firstEnd()}, hold{until: p.book.ChangesAt()}.onlyIf(len(a) > 0)))
}

// quorumDoubt holds a control plane whose etcd has a quorum only if a machine that has not joined is no dead voter.
func (p *controlPlanePlanner) quorumDoubt() hold {
	for _, m := range p.unsound {
		if r := p.quorum.MayRestart(m.Name); r.Reason == health.ReasonQuorumUnprovable {
			return hold{reason: ReasonQuorumUnprovable, about: p.unsound, words: r}
		}
	}
	return hold{}
}

// mayRecover reports whether a control plane that is down may come back by itself.
func (p *controlPlanePlanner) mayRecover() bool {
	mayPass := filters.And(filters.Or(among(p.young), p.isInGrace, state.Restarting), filters.Not(p.isDeadVoter))
	passing, lasting := split(p.owned, mayPass)
	return len(passing) > 0 && !p.areHalfOfEtcd(filters.Select(lasting, p.isVoterDown))
}

// areHalfOfEtcd reports whether etcd has no majority without these machines.
func (p *controlPlanePlanner) areHalfOfEtcd(machines []*machine.Snapshot) bool {
	voters := filters.Count(p.owned, filters.Not(p.isVoteless))
	if p.hasMemberList {
		voters = len(slices.DeleteFunc(slices.Clone(p.plan.Members), func(m health.Member) bool { return m.Learner }))
	}
	return p.isStacked() && len(machines) > 0 && 2*filters.Count(machines, filters.And(filters.Joined, filters.Not(p.isVoteless))) >= voters
}

// mismatch notes a member without a machine, or a machine without a vote.
func (p *controlPlanePlanner) mismatch() hold {
	return hold{reason: ReasonDegraded, about: p.voteless, words: sentence("Nothing to do, but etcd's voters do not match the machines.")}.
		onlyIf(p.hasMemberList && (len(p.plan.Members) != len(p.owned) || len(p.voteless) > 0))
}

// obstacle is what to deal with first, in a control plane that time will not free.
func (p *controlPlanePlanner) obstacle(a agenda) hold {
	mayGo := func(m *machine.Snapshot) bool { return p.quorum.MayRemove(m.Name).Allowed }
	// Broken machines are to blame if they keep an old one alive, or could go but have no repair mark.
	keepOldAlive := slices.ContainsFunc(p.next(a).heldBy(ReasonBrokenMachine), func(e *entry) bool { return p.needsRollout(e.machine) && !e.isRepair() && mayGo(e.machine) })
	allBroken := p.findBroken(a)
	broken := filters.Select(allBroken, func(m *machine.Snapshot) bool { return keepOldAlive || mayGo(m) })

	add, lack := p.quorum.MayAdd(), p.room.lack()
	switch {
	case len(p.owned) == 0:
		return hold{reason: ReasonEtcdMembership, words: sentence("Blocked because etcd has members, but the pool has no machine.")}
	case len(p.voteless) > 0: // a count of votes would mislead
		return holdOver(ReasonEtcdMembership, p.voteless)
	case p.neverServed:
		return holdOver(ReasonNothingServing, p.owned).as(firstMachineFailed)
	case add.Reason == health.ReasonNothingServing:
		return holdOver(ReasonNothingServing, p.owned)
	case add.Reason == health.ReasonQuorumLost:
		return hold{reason: ReasonQuorumLost, about: p.unsound, words: add}
	case p.fixed && len(a.heldBy(lack.reason)) > 0:
		return p.unreplaceable(a)
	case p.fixed && !slices.ContainsFunc(p.unsound, filters.Not(p.serves)) && add.Allowed && len(a.heldBy(ReasonQuorum)) > 0:
		return holdOver(ReasonCannotCreate, p.old).as(needsOutage)
	case len(a.of(judged).heldBy(lack.reason)) > 0:
		return lack
	case len(broken) > 0:
		return holdOver(ReasonBrokenMachine, broken)
	case add.Allowed && !p.hasRoom() && (p.isBelowTarget() || len(a.heldBy(lack.reason)) > 0):
		return lack
	}
	ruling := add
	for _, r := range p.rulings(a) {
		if r.Reason == health.ReasonQuorumUnprovable {
			return hold{reason: ReasonQuorumUnprovable, about: p.unsound, words: r}
		} else if r.Reason == health.ReasonQuorumAtRisk && !p.isBelowTarget() {
			ruling = r // no new machine is wanted
		}
	}
	if doubt := p.quorumDoubt(); !doubt.isZero() {
		return doubt
	}
	if ruling.Allowed {
		return gravest(holdOver(ReasonBrokenMachine, allBroken), hold{reason: ReasonBrokenMachine, about: p.unsound})
	}
	return hold{reason: ReasonEtcdMembership, about: p.unsound, words: ruling}
}

// rulings returns what quorum says of removing each machine that is not sound, and of each one that is due.
func (p *controlPlanePlanner) rulings(a agenda) (all []health.Ruling) {
	for _, m := range p.unsound {
		all = append(all, p.quorum.MayRemove(m.Name))
	}
	for _, e := range a {
		all = append(all, p.ruling(e.due))
	}
	return all
}
