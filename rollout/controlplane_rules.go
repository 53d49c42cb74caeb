package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// This file follows the numbered rules of [ControlPlane.Next].

func (s *survey) step() Step {
	step, halted := s.halt() // rule 1
	if !halted {
		step = s.move()
	}
	step.Setbacks = s.room.setbacks.after(step, s.domainMayBeToBlame, s.now)
	step.detail.size, step.detail.replicas = len(s.Owned), s.Replicas
	step.detail.controlPlane, step.detail.topology, step.detail.needsVote = true, s.Topology, len(s.voteless) > 0
	return step
}

// halt returns the step of a control plane in which nothing at all may move.
func (s *survey) halt() (_ Step, halted bool) {
	if s.Paused || s.Deleting {
		return suspended(s.Paused), true
	}
	if unowned := about(Blocked, ReasonUnownedMachine, s.Unowned); len(unowned.Subjects) > 0 {
		return unowned, true
	}
	if deleting := s.where(filters.Deleting); len(deleting) > 0 {
		return waitForDeletion(deleting, s.DeletionTimeout, s.now), true
	}
	if unseen := s.where(filters.Unobservable); len(unseen) > 0 {
		return about(Blocked, ReasonUnobservable, unseen), true
	}
	if s.Topology == machine.ExternalEtcd {
		return Step{}, false
	}
	if s.EtcdAlarm != "" {
		return Step{Action: Blocked, Reason: ReasonEtcdAlarm, detail: detail{cause: s.EtcdAlarm}}, true
	}
	// Before a first machine has come up, there is no etcd to ask.
	if s.RequireMembers && !s.hasMemberList && len(s.Owned) > 0 && !s.neverServed {
		return Step{Action: Blocked, Reason: ReasonNoMemberList}, true
	}
	return Step{}, false
}

func (s *survey) move() Step {
	if len(s.Owned) == 0 && s.Replicas > 0 && !s.hasMemberList { // rule 2
		if !s.hasRoom() {
			return s.room.lack()
		}
		return s.create()
	}
	if due := s.removable(s.awaiting); len(due) > 0 { // rule 3
		return s.delete(s.Policy.ForRepair(), due)
	}
	if len(s.restarting) > 0 { // rule 4
		return s.withDeadlines(waitForRestart(s.restarting))
	}
	if len(s.Owned) < s.target && s.mayCreate() { // rule 5
		return s.create()
	}
	if due := s.removable(s.candidates()); len(due) > 0 { // rules 5 and 6
		return s.delete(s.Policy, due)
	}
	return s.withDeadlines(s.standstill()) // rule 7
}

// candidates returns the machines that rule 5 or 6 would delete, were there no guards.
func (s *survey) candidates() []*machine.Snapshot {
	switch {
	case len(s.Owned) < s.target:
		return filters.Select(s.outdated, s.isUnsound)
	case len(s.Owned) > s.Replicas || len(s.outdated) > 0:
		return s.eligible()
	}
	return nil
}

// eligible is [selection.Eligible], with this package's wider sense of outdated.
func (s *survey) eligible() []*machine.Snapshot {
	return s.where(func(m *machine.Snapshot) bool { return len(s.outdated) == 0 || s.isOutdated(m) || m.DeleteRequested })
}

// domainMayBeToBlame is false while a voter in another domain is down. Etcd then refuses a new member, wherever it is.
func (s *survey) domainMayBeToBlame(m *machine.Snapshot) bool {
	return !slices.ContainsFunc(s.Owned, func(o *machine.Snapshot) bool {
		return o.Joined && o.Etcd.Failing() && o.FailureDomain != m.FailureDomain && s.quorum.IsVoter(o.Name)
	})
}

func (s *survey) hasRoom() bool { return s.room.vacancy(s.Owned).free > 0 }

func (s *survey) mayCreate() bool {
	if len(s.joining) > 0 || !s.hasRoom() || !s.quorum.MayAdd().Allowed {
		return false
	}
	if len(s.Owned) < s.Replicas {
		return true
	}
	mayBeReplaced := filters.Count(s.outdated, s.isRationed) < len(s.outdated)
	return mayBeReplaced && len(s.broken) == 0 && filters.Count(s.unsound, s.isOutdated) == len(s.unsound)
}

func (s *survey) create() Step {
	step := Step{Action: Create, Reason: ReasonScaleUp}
	if len(s.Owned) == 0 {
		step.Reason = ReasonFirstMachine
	} else if len(s.Owned) >= s.Replicas {
		step = about(Create, ReasonReplacement, s.outdated)
	}
	step.Domains, _ = s.room.place(s.Owned, s.isOutdated, 1) // the survey has checked what could fail
	return step
}

func (s *survey) delete(policy selection.Policy, candidates []*machine.Snapshot) Step {
	m := policy.Victim(selection.Pool{Owned: s.Owned, Candidates: candidates, Domains: s.Domains})
	step := Step{Action: Delete, Reason: ReasonScaleDown, Machines: []*machine.Snapshot{m}, Successor: s.quorum.Successor(m.Name)}
	switch s.kindOf(m) {
	case health.KindRepair:
		step.Reason, step.Repair, step.Attempt = ReasonRepair, true, s.attemptOn(m)
	case health.KindRollout:
		step.Reason = ReasonOutdated
	}
	return step
}
