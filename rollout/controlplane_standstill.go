package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// standstill is rule 7 of [ControlPlane.Next]: the gravest hold.
func (s *survey) standstill() Step {
	held := func(reason Reason) hold { return s.next.heldBy(reason).merged() }
	outOfRetries := gravest(held(ReasonRetryPeriod), held(ReasonRetryLimit))
	joins, warmUps, restarts := s.joins(s.young), s.warmUps(s.warming).onlyIf(len(s.due) > 0), s.restarts()
	if joins.cause = "healthy"; len(s.voteless) > 0 {
		joins.cause = "a healthy etcd voter"
	}
	add := s.quorum.MayAdd().Reason
	isDown := len(s.owned) > 0 && (add == health.ReasonNothingServing || add == health.ReasonQuorumLost)
	mayBeDown := slices.ContainsFunc(s.unsound, func(m *machine.Snapshot) bool {
		return s.quorum.MayRemove(m.Name).Reason == health.ReasonQuorumUnprovable
	})
	recovery := holdOver(ReasonGrace, s.where(s.isInGrace)).ending(s.graceEnds).onlyIf(isDown || mayBeDown)
	rolloutOrResize := len(s.owned) != s.replicas || slices.ContainsFunc(s.owned, filters.Outdated)
	// While etcd may be down, a budget is to blame only for a step that quorum allows.
	wouldHelp := func(d *due) bool { return !mayBeDown || s.ruling(d).Allowed }

	obstacle := s.obstacle()
	h := gravest(
		obstacle.onlyIf(isDown && !s.mayRecover()),
		restarts,
		joins.onlyIf(len(s.joining) > 0 || outOfRetries.reason == ""),
		held(ReasonGrace),
		recovery,
		warmUps.onlyIf(held(ReasonWarmingUp).reason != ""),
		outOfRetries,
		s.due.where(wouldHelp).deferral(!rolloutOrResize && !mayBeDown),
		held(ReasonUnobservable),
		obstacle.onlyIf(rolloutOrResize || len(s.due) > 0 || mayBeDown),
		s.mismatch().onlyIf(len(s.unsound) == 0),
		rest(s.unsound),
	)
	return h.step(firstEnd(joins, warmUps, restarts, recovery, hold{until: s.due.firstEnd()}, hold{until: s.books.ChangeAt()}.onlyIf(len(s.due) > 0)))
}

// mayRecover reports whether a control plane that is down may come back by itself.
func (s *survey) mayRecover() bool {
	passing, lasting := split(s.owned, filters.Or(among(s.young), s.isInGrace, state.Restarting))
	return len(passing) > 0 && !s.areHalfOfEtcd(filters.Select(lasting, filters.Etcd(machine.Unhealthy, machine.Unknown)))
}

// areHalfOfEtcd reports whether etcd has no majority without these machines.
func (s *survey) areHalfOfEtcd(machines []*machine.Snapshot) bool {
	voters := filters.Count(s.owned, filters.Not(s.isVoteless))
	if s.hasMemberList {
		voters = len(slices.DeleteFunc(slices.Clone(s.plan.Members), func(m health.Member) bool { return m.Learner }))
	}
	return s.isStacked() && 2*filters.Count(machines, filters.And(filters.Joined, filters.Not(s.isVoteless))) >= voters
}

// mismatch notes a member without a machine, or a machine without a vote.
func (s *survey) mismatch() hold {
	return hold{reason: ReasonDegraded, about: s.voteless, words: sentence("Nothing to do, but etcd's voters do not match the machines.")}.
		onlyIf(s.hasMemberList && (len(s.plan.Members) != len(s.owned) || len(s.voteless) > 0))
}

// obstacle is what to deal with first, in a control plane that time will not free.
func (s *survey) obstacle() hold {
	mayGo := func(m *machine.Snapshot) bool { return s.quorum.MayRemove(m.Name).Allowed }
	// Broken machines are to blame if they keep an old one alive, or could go but have no repair mark.
	keepOldAlive := slices.ContainsFunc(s.next.heldBy(ReasonBrokenMachine), func(d *due) bool { return d.machine.Outdated && !isRepair(d) && mayGo(d.machine) })
	broken := filters.Select(s.broken, func(m *machine.Snapshot) bool { return keepOldAlive || mayGo(m) })

	add, lack := s.quorum.MayAdd(), s.room.lack()
	switch {
	case len(s.owned) == 1 && s.replicas == 0:
		return holdOver(ReasonLastMachine, s.owned)
	case len(s.owned) == 0:
		return hold{reason: ReasonEtcdMembership, words: sentence("Blocked because etcd has members, but the pool has no machine.")}
	case len(s.voteless) > 0: // a count of votes would mislead
		return holdOver(ReasonEtcdMembership, s.voteless)
	case add.Reason == health.ReasonNothingServing:
		return holdOver(ReasonNothingServing, s.owned)
	case add.Reason == health.ReasonQuorumLost:
		return hold{reason: ReasonQuorumLost, about: s.unsound, words: add}
	case len(broken) > 0:
		return holdOver(ReasonBrokenMachine, broken)
	case add.Allowed && !s.hasRoom() && (s.isBelowTarget() || len(s.due.heldBy(lack.reason)) > 0):
		return lack
	}
	ruling := add
	for _, d := range slices.Concat(agendaOf(health.KindRepair, s.unsound), s.due) {
		if r := s.ruling(d); r.Reason == health.ReasonQuorumUnprovable {
			return hold{reason: ReasonQuorumUnprovable, about: s.unsound, words: r}
		} else if r.Reason == health.ReasonQuorumAtRisk && !s.isBelowTarget() {
			ruling = r // no new machine is wanted
		}
	}
	if ruling.Allowed {
		return gravest(holdOver(ReasonBrokenMachine, s.broken), hold{reason: ReasonBrokenMachine, about: s.unsound})
	}
	return hold{reason: ReasonEtcdMembership, about: s.unsound, words: ruling}
}
