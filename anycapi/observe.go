package anycapi

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file adds to a Machine's snapshot what the Cluster and the Nodes say.

func (o *Objects) snapshot(c Conditions, m *Object, version string) *machine.Snapshot {
	s := c.snapshot(m, version)
	s.Unobservable = s.Unobservable || s.Joined && o.state.isCutOff
	s.Provisioned, _ = m.trueSince(conditionInfrastructure)
	if s.Since.IsZero() && m.isWarmingUp() {
		s.Since = m.availableAt(o.minReadySecondsOf(m))
	}
	// Some conditions fail from a Machine's birth. That counts only from its join, which began its present phase.
	if s.Joined && !s.Deleting && !s.Since.IsZero() {
		s.Since = clock.Latest(s.Since, m.phaseSince)
	}
	return s
}

// minReadySecondsOf asks the owners, since a Machine that is served as v1beta1 lacks the field.
func (o *Objects) minReadySecondsOf(m *Object) (seconds int32) {
	if set := o.ownerOf(m, kindSet); set != nil {
		if seconds = set.pool.minReadySeconds(); seconds == 0 && o.deploymentOf(set) != nil {
			return o.deploymentOf(set).pool.minReadySeconds()
		}
	}
	return seconds
}

// forHealthCheck returns snapshots with all that a health check reads.
func (o *Objects) forHealthCheck(machines []*Object) []*machine.Snapshot {
	blind := len(o.nodes) == 0 && slices.ContainsFunc(machines, (*Object).hasJoined)
	snapshots := make([]*machine.Snapshot, len(machines))
	for i, m := range machines {
		s := o.snapshot(o.Conditions, m, "")
		o.addConditions(s, m)
		s.Unobservable = s.Unobservable || blind || o.excuses(s, machine.Unreported)
		s.Repairing = s.Repairing && !m.hasOldExternalRepair()
		snapshots[i] = s
	}
	return snapshots
}

// forPlan returns a snapshot that the plan's own Check can judge, in case the caller sets one.
func (o *Objects) forPlan(c Conditions, m *Object, version string) *machine.Snapshot {
	s := o.snapshot(c, m, version)
	s.Outdated = s.Outdated || o.isOutdated != nil && o.isOutdated(m)
	if len(o.nodes) > 0 {
		o.addConditions(s, m)
		s.NodeDeleted = s.NodeDeleted && s.Node.Failing() // or the list alone would make it unavailable
	}
	// The verdict of another health check stands.
	isUnjudged := !s.Unobservable && s.HealthCheck != machine.Unhealthy && !s.AwaitingRepair
	s.RepairExempt = s.RepairExempt || isUnjudged && o.excuses(s, machine.Healthy)
	return s
}

// excuses reports whether the cluster is in a state for which no machine is to blame.
// A condition that the Cluster lacks is taken to have the status given.
func (o *Objects) excuses(s *machine.Snapshot, missing machine.Status) bool {
	isDown := func(status machine.Status) bool { return cmp.Or(status, missing) != machine.Healthy }
	// While the connection is down, a Machine that has joined cannot be told from one that has not.
	if o.state.isCutOff && o.state.hasControlPlane {
		return true
	}
	return !s.RepairRequested && (isDown(o.state.infrastructure) || isDown(o.state.controlPlane) && !has(s.Labels, labelControlPlane))
}

func (o *Objects) addConditions(s *machine.Snapshot, m *Object) {
	s.Conditions = m.timedConditions()
	if node := o.nodes[m.NodeName]; node != nil {
		s.NodeConditions = node.timedConditions()
	} else {
		// The list of Nodes may lag behind the Machine.
		s.NodeDeleted = s.Joined && len(o.nodes) > 0 && !m.isTrue(conditionNode) && !m.isTrue(conditionNodeReady)
	}
}

// timedConditions leaves out the legacy ones, which no version's health check reads.
func (o *Object) timedConditions() (all []machine.Condition) {
	for i := range o.conditions {
		if c := &o.conditions[i]; o.condition(c.Type) == c {
			all = append(all, machine.Condition{Type: c.Type, Status: c.Status, Since: c.since()})
		}
	}
	return all
}

// specChanged returns a time by which the spec had changed, if that explains every Machine that was updated and is outdated again.
//
// Say m1's update ended at 10:00, and its UpToDate condition turned False at 10:20. The update worked, and a
// new spec came. Without this time, the plan would take m1 for fallen back, and be blocked until 11:00.
func specChanged(machines []*Object, owned []*machine.Snapshot) (latest time.Time) {
	updatedAt := map[string]time.Time{}
	for _, s := range owned {
		if s.Outdated && !s.Updating && !s.UpdatedAt.IsZero() {
			updatedAt[s.Name] = s.UpdatedAt
		}
	}
	for _, m := range where(machines, func(m *Object) bool { return !updatedAt[m.Name].IsZero() }) {
		since := m.condition(conditionUpToDate).failingSince()
		if !since.After(updatedAt[m.Name]) {
			return time.Time{}
		}
		latest = clock.Latest(latest, since)
	}
	return latest
}
