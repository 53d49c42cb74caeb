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
	keptBy := map[Reason][]*machine.Snapshot{}
	for _, m := range slices.Concat(s.awaiting, s.candidates()) {
		guard := s.guard(m)
		keptBy[guard] = append(keptBy[guard], m)
	}
	outOfRetries := slices.Concat(keptBy[ReasonRetryPeriod], keptBy[ReasonRetryLimit])
	rolloutOrResize := len(s.Owned) != s.Replicas || slices.ContainsFunc(s.Owned, filters.Outdated)
	switch {
	case len(s.joining) > 0, len(s.young) > 0 && len(outOfRetries) == 0:
		return about(Wait, ReasonJoining, s.young)
	case len(keptBy[ReasonGrace]) > 0:
		return about(Wait, ReasonGrace, keptBy[ReasonGrace])
	case len(keptBy[ReasonWarmingUp]) > 0:
		return about(Wait, ReasonWarmingUp, s.warming)
	case len(keptBy[ReasonRetryPeriod]) > 0:
		return about(Wait, ReasonRetryPeriod, keptBy[ReasonRetryPeriod])
	case len(outOfRetries) > 0:
		return about(Blocked, ReasonRetryLimit, outOfRetries)
	case len(s.deferred) > 0 && !s.isDown():
		return deferredBy(s.deferred, !rolloutOrResize)
	case rolloutOrResize || len(s.awaiting) > 0:
		return s.blocked()
	case len(s.unsound) == 0 && !s.membersMatch():
		step := about(None, ReasonDegraded, s.voteless)
		step.detail.membersDiffer = true
		return step
	}
	return atRest(s.unsound)
}

// isDown reports whether the control plane has a worse problem than any budget.
func (s *survey) isDown() bool {
	reason := s.quorum.MayAdd().Reason
	return reason == health.ReasonNothingServing || reason == health.ReasonQuorumLost
}

func (s *survey) keptBy(guard Reason, machines []*machine.Snapshot) []*machine.Snapshot {
	return filters.Select(machines, func(m *machine.Snapshot) bool { return s.guard(m) == guard })
}

// withDeadlines adds the first time at which a guard would fall by itself.
func (s *survey) withDeadlines(step Step) Step {
	step.RecheckAt = clock.Earliest(s.budgetsChangeAt, firstJoinDeadline(s.young, s.JoinTimeout))
	for _, retry := range s.retries {
		step.RecheckAt = clock.Earliest(step.RecheckAt, retry.RecheckAt)
	}
	step.RecheckAt = clock.Earliest(step.RecheckAt, earliest(s.keptBy(ReasonGrace, s.candidates()), s.graceEnds))
	if len(s.warming) > 0 && len(s.due()) > 0 {
		step.RecheckAt = clock.Earliest(step.RecheckAt, earliest(s.warming, warmUp(s.MinReady).ends))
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

	if lack := s.room.lack(); add.Allowed && !s.hasRoom() && (len(s.Owned) < s.target || len(s.keptBy(lack.Reason, s.due())) > 0) {
		return lack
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
