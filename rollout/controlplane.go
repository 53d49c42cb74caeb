package rollout

import (
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A ControlPlane describes a control plane and what is wanted of it.
type ControlPlane struct {
	_ [0]func()

	Owned    []*machine.Snapshot
	Replicas int
	Domains  []string // the declared failure domains, if any
	Seed     string   // breaks ties in placement; use the cluster's name

	// Policy orders deletions. The default is [selection.ControlPlane].
	Policy selection.Policy

	// DeleteFirst deletes an outdated machine before creating its replacement,
	// for sites with no spare host. It has no effect with one replica.
	DeleteFirst bool

	// These three are as in [health.ControlPlane].
	Topology    machine.Topology
	Members     []health.Member
	JoinTimeout time.Duration

	// RetryLimits apply to repairs. History holds, by the name of each machine that
	// replaced another, the [Step.Attempt] of that repair.
	RetryLimits health.RetryLimits
	History     map[string]health.Attempt

	// NeverInitialized says that the control plane has never served, so that a first
	// machine that fails to come up has nothing to lose.
	NeverInitialized bool

	// Unowned is control-plane machines of the same cluster that the owner does not
	// control. Any blocks every step, since it may hold a vote.
	Unowned []*machine.Snapshot

	// An owner that is paused or deleting takes no step.
	Paused, Deleting bool
}

// Next returns the next step, which concerns one machine.
//
// A machine is joining if it is not sound, does not await repair, and is younger
// than the join timeout. One that is exempt, or is being repaired in place, does
// not await repair. The target size is Replicas, plus one while any machine is
// outdated, unless DeleteFirst is set. With one replica, a machine that awaits
// repair counts as outdated.
//
// A machine is removable if [health.Quorum.MayRemove] allows it, no other machine
// is joining and, if it is serving, the pool is not below Replicas and no machine
// has a lower grade. Under NeverInitialized, while no machine has joined, one that
// is outdated or awaits repair is removable. Retry limits hold back the removal and
// the replacement of a machine that awaits repair, unless the caller marked it outdated.
//
// A member list adds two guards. A serving machine that is no voter is joining
// while it is young, and as long as there is one, no serving voter is removable.
// And a first machine is never created beside an etcd that has members.
//
// "First" skips machines that are not removable. The first rule that yields a step wins:
//
//  1. A machine is deleting: wait.
//  2. There is no machine, and Replicas is above zero: create.
//  3. Delete the first machine, in repair order, that awaits repair.
//  4. A machine is updating in place: wait.
//  5. Below the target size: create, if none is joining and [health.Quorum.MayAdd]
//     allows it; going above Replicas also needs every up-to-date machine to be
//     sound. Failing that, delete the first outdated machine that is not sound.
//  6. At or above the target size, with a surplus or an outdated machine: delete
//     the first [selection.Eligible] machine.
//  7. A machine that is not sound is younger than the join timeout, or a repair is
//     inside its retry period: wait. Otherwise blocked if work or a repair is
//     pending, else none.
//
// So a broken outdated machine holds a rollout up no longer than the join timeout,
// while quorum allows. A broken up-to-date machine keeps the sound old ones alive,
// as the new configuration may be the cause. Except under NeverInitialized, the last
// machine is never deleted.
//
// It is an error if Replicas is negative, or [health.ControlPlane.Quorum] or
// [health.RetryLimits.MayRepair] finds one.
func (c ControlPlane) Next(now time.Time) (Step, error) {
	s, err := c.survey(now)
	if err != nil {
		return Step{}, fmt.Errorf("rollout: %w", err)
	}
	step := s.next()
	step.detail.size, step.detail.replicas = len(s.Owned), c.Replicas
	step.detail.controlPlane, step.detail.topology, step.detail.needsVote = true, c.Topology, len(s.voteless) > 0
	return step, nil
}

func (s *survey) next() Step {
	if s.Paused || s.Deleting {
		return suspended(s.Paused)
	}
	if unowned := about(Blocked, ReasonUnownedMachine, s.Unowned); len(unowned.Subjects) > 0 {
		return unowned
	}
	if deleting := s.where(filters.Deleting); len(deleting) > 0 { // rule 1
		return about(Wait, ReasonDeleting, deleting)
	}
	if len(s.Owned) == 0 && s.Replicas > 0 && s.voters == nil { // rule 2
		return s.create()
	}
	if due := s.removable(s.where(awaitsRepair)); len(due) > 0 { // rule 3
		return s.delete(s.Policy.ForRepair(), due)
	}
	if updating := s.where(filters.Updating); len(updating) > 0 { // rule 4
		return about(Wait, ReasonUpdating, updating)
	}
	if len(s.Owned) < s.target { // rule 5
		if s.mayCreate() {
			return s.create()
		}
		if broken := s.removable(filters.Select(s.outdated, s.isUnsound)); len(broken) > 0 {
			return s.delete(s.Policy, broken)
		}
	} else if len(s.Owned) > s.Replicas || len(s.outdated) > 0 { // rule 6
		if eligible := s.removable(s.eligible()); len(eligible) > 0 {
			return s.delete(s.Policy, eligible)
		}
	}
	return s.standstill() // rule 7
}

func (s *survey) mayCreate() bool {
	if len(s.joining) > 0 || !s.quorum.MayAdd().Allowed {
		return false
	}
	if len(s.Owned) < s.Replicas {
		return true
	}
	heldBack := filters.Count(s.outdated, s.isHeld) == len(s.outdated)
	return !heldBack && filters.Count(s.unsound, s.isOutdated) == len(s.unsound)
}

func (s *survey) isRemovable(m *machine.Snapshot) bool {
	grade := m.Grade(s.Topology)
	switch {
	case s.isHeld(m):
		return false
	case s.stillborn && (m.Outdated || awaitsRepair(m)):
		return true
	case len(s.joining) > 1 || len(s.joining) == 1 && s.joining[0] != m:
		return false
	case grade >= machine.Serving && (len(s.Owned) < s.Replicas || s.lowestGrade < grade):
		return false
	case grade >= machine.Serving && len(s.voteless) > 0 && !s.isVoteless(m):
		return false // or each replacement would cost etcd a voter
	}
	return s.quorum.MayRemove(m.Name).Allowed
}

func (s *survey) removable(machines []*machine.Snapshot) []*machine.Snapshot {
	return filters.Select(machines, s.isRemovable)
}

// eligible is [selection.Eligible], with this package's wider sense of outdated.
func (s *survey) eligible() []*machine.Snapshot {
	return s.where(func(m *machine.Snapshot) bool { return len(s.outdated) == 0 || s.isOutdated(m) || m.DeleteRequested })
}

func (s *survey) create() Step {
	step := Step{Action: Create, Reason: ReasonScaleUp}
	if len(s.Owned) == 0 {
		step.Reason = ReasonFirstMachine
	} else if len(s.Owned) >= s.Replicas {
		step = about(Create, ReasonReplacement, s.outdated)
	}
	step.Domains = []string{layout(s.Owned, s.isOutdated, s.Domains, s.Seed).Place().Domain}
	return step
}

func (s *survey) delete(policy selection.Policy, candidates []*machine.Snapshot) Step {
	m := policy.Victim(selection.Pool{Owned: s.Owned, Candidates: candidates, Domains: s.Domains})
	step := Step{Action: Delete, Reason: ReasonScaleDown, Machines: []*machine.Snapshot{m}, Successor: s.quorum.Successor(m.Name)}
	if awaitsRepair(m) {
		step.Reason, step.Repair, step.Attempt = ReasonRepair, true, s.retries[m.Name].Attempt
	} else if m.Outdated {
		step.Reason = ReasonOutdated
	}
	return step
}
