package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A survey is a control plane, with defaults filled in, and the terms that its rules use.
type survey struct {
	ControlPlane

	quorum  health.Quorum
	retries map[string]health.Retry // for each machine that awaits repair
	voters  map[string]bool         // by node name; nil without a member list

	outdated, unsound []*machine.Snapshot
	voteless          []*machine.Snapshot // serving, but no voter in the member list
	young, joining    []*machine.Snapshot // of the unsound and the voteless
	lowestGrade       machine.Grade
	target            int
	stillborn         bool // never initialized, and no machine has joined
}

func (c ControlPlane) survey(now time.Time) (*survey, error) {
	quorum, err := health.ControlPlane{Owned: c.Owned, Topology: c.Topology, Members: c.Members, JoinTimeout: c.JoinTimeout}.Quorum(now)
	if err := cmp.Or(validateReplicas(c.Replicas), err); err != nil {
		return nil, err
	}
	s := &survey{ControlPlane: c, quorum: quorum, lowestGrade: machine.Sound, target: c.Replicas}
	s.Owned, s.JoinTimeout = roster.Sorted(c.Owned), cmp.Or(c.JoinTimeout, health.DefaultJoinTimeout)
	if c.Policy.IsZero() {
		s.Policy = selection.ControlPlane()
	}
	if len(c.Members) > 0 && c.Topology != machine.ExternalEtcd {
		s.voters = map[string]bool{}
		for _, member := range c.Members {
			s.voters[member.NodeName] = !member.Learner
		}
	}

	s.outdated, s.unsound = s.where(s.isOutdated), s.where(s.isUnsound)
	s.voteless = s.where(filters.And(filters.Serving(c.Topology), s.isVoteless))
	s.young = s.where(filters.And(filters.Or(s.isUnsound, s.isVoteless), filters.YoungerThan(s.JoinTimeout, now)))
	s.joining = filters.Select(s.young, filters.Not(awaitsRepair))
	for _, m := range s.unsound {
		s.lowestGrade = min(s.lowestGrade, m.Grade(c.Topology))
	}
	if len(s.outdated) > 0 && (!c.DeleteFirst || c.Replicas == 1) {
		s.target++
	}
	s.stillborn = c.NeverInitialized && !slices.ContainsFunc(s.Owned, filters.Joined)
	return s, s.surveyRetries(now)
}

func (s *survey) surveyRetries(now time.Time) error {
	// Bad limits are reported now, not on the day a machine first fails.
	if _, err := s.RetryLimits.MayRepair("", health.Attempt{}, now); err != nil {
		return err
	}
	s.retries = map[string]health.Retry{}
	for _, m := range s.where(awaitsRepair) {
		last := s.History[m.Name]
		if m.Outdated {
			last = health.Attempt{} // a new configuration starts a new series
		}
		retry, err := s.RetryLimits.MayRepair(m.Name, last, now)
		if err != nil {
			return err
		}
		s.retries[m.Name] = retry
	}
	return nil
}

func (s *survey) where(f filters.Func) []*machine.Snapshot { return filters.Select(s.Owned, f) }

func (s *survey) isOutdated(m *machine.Snapshot) bool {
	return m.Outdated || s.Replicas == 1 && awaitsRepair(m)
}

func (s *survey) isUnsound(m *machine.Snapshot) bool { return m.Grade(s.Topology) != machine.Sound }

func (s *survey) isVoteless(m *machine.Snapshot) bool {
	return s.voters != nil && !s.voters[m.NodeName]
}

// isHeld reports whether the retry limits hold m back.
func (s *survey) isHeld(m *machine.Snapshot) bool {
	return awaitsRepair(m) && !s.retries[m.Name].Allowed
}
