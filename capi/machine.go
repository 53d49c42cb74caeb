package capi

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/machine"
)

// Snapshot describes a Machine whose owner wants the given Kubernetes version,
// which may be blank. It returns nil for nil. Labels and annotations are borrowed.
//
//   - It has joined if it has a node reference.
//   - It is outdated if its UpToDate condition is False, unless the reason is
//     Updating, which is an update in place. If that condition is neither True nor
//     False, it is outdated if its version differs from the owner's. The owner's
//     controller writes that condition: if yours does not, set Outdated yourself.
//   - It awaits repair if HealthCheckSucceeded and OwnerRemediated are both False,
//     and is being repaired if an external remediation of it is pending.
//   - The delete-machine and remediate-machine annotations are requests, and paused
//     and skip-remediation make it exempt, whatever their values.
//   - A condition that is False because a pod is still provisioning counts as unknown.
//   - A condition that is absent is read from the deprecated v1beta1 ones.
//
// The fields that only health checks read are left to [Objects.MachineHealthCheck].
func (c Conditions) Snapshot(m *clusterv1.Machine, version string) *machine.Snapshot {
	if m == nil {
		return nil
	}
	f, s := c.feeds(), new(machine.Snapshot)
	f.fill(s, m, version)
	return s
}

// Snapshots is [Conditions.Snapshot] for each of a list's items.
func (c Conditions) Snapshots(machines []clusterv1.Machine, version string) []*machine.Snapshot {
	f := c.feeds()
	block, snapshots := make([]machine.Snapshot, len(machines)), make([]*machine.Snapshot, len(machines))
	for i := range machines {
		snapshots[i] = &block[i]
		f.fill(snapshots[i], &machines[i], version)
	}
	return snapshots
}

func (f *feeds) fill(s *machine.Snapshot, m *clusterv1.Machine, version string) {
	s.Name, s.NodeName, s.FailureDomain, s.Version = m.Name, m.Status.NodeRef.Name, m.Spec.FailureDomain, m.Spec.Version
	s.Created, s.Labels, s.Annotations = m.CreationTimestamp.Time, m.Labels, m.Annotations
	s.Joined, s.Deleting = s.NodeName != "", !m.DeletionTimestamp.IsZero()

	s.DeleteRequested = has(m.Annotations, clusterv1.DeleteMachineAnnotation)
	s.RepairRequested = has(m.Annotations, clusterv1.RemediateMachineAnnotation)
	s.RepairExempt = has(m.Annotations, clusterv1.PausedAnnotation) || has(m.Annotations, clusterv1.MachineSkipRemediationAnnotation)

	r, knownTrue := machineConditions(m), trueTypes(m.Status.Conditions)
	s.APIServer, s.Etcd = f.apiServer.status(&r, knownTrue), f.etcd.status(&r, knownTrue)
	s.Components, s.Node = f.components.status(&r, knownTrue), f.node.status(&r, knownTrue)
	s.HealthCheck = f.healthCheck.status(&r, knownTrue)

	switch status, reason, _ := r.get(clusterv1.MachineUpToDateCondition); status {
	case metav1.ConditionTrue:
	case metav1.ConditionFalse:
		s.Outdated = reason != clusterv1.MachineUpToDateUpdatingReason
	default:
		s.Outdated = version != "" && s.Version != "" && s.Version != version
	}
	_, s.Updating = r.trueSince(clusterv1.MachineUpdatingCondition)
	s.Updating = s.Updating || has(m.Annotations, clusterv1.UpdateInProgressAnnotation)

	timed := slices.Concat(f.apiServer.types, f.etcd.types, f.components.types, f.node.types)
	if !isControlPlane(m) {
		status, _, _ := r.get(clusterv1.MachineAvailableCondition)
		s.Readiness, timed = machine.ParseStatus(status), append(timed, clusterv1.MachineAvailableCondition)
	}
	var failing time.Time
	for _, conditionType := range timed {
		switch status, reason, since := r.get(conditionType); {
		case status == metav1.ConditionTrue && since.After(s.Since):
			s.Since = since
		case status != metav1.ConditionTrue && status != "":
			s.Unobservable = s.Unobservable || s.Joined && status == metav1.ConditionUnknown && reason == clusterv1.MachineNodeConnectionDownReason
			if failing.IsZero() || since.Before(failing) {
				failing = since
			}
		}
	}
	s.Since = cmp.Or(failing, s.Since)

	// Without a failed health check, the remediation conditions are leftovers.
	if knownTrue&healthCheckType == 0 && r.isFalse(clusterv1.MachineHealthCheckSucceededCondition) {
		status, reason, _ := r.get(clusterv1.MachineExternallyRemediatedCondition)
		s.Repairing = status == metav1.ConditionFalse && reason == clusterv1.MachineExternallyRemediatedWaitingForRemediationReason
		s.AwaitingRepair = r.isFalse(clusterv1.MachineOwnerRemediatedCondition)
	}
}

func has(entries map[string]string, key string) bool {
	_, ok := entries[key]
	return ok
}

// Lookup returns the items of machines that the snapshots of a decision stand
// for, in the snapshots' order. It is an error if no item has a snapshot's name,
// or several do, as they may in a list that spans namespaces.
func Lookup(machines []clusterv1.Machine, snapshots ...*machine.Snapshot) ([]*clusterv1.Machine, error) {
	byName := map[string][]*clusterv1.Machine{}
	for i := range machines {
		byName[machines[i].Name] = append(byName[machines[i].Name], &machines[i])
	}
	var found []*clusterv1.Machine
	for _, s := range snapshots {
		if s == nil {
			continue
		}
		if n := len(byName[s.Name]); n != 1 {
			return nil, fmt.Errorf("capi: %d Machines are named %q", n, s.Name)
		}
		found = append(found, byName[s.Name][0])
	}
	return found, nil
}
