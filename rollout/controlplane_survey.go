package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

const defaultGrace = 5 * time.Minute

// A survey is a control plane, with defaults filled in, and the terms that its rules use.
type survey struct {
	ControlPlane
	now time.Time

	quorum  health.Quorum
	retries map[*machine.Snapshot]health.Retry // for each machine that awaits repair
	room    room

	deferred        []health.Deferral
	budgetsChangeAt time.Time

	outdated, unsound    []*machine.Snapshot
	awaiting, restarting []*machine.Snapshot
	voteless             []*machine.Snapshot // serving, but no voter in the member list
	young, joining       []*machine.Snapshot // of the unsound and the voteless
	broken               []*machine.Snapshot // up to date, with no repair coming
	warming              []*machine.Snapshot // sound, but not for MinReady yet

	lowestGrade   machine.Grade
	target        int
	hasMemberList bool
	neverServed   bool // the caller says so, and nothing says otherwise
}

func (c ControlPlane) survey(now time.Time) (*survey, error) {
	quorum, err := health.ControlPlane{Owned: c.Owned, Topology: c.Topology, Members: c.Members, JoinTimeout: c.JoinTimeout}.Quorum(now)
	room, roomErr := newRoom(failuredomain.Layout{Domains: c.Domains, Seed: c.Seed, Capacity: c.Capacity, Avoid: c.Avoid}, c.Setbacks, c.CannotCreate, now)
	if err := cmp.Or(validateReplicas(c.Replicas), err, roomErr,
		clock.NotNegative("Grace", c.Grace), clock.NotNegative("MinReady", c.MinReady), clock.NotNegative("DeletionTimeout", c.DeletionTimeout)); err != nil {
		return nil, err
	}
	s := &survey{ControlPlane: c.withDefaults(), now: now, quorum: quorum, room: room, lowestGrade: machine.Sound, target: c.Replicas}
	s.hasMemberList = len(c.Members) > 0 && c.Topology != machine.ExternalEtcd
	s.neverServed = c.NeverInitialized && !s.hasMemberList && !slices.ContainsFunc(s.Owned, filters.Joined)
	s.awaiting, s.restarting = s.where(state.AwaitsRepair), s.where(state.Restarting)
	s.outdated, s.unsound, s.warming = s.where(s.isOutdated), s.where(s.isUnsound), s.where(s.isWarming)
	s.voteless = s.where(func(m *machine.Snapshot) bool { return s.serves(m) && s.isVoteless(m) })
	s.young = s.where(func(m *machine.Snapshot) bool { return s.isYoung(m) && (s.isUnsound(m) || s.isVoteless(m)) })
	s.joining = filters.Select(s.young, filters.Not(state.AwaitsRepair))
	for _, m := range s.unsound {
		s.lowestGrade = min(s.lowestGrade, m.Grade(c.Topology))
	}
	if len(s.outdated) > 0 && (!c.DeleteFirst || c.Replicas == 1) {
		s.target++
	}

	if err := cmp.Or(s.surveyRetries(), s.askBudgets()); err != nil {
		return nil, err
	}
	s.broken = s.where(s.isBroken)
	return s, nil
}

func (c ControlPlane) withDefaults() ControlPlane {
	c.Owned = roster.Sorted(c.Owned)
	c.JoinTimeout, c.Grace = cmp.Or(c.JoinTimeout, health.DefaultJoinTimeout), cmp.Or(c.Grace, defaultGrace)
	if c.Policy.IsZero() {
		c.Policy = selection.ControlPlane()
	}
	for _, member := range c.Members {
		c.EtcdAlarm = max(c.EtcdAlarm, member.Alarm) // of several, the same one in any order
	}
	return c
}

func (s *survey) where(f filters.Func) []*machine.Snapshot { return filters.Select(s.Owned, f) }

func (s *survey) isOutdated(m *machine.Snapshot) bool {
	return m.Outdated || s.Replicas == 1 && state.AwaitsRepair(m)
}

func (s *survey) serves(m *machine.Snapshot) bool    { return m.Grade(s.Topology) >= machine.Serving }
func (s *survey) isSound(m *machine.Snapshot) bool   { return m.Grade(s.Topology) == machine.Sound }
func (s *survey) isUnsound(m *machine.Snapshot) bool { return !s.isSound(m) }

// carriesWeight reports whether m is a live voter or, with external etcd, serving.
func (s *survey) carriesWeight(m *machine.Snapshot) bool {
	if s.Topology == machine.ExternalEtcd {
		return s.serves(m)
	}
	return m.Etcd == machine.Healthy && !s.isVoteless(m)
}

func (s *survey) isYoung(m *machine.Snapshot) bool {
	return filters.YoungerThan(s.JoinTimeout, s.now)(m)
}

func (s *survey) isWarming(m *machine.Snapshot) bool {
	return warmUp(s.MinReady).isUnfinished(m, s.now) && s.isSound(m)
}

func (s *survey) isBroken(m *machine.Snapshot) bool {
	failing := s.isUnsound(m) || m.HealthCheck == machine.Unhealthy && !m.RepairExempt
	return failing && !s.isOutdated(m) && (!state.AwaitsRepair(m) || s.isRationed(m))
}

func (s *survey) isVoteless(m *machine.Snapshot) bool {
	return s.hasMemberList && !s.quorum.IsVoter(m.Name)
}

// membersMatch reports whether each machine has a voter, and there is no other member.
func (s *survey) membersMatch() bool {
	return !s.hasMemberList || len(s.Members) == len(s.Owned) && !slices.ContainsFunc(s.Owned, s.isVoteless)
}
