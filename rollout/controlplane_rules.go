package rollout

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/books"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// This file follows the numbered rules of [ControlPlane.Next].

// decide need not know of onlyRepairs: a repair is the first thing that a control plane does anyway.
func (s *survey) decide(bool) (decision, error) {
	s.writeAgenda()
	step := s.move()
	// A sound machine that no guard keeps still waits for its replacement.
	s.due.pass(func(d *due) hold { return hold{reason: ReasonNeeded}.onlyIf(!slices.Contains(s.next, d)) })
	step.detail.size, step.detail.replicas = len(s.owned), s.replicas
	step.detail.controlPlane, step.detail.topology = true, s.plan.Topology
	// A restore destroys data, so it is advised only if members are known to have failed.
	step.detail.majorityFailed = s.areHalfOfEtcd(s.where(filters.Etcd(machine.Unhealthy)))
	return decision{&s.pool, step, func() agenda { return s.due }, s.etcdRefusedItsMember}, nil
}

func (s *survey) move() Step {
	if halt := s.halt(); halt.reason != "" { // rule 1
		s.due.pass(halt.onAll())
		return halt.step(halt.until)
	}
	if len(s.owned) == 0 && s.replicas > 0 && !s.hasMemberList { // rule 2
		if !s.hasRoom() {
			return s.room.lack().step(time.Time{})
		}
		return s.create()
	}
	s.passGates()
	free := s.next.free()
	switch repairs := free.where(isRepair); {
	case len(repairs) > 0: // rule 3
		return s.disrupt(s.policy.ForRepair(), repairs)
	case s.restarts().reason != "": // rule 4
	case s.isBelowTarget() && s.mayCreate(): // rule 5
		return s.create()
	case len(free) > 0: // rules 5 and 6
		return s.disrupt(s.policy, free)
	}
	return s.standstill() // rule 7
}

// halt holds a control plane in which nothing at all may move.
func (s *survey) halt() hold {
	alarm := s.plan.EtcdAlarm
	for _, member := range s.plan.Members {
		alarm = max(alarm, member.Alarm) // of several, the same one in any order
	}
	// Before a first machine has come up, there is no etcd to ask.
	lacksList := s.plan.RequireMembers && !s.hasMemberList && len(s.owned) > 0 && !s.neverServed
	return gravest(
		s.suspension(),
		holdOver(ReasonUnownedMachine, roster.Sorted(s.plan.Unowned)),
		s.deletions(),
		holdOver(ReasonUnobservable, s.where(filters.Unobservable)),
		hold{reason: ReasonEtcdAlarm, cause: phrase.Name(alarm)}.onlyIf(alarm != "" && s.isStacked()),
		hold{reason: ReasonNoMemberList}.onlyIf(lacksList && s.isStacked()),
	)
}

// etcdRefusedItsMember reports whether a voter in another domain is down. Etcd then takes no new member, wherever it is.
func (s *survey) etcdRefusedItsMember(m *machine.Snapshot) bool {
	return slices.ContainsFunc(s.owned, func(o *machine.Snapshot) bool {
		return o.Joined && o.Etcd.Failing() && o.FailureDomain != m.FailureDomain && s.quorum.IsVoter(o.Name)
	})
}

func (s *survey) mayCreate() bool {
	maySurge := s.mayBeReplaced && len(s.broken) == 0 && !slices.ContainsFunc(s.unsound, filters.Not(s.needsReplacementFirst))
	return len(s.joining) == 0 && s.hasRoom() && s.quorum.MayAdd().Allowed && (len(s.owned) < s.replicas || maySurge)
}

func (s *survey) holes() int {
	if s.halt().reason != "" || len(s.owned) >= s.replicas || !s.mayCreate() {
		return 0
	}
	return 1
}

func (s *survey) create() Step {
	updated, leaving := split(s.outdated, s.isUpdate)
	if len(leaving) == 0 && len(s.owned) >= s.replicas {
		leaving = s.lastInLine(updated, 1) // the new machine takes its place in the end
	}
	domains, _ := s.room.place(s.owned, among(leaving), 1) // the survey has checked what could fail
	switch {
	case len(s.owned) == 0:
		return Step{Action: Create, Reason: ReasonFirstMachine, Domains: domains}
	case len(s.owned) < s.replicas:
		return creation(domains, nil)
	}
	return creation(domains, leaving)
}

func (s *survey) disrupt(policy selection.Policy, free agenda) Step {
	m := policy.Victim(s.choosing(free.machines()))
	step := deletion(ReasonScaleDown, m)
	switch kind := free[slices.Index(free.machines(), m)].kind; {
	case kind == health.KindRepair:
		step = deletion(ReasonRepair, m)
		step.Attempt = s.attemptOn(m)
	case kind == health.KindRollout:
		step = s.rolloutOf(m)
	case m.Outdated && s.books.Refusal(books.Claim{Machine: m, Kind: health.KindRollout}) == nil:
		step.Reason = ReasonOutdated // a scale-down advances the rollout too, if that may go on
	}
	step.Successor = s.quorum.Successor(m.Name)
	return step
}
