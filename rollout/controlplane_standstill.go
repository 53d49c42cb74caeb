package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// standstill is rule 7 of [ControlPlane.Next]: it says why no machine can be created or deleted.
func (s *survey) standstill() Step {
	rationed, inGrace := s.where(s.isRationed), s.keptBy(ReasonGrace, s.candidates())
	switch {
	case len(s.joining) > 0, len(s.young) > 0 && len(rationed) == 0:
		return about(Wait, ReasonJoining, s.young)
	case len(inGrace) > 0:
		return about(Wait, ReasonGrace, inGrace)
	case len(s.keptBy(ReasonRetryPeriod, rationed)) > 0:
		return about(Wait, ReasonRetryPeriod, s.keptBy(ReasonRetryPeriod, rationed))
	case len(rationed) > 0:
		return about(Blocked, ReasonRetryLimit, rationed)
	case len(s.Owned) != s.Replicas || len(s.outdated) > 0 || len(s.awaiting) > 0:
		return s.blocked()
	case len(s.unsound) == 0 && !s.membersMatch():
		step := about(None, ReasonDegraded, s.voteless)
		step.detail.membersDiffer = true
		return step
	}
	return atRest(s.unsound)
}

func (s *survey) keptBy(guard Reason, machines []*machine.Snapshot) []*machine.Snapshot {
	return filters.Select(machines, func(m *machine.Snapshot) bool { return s.guard(m) == guard })
}

// withDeadlines adds the first time at which a guard would fall by itself.
func (s *survey) withDeadlines(step Step) Step {
	step.RecheckAt = clock.Earliest(step.RecheckAt, firstJoinDeadline(s.young, s.JoinTimeout))
	for _, retry := range s.retries {
		step.RecheckAt = clock.Earliest(step.RecheckAt, retry.RecheckAt)
	}
	for _, m := range s.keptBy(ReasonGrace, s.candidates()) {
		step.RecheckAt = clock.Earliest(step.RecheckAt, s.graceEnds(m))
	}
	return step
}

// blocked names the gravest obstacle, which is the one to deal with first.
func (s *survey) blocked() Step {
	if len(s.Owned) == 1 && s.Replicas == 0 {
		return about(Blocked, ReasonLastMachine, s.Owned)
	}
	add := s.quorum.MayAdd()
	switch {
	case len(s.Owned) == 0, len(s.voteless) > 0:
		// If the list and the machines disagree, a count of votes would mislead.
		return about(Blocked, ReasonEtcdMembership, s.voteless)
	case add.Reason == health.ReasonNothingServing:
		return s.blockedBy(add, ReasonNothingServing, s.Owned)
	case add.Reason == health.ReasonQuorumLost:
		return s.blockedBy(add, ReasonQuorumLost, s.unsound)
	}

	// Broken machines that keep an old one alive, or that could be removed safely but have no repair mark.
	keepsOldAlive := slices.ContainsFunc(s.keptBy(ReasonBrokenMachine, s.candidates()), func(m *machine.Snapshot) bool {
		return m.Outdated && !state.AwaitsRepair(m) && s.quorum.MayRemove(m.Name).Allowed
	})
	broken := filters.Select(s.broken, func(m *machine.Snapshot) bool { return keepsOldAlive || s.quorum.MayRemove(m.Name).Allowed })
	if len(broken) > 0 {
		return about(Blocked, ReasonBrokenMachine, broken)
	}

	ruling := add
	for _, m := range slices.Concat(s.unsound, s.awaiting, s.eligible()) {
		if r := s.quorum.MayRemove(m.Name); r.Reason == health.ReasonQuorumUnprovable {
			return s.blockedBy(r, ReasonQuorumUnprovable, s.unsound)
		} else if r.Reason == health.ReasonQuorumAtRisk && len(s.Owned) >= s.target {
			ruling = r // it is a removal that is wanted
		}
	}
	if ruling.Allowed {
		return about(Blocked, ReasonBrokenMachine, slices.Concat(s.unsound, s.broken))
	}
	return s.blockedBy(ruling, ReasonEtcdMembership, s.unsound)
}

func (s *survey) blockedBy(ruling health.Ruling, reason Reason, subjects []*machine.Snapshot) Step {
	step := about(Blocked, reason, subjects)
	step.detail.ruling = ruling
	// A restore destroys data, so it is advised only if members are known to have failed.
	failed := filters.Count(s.Owned, filters.And(filters.Joined, filters.Etcd(machine.Unhealthy)))
	step.detail.majorityFailed = s.Topology == machine.StackedEtcd && 2*failed >= max(len(s.Owned), len(s.Members))
	return step
}
