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

const defaultMinReady = 5 * time.Minute

// A controlPlanePlanner is a survey, with the facts that only a control plane has.
type controlPlanePlanner struct {
	survey
	plan    ControlPlane
	quorum  health.Quorum
	retries map[*machine.Snapshot]health.Retry

	old            []*machine.Snapshot // in need of a replacement first
	unsound        []*machine.Snapshot
	voteless       []*machine.Snapshot // serving, but no voter in the member list
	young, joining []*machine.Snapshot // of the unsound and the voteless
	warming        []*machine.Snapshot // sound, but not for MinReady yet

	detours       Setbacks // those that have run out, and are still on record
	halt          hold     // see findHalt
	surge         int      // the target size, less Replicas
	hasMemberList bool
	neverServed   bool // the caller says so, and nothing says otherwise
}

func (c ControlPlane) survey(now time.Time) (planner, error) {
	c.Grace, c.Rebalance = cmp.Or(c.Grace, state.Grace), c.Rebalance && !c.Fixed
	p := &controlPlanePlanner{plan: c, survey: survey{
		now: now, owned: roster.Sorted(c.Owned), replicas: c.Replicas, policy: c.Policy, pause: pauseOf(c.Paused, c.Deleting),
		inPlace: c.InPlace, fixed: c.Fixed, specChanged: c.SpecChanged, observedSince: c.ObservedSince,
		timeouts: timeouts{minReady: max(0, cmp.Or(c.MinReady, defaultMinReady)), join: c.JoinTimeout, deletion: c.DeletionTimeout, update: c.UpdateTimeout},
		room:     room{layout: failuredomain.Layout{Domains: c.Domains, Seed: c.Seed, Capacity: c.Capacity, Avoid: c.Avoid}, record: c.Setbacks, cannotCreate: c.CannotCreate},
	}}
	if err := cmp.Or(p.prepare(selection.ControlPlane(), c.Check), clock.NotNegative("Grace", c.Grace)); err != nil {
		return nil, err
	}
	var err error
	if p.quorum, err = p.quorumOf(p.owned); err != nil {
		return nil, err
	}
	p.hasMemberList = len(c.Members) > 0 && p.isStacked()
	p.neverServed = c.NeverInitialized && !p.hasMemberList && !slices.ContainsFunc(p.owned, filters.Joined)
	if c.Rebalance {
		p.rebalance(1, nil)
	} else {
		p.undoDetour()
	}
	if p.boot = p.join; !slices.ContainsFunc(p.owned, p.needsRollout) {
		p.minReady = 0 // the warm-up is for a rollout
	}
	p.old, p.unsound, p.warming = p.where(p.needsReplacementFirst), p.where(p.isUnsound), p.where(p.isWarming)
	p.voteless = p.where(filters.And(p.serves, p.isVoteless))
	p.young = p.where(filters.And(p.isYoung, p.isUnfinished))
	p.joining = filters.Select(p.young, p.isJoining)
	if len(p.old) > 0 && !p.fixed && p.needsSurge() {
		p.surge = 1
	}
	p.findExtras(filters.And())
	p.halt = p.findHalt()
	return p, cmp.Or(p.surveyRetries(), p.openBook(c.Budgets, nil))
}

func (p *controlPlanePlanner) quorumOf(machines []*machine.Snapshot) (health.Quorum, error) {
	return health.ControlPlane{Owned: machines, Topology: p.plan.Topology, Members: p.plan.Members, JoinTimeout: p.join}.Quorum(p.now)
}

// needsSurge reports whether the rollout needs a machine beyond Replicas. Even under DeleteFirst,
// a move creates first, the only machine cannot be deleted, and neither of two voters can restart.
func (p *controlPlanePlanner) needsSurge() bool {
	updates := slices.ContainsFunc(p.old, func(m *machine.Snapshot) bool {
		return p.isUpdatable(m) || p.suitsUpdate(m) && !p.isPast(p.graceEnds(m)) // a silent host may yet answer
	})
	return !p.plan.DeleteFirst || len(p.misplaced) > 0 || p.replicas == 1 && !updates || p.replicas == 2 && updates && p.isStacked()
}

