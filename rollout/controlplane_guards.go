package rollout

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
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
	case s.need(m) != "":
		return s.need(m)
	case serving && len(s.Owned) < s.Replicas:
		return ReasonNeeded
	case awaitsRepair, grade != machine.Sound && s.isSpare(m):
		return ""
	case m.Outdated && m.Joined && len(s.broken) > 0:
		return ReasonBrokenMachine
	case !m.Joined && s.isYoung(m):
		return ReasonJoining
	case grade != machine.Sound && s.now.Before(s.graceEnds(m)):
		return ReasonGrace
	}
	return ""
}

// isSpare reports whether the control plane is whole without m. Were none of the others
// sound, a blip on the only machine that really works would be enough to lose it.
func (s *survey) isSpare(m *machine.Snapshot) bool {
	return s.besides(m, s.serves) >= s.Replicas && s.besides(m, s.isSound) > 0
}

// need returns why the control plane cannot do without m, or "" if it can.
func (s *survey) need(m *machine.Snapshot) Reason {
	if !s.carriesWeight(m) {
		return ""
	}
	switch others := s.besides(m, s.carriesWeight); {
	case others >= s.Replicas:
		return ""
	case slices.ContainsFunc(s.warming, func(o *machine.Snapshot) bool { return o != m }):
		return ReasonWarmingUp
	case others < s.Replicas-1, !s.quorum.MayAdd().Allowed:
		return ReasonNeeded
	case len(s.Owned) > s.Replicas:
		return ReasonNeeded // the step after this one would not be a create
	}
	if v := s.room.vacancy(s.Owned); v.free == 0 && !v.reused[m.FailureDomain] {
		return s.room.lack().Reason
	}
	return ""
}

// besides counts the machines, other than m, that match and can be relied on. It stops at
// the most that any guard asks for.
func (s *survey) besides(m *machine.Snapshot, match filters.Func) (n int) {
	for _, o := range s.Owned {
		if o != m && match(o) && !state.Restarting(o) && !s.isWarming(o) {
			if n++; n > s.Replicas {
				break
			}
		}
	}
	return n
}

// graceEnds is zero for a failure whose start is not known.
func (s *survey) graceEnds(m *machine.Snapshot) time.Time {
	if m.Since.IsZero() {
		return time.Time{}
	}
	return m.Since.Add(s.Grace)
}
