package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// standstill is the control plane's rule 7: it says why no machine can be created or deleted.
func (s *survey) standstill() Step {
	held := s.where(s.isHeld)
	atLimit := filters.Select(held, func(m *machine.Snapshot) bool { return s.retries[m.Name].Reason == health.ReasonRetryLimit })

	var step Step
	switch {
	case len(s.joining) > 0, len(s.young) > 0 && len(held) == 0:
		step = waitToJoin(s.young, s.JoinTimeout)
	case len(held) > len(atLimit):
		step = about(Wait, ReasonRetryPeriod, held)
	case len(atLimit) > 0:
		step = about(Blocked, ReasonRetryLimit, atLimit)
	case len(s.Owned) != s.Replicas || len(s.outdated) > 0 || slices.ContainsFunc(s.Owned, awaitsRepair):
		step = s.blocked()
	default:
		step = atRest(s.unsound)
	}

	for _, m := range held {
		step.RecheckAt = clock.Earliest(step.RecheckAt, s.retries[m.Name].RecheckAt)
	}
	for _, m := range s.young {
		step.RecheckAt = clock.Earliest(step.RecheckAt, m.Created.Add(s.JoinTimeout))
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
		return about(Blocked, ReasonNothingServing, s.Owned)
	case add.Reason == health.ReasonQuorumLost:
		return blockedBy(add, ReasonQuorumLost, s.unsound)
	}

	// These would be gone by now, had anyone asked.
	broken := filters.Select(s.unsound, func(m *machine.Snapshot) bool {
		return !m.Outdated && !awaitsRepair(m) && s.quorum.MayRemove(m.Name).Allowed
	})
	if len(broken) > 0 {
		return about(Blocked, ReasonBrokenMachine, broken)
	}

	ruling := add
	for _, m := range slices.Concat(s.unsound, s.where(awaitsRepair), s.eligible()) {
		if r := s.quorum.MayRemove(m.Name); r.Reason == health.ReasonQuorumUnprovable {
			return blockedBy(r, ReasonQuorumUnprovable, s.unsound)
		} else if r.Reason == health.ReasonQuorumAtRisk && len(s.Owned) >= s.target {
			ruling = r // it is a removal that is wanted
		}
	}
	if ruling.Allowed {
		return about(Blocked, ReasonBrokenMachine, s.unsound)
	}
	return blockedBy(ruling, ReasonEtcdMembership, s.unsound)
}

func blockedBy(ruling health.Ruling, reason Reason, subjects []*machine.Snapshot) Step {
	step := about(Blocked, reason, subjects)
	step.detail.ruling = ruling
	return step
}
