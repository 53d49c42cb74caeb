package rollout

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

func (s *survey) removable(machines []*machine.Snapshot) []*machine.Snapshot {
	return filters.Select(machines, func(m *machine.Snapshot) bool { return s.guard(m) == "" })
}

// guard returns why m must stay, or "" if it may go. See the guards of [ControlPlane.Next].
func (s *survey) guard(m *machine.Snapshot) Reason {
	grade, awaitsRepair := m.Grade(s.Topology), state.AwaitsRepair(m)
	serving := grade >= machine.Serving
	switch {
	case s.isRationed(m):
		return s.ration(m)
	case s.neverServed && (awaitsRepair || m.Outdated && len(s.Owned) == 1 && len(s.young) == 0):
		return ""
	case len(s.joining) > 1 || len(s.joining) == 1 && s.joining[0] != m:
		return ReasonJoining
	case serving && s.lowestGrade < grade:
		return ReasonBrokenMachine
	case serving && len(s.voteless) > 0 && !s.isVoteless(m):
		return ReasonEtcdMembership // or each replacement would cost etcd a voter
	case !s.quorum.MayRemove(m.Name).Allowed:
		return ReasonQuorum
	case serving && len(s.Owned) < s.Replicas, s.isNeeded(m):
		return ReasonNeeded
	case awaitsRepair, grade != machine.Sound && s.isSpare(m):
		return ""
	case m.Outdated && m.Joined && len(s.broken) > 0:
		return ReasonBrokenMachine
	case !m.Joined && slices.Contains(s.young, m):
		return ReasonJoining
	case grade != machine.Sound && s.now.Before(s.graceEnds(m)):
		return ReasonGrace
	}
	return ""
}

// isSpare reports whether the control plane is whole without m. Were none of the others
// sound, a blip on the only machine that really works would be enough to lose it.
func (s *survey) isSpare(m *machine.Snapshot) bool {
	return s.othersThat(s.serves, m) >= s.Replicas && s.othersThat(filters.Sound(s.Topology), m) > 0
}

func (s *survey) isNeeded(m *machine.Snapshot) bool {
	if !s.carriesWeight(m) {
		return false
	}
	others := s.othersThat(s.carriesWeight, m)
	// With more than Replicas machines, the step after this one would not be a create.
	replaceable := len(s.Owned) <= s.Replicas && s.quorum.MayAdd().Allowed
	return others < s.Replicas-1 || others == s.Replicas-1 && !replaceable
}

// carriesWeight reports whether m is a live voter or, with external etcd, serving.
func (s *survey) carriesWeight(m *machine.Snapshot) bool {
	if s.Topology == machine.ExternalEtcd {
		return s.serves(m)
	}
	return m.Etcd == machine.Healthy && s.quorum.IsVoter(m.Name)
}

func (s *survey) serves(m *machine.Snapshot) bool { return m.Grade(s.Topology) >= machine.Serving }

// othersThat counts the machines, other than m, that match and are not restarting.
func (s *survey) othersThat(match filters.Func, m *machine.Snapshot) int {
	return filters.Count(s.Owned, func(o *machine.Snapshot) bool { return o != m && !state.Restarting(o) && match(o) })
}

// graceEnds is zero for a failure whose start is not known.
func (s *survey) graceEnds(m *machine.Snapshot) time.Time {
	if m.Since.IsZero() {
		return time.Time{}
	}
	return m.Since.Add(s.Grace)
}

// isRationed reports whether a limit on how often machines go keeps m for now.
func (s *survey) isRationed(m *machine.Snapshot) bool { return s.ration(m) != "" }

func (s *survey) ration(m *machine.Snapshot) Reason {
	switch s.retries[m].Reason {
	case health.ReasonRetryLimit:
		return ReasonRetryLimit
	case health.ReasonRetryPeriod:
		return ReasonRetryPeriod
	}
	return ""
}
