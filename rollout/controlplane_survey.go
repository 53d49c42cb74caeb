package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/books"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

const defaultGrace = 5 * time.Minute

// A survey is a control plane, with defaults filled in, and the terms that its rules use.
type survey struct {
	pool
	plan   ControlPlane
	quorum health.Quorum

	outdated       []*machine.Snapshot // or otherwise in need of a replacement first
	unsound        []*machine.Snapshot
	voteless       []*machine.Snapshot // serving, but no voter in the member list
	young, joining []*machine.Snapshot // of the unsound and the voteless
	warming        []*machine.Snapshot // sound, but not for MinReady yet
	broken         []*machine.Snapshot // up to date, with no repair coming

	due, next agenda // all, and what the rules would take now
	retries   map[*machine.Snapshot]health.Retry

	surge         int  // the target size, less Replicas
	mayBeReplaced bool // no budget or retry limit holds every outdated machine
	hasMemberList bool
	neverServed   bool // the caller says so, and nothing says otherwise
}

func (c ControlPlane) survey(now time.Time) (planner, error) {
	c.Grace = cmp.Or(c.Grace, defaultGrace)
	s := &survey{plan: c, pool: pool{
		now: now, owned: roster.Sorted(c.Owned), replicas: c.Replicas, policy: c.Policy, paused: c.Paused, ownerDeleting: c.Deleting,
		minReady: c.MinReady, joinTimeout: c.JoinTimeout, deletionTimeout: c.DeletionTimeout, updateTimeout: c.UpdateTimeout, inPlace: c.InPlace,
		room: room{failuredomain.Layout{Domains: c.Domains, Seed: c.Seed, Capacity: c.Capacity, Avoid: c.Avoid}, c.Setbacks, c.CannotCreate},
	}}
	if err := cmp.Or(s.prepare(selection.ControlPlane(), c.Check), clock.NotNegative("Grace", c.Grace)); err != nil {
		return nil, err
	}
	if c.Rebalance {
		s.rebalance(s.surgeFor(nil), nil)
	}
	var err error
	if s.quorum, err = (health.ControlPlane{Owned: s.owned, Topology: c.Topology, Members: c.Members, JoinTimeout: c.JoinTimeout}).Quorum(now); err != nil {
		return nil, err
	}
	s.hasMemberList = len(c.Members) > 0 && s.isStacked()
	s.neverServed = c.NeverInitialized && !s.hasMemberList && !slices.ContainsFunc(s.owned, filters.Joined)
	s.outdated, s.unsound, s.warming = s.where(s.needsReplacementFirst), s.where(s.isUnsound), s.where(s.isWarming)
	s.voteless = s.where(filters.And(s.serves, s.isVoteless))
	s.young = s.where(filters.And(s.isYoung, s.isUnfinished))
	s.joining = filters.Select(s.young, s.isJoining)
	if len(s.outdated) > 0 {
		s.surge = s.surgeFor(s.outdated)
	}
	s.books, err = books.Open(health.Ledger{Machines: s.owned, Budgets: c.Budgets, JoinTimeout: s.joinTimeout}, s.forBooks(), now)
	return s, cmp.Or(s.surveyRetries(), err)
}

// surgeFor returns how many machines beyond Replicas a rollout needs. Even under DeleteFirst,
// the only machine cannot be deleted, and neither of two voters can restart.
func (s *survey) surgeFor(outdated []*machine.Snapshot) int {
	updates := slices.ContainsFunc(outdated, s.isUpdatable)
	if !s.plan.DeleteFirst || s.replicas == 1 && !updates || s.replicas == 2 && updates && s.isStacked() {
		return 1
	}
	return 0
}

// writeAgenda lists what is due, and decides the kind of each.
func (s *survey) writeAgenda() {
	s.due, s.next = nil, nil
	isCandidate := s.candidates()
	shrinking := s.excess(len(s.owned), len(s.owned)-len(s.outdated), s.surge) > 0
	s.chooseExtra(agendaOf(health.KindRollout, s.outdated))
	add := func(m *machine.Snapshot, kind health.Kind) {
		d := &due{machine: m, kind: kind}
		if s.due = append(s.due, d); isRepair(d) || isCandidate(m) {
			s.next = append(s.next, d)
		}
	}
	for _, m := range s.where(filters.Or(state.AwaitsRepair, isCandidate, s.needsReplacementFirst)) {
		switch {
		case state.AwaitsRepair(m):
			if add(m, health.KindRepair); s.isUpdate(m) && !shrinking {
				add(m, health.KindRollout)
			}
		case shrinking, !m.Outdated && len(s.owned) > s.replicas:
			add(m, health.KindScaleDown)
		default:
			add(m, health.KindRollout)
		}
	}
}

// candidates matches the machines that rule 5 or 6 would delete, were there no guards.
func (s *survey) candidates() filters.Func {
	switch {
	case s.isBelowTarget():
		return filters.And(s.needsReplacementFirst, s.isUnsound)
	case len(s.outdated) > 0:
		return filters.Or(s.needsReplacementFirst, filters.DeleteRequested)
	case len(s.owned) <= s.replicas:
		return func(*machine.Snapshot) bool { return false }
	}
	// A machine that is sound, or on its way there, does not go in the place of one that awaits repair.
	isSurplus := len(s.owned)-len(s.where(state.AwaitsRepair)) > s.replicas
	return func(m *machine.Snapshot) bool {
		return isSurplus || m.DeleteRequested || s.isUnfinished(m) && !s.isJoining(m)
	}
}

func (s *survey) isBelowTarget() bool { return len(s.owned)-s.surge < s.replicas }
func (s *survey) isStacked() bool     { return s.plan.Topology != machine.ExternalEtcd }
func (s *survey) hasRoom() bool       { return s.room.vacancy(s.owned).free > 0 }

func (s *survey) needsReplacementFirst(m *machine.Snapshot) bool {
	return m.Outdated || s.replicas == 1 && state.AwaitsRepair(m)
}

func (s *survey) grade(m *machine.Snapshot) machine.Grade { return m.Grade(s.plan.Topology) }
func (s *survey) serves(m *machine.Snapshot) bool         { return s.grade(m) >= machine.Serving }
func (s *survey) isSound(m *machine.Snapshot) bool        { return s.grade(m) == machine.Sound }
func (s *survey) isUnsound(m *machine.Snapshot) bool      { return !s.isSound(m) }
func (s *survey) isWarming(m *machine.Snapshot) bool      { return s.isSound(m) && s.isUnproven(m) }
func (s *survey) isVoteless(m *machine.Snapshot) bool {
	return s.hasMemberList && !s.quorum.IsVoter(m.Name)
}

// isUnfinished reports whether m is short of what a new machine must become. An outdated one need only serve and vote.
func (s *survey) isUnfinished(m *machine.Snapshot) bool {
	return s.isVoteless(m) || !s.serves(m) || s.isUnsound(m) && !m.Outdated
}

// carriesWeight reports whether m is a live voter or, with external etcd, serving.
func (s *survey) carriesWeight(m *machine.Snapshot) bool {
	if !s.isStacked() {
		return s.serves(m)
	}
	return m.Etcd == machine.Healthy && !s.isVoteless(m)
}