func (p *controlPlanePlanner) isBelowTarget() bool { return len(p.owned)-p.surge < p.replicas }
func (p *controlPlanePlanner) isStacked() bool     { return p.plan.Topology != machine.ExternalEtcd }
func (p *controlPlanePlanner) hasRoom() bool       { return p.room.vacancy(p.owned).free > 0 }

func (p *controlPlanePlanner) needsReplacementFirst(m *machine.Snapshot) bool {
	return p.needsRollout(m) || p.replicas == 1 && p.awaitsRepair(m)
}

func (p *controlPlanePlanner) grade(m *machine.Snapshot) machine.Grade {
	return state.Grade(m, p.plan.Topology, p.quorum.IsVoter(m.Name), p.quorum.IsLive(m.Name))
}
func (p *controlPlanePlanner) serves(m *machine.Snapshot) bool    { return p.grade(m) >= machine.Serving }
func (p *controlPlanePlanner) isSound(m *machine.Snapshot) bool   { return p.grade(m) == machine.Sound }
func (p *controlPlanePlanner) isUnsound(m *machine.Snapshot) bool { return !p.isSound(m) }
func (p *controlPlanePlanner) isWarming(m *machine.Snapshot) bool {
	return p.isSound(m) && p.isUnproven(m)
}
func (p *controlPlanePlanner) isVoteless(m *machine.Snapshot) bool {
	return p.hasMemberList && !p.quorum.IsVoter(m.Name)
}

// isUnfinished reports whether m is short of what a new machine must become. An outdated one need only serve and vote.
func (p *controlPlanePlanner) isUnfinished(m *machine.Snapshot) bool {
	return p.isVoteless(m) || !p.serves(m) || p.isUnsound(m) && !p.needsRollout(m)
}

// isWorking reports whether m is a live voter or, with external etcd, serving.
func (p *controlPlanePlanner) isWorking(m *machine.Snapshot) bool {
	if !p.isStacked() {
		return p.serves(m)
	}
	return p.quorum.IsLive(m.Name)
}

// isVoterDown reports whether m has joined etcd, and its member is known not to be live.
func (p *controlPlanePlanner) isVoterDown(m *machine.Snapshot) bool {
	return m.Joined && m.Etcd != machine.Unreported && !m.Unobservable && p.quorum.IsVoter(m.Name) && !p.quorum.IsLive(m.Name)
}

func (p *controlPlanePlanner) isInGrace(m *machine.Snapshot) bool {
	return p.isUnsound(m) && p.now.Before(p.graceEnds(m))
}

func (p *controlPlanePlanner) graceEnds(m *machine.Snapshot) time.Time {
	return p.survey.graceEnds(m, p.plan.Grace)
}

// isDeadVoter reports whether m has joined etcd, and its member has been down for longer than the grace.
func (p *controlPlanePlanner) isDeadVoter(m *machine.Snapshot) bool {
	return p.isVoterDown(m) && m.Etcd.Failing() && !state.Restarting(m) && p.isPast(p.graceEnds(m))
}

// reliableBesides counts the machines, other than m, that match and can be relied on. It stops at
// the most that any gate asks for.
func (p *controlPlanePlanner) reliableBesides(m *machine.Snapshot, match filters.Func) (n int) {
	for _, o := range p.owned {
		if o != m && match(o) && !state.Restarting(o) && !p.isWarming(o) {
			if n++; n > p.replicas {
				break
			}
		}
	}
	return n
}

// isSpare reports whether m is not sound, and the control plane is whole without it. Were none of the
// others sound, a blip on the only machine that really works would be enough to lose it.
func (p *controlPlanePlanner) isSpare(m *machine.Snapshot) bool {
	return p.isUnsound(m) && p.reliableBesides(m, p.serves) >= p.replicas && p.reliableBesides(m, p.isSound) > 0
}
