package anycapi

import (
	"errors"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
)

// Snapshots describes each Machine of a list, in any form that [Decode] takes. Their owner wants
// the given Kubernetes version, which may be blank. The zero Conditions means [KubeadmConditions].
//
//   - A Machine has joined if it has a node reference.
//   - It is outdated if its UpToDate condition is False, for any reason but Updating. If that
//     condition is neither True nor False, it is outdated if its version differs from the owner's.
//   - It is updating if its Updating condition is True, it has the update-in-progress annotation,
//     or the hook UpdateMachine is pending. UpdatedAt is when that condition last changed.
//   - It is unobservable if it has joined, and a condition is Unknown with the reason ConnectionDown.
//   - It awaits repair if HealthCheckSucceeded and OwnerRemediated are both False.
//     Otherwise it is under repair if an external remediation of it is pending.
//   - Up to Cluster API 1.10, a worker with a failureReason has failed its health check.
//   - The annotations delete-machine and remediate-machine are requests. The annotations paused
//     and skip-remediation make it exempt. Their values do not matter.
//   - A worker's Available condition is its readiness. That covers readiness gates and minReadySeconds.
//     A worker is a Machine with no control-plane label and no API server condition.
//   - A pod that is still starting is unknown, although its condition says False.
//   - Since is when the first of its failing conditions began to fail. If none fails, it is when
//     the last became True. Waiting for minReadySeconds is not ready, but has no Since.
//
// If nothing keeps the UpToDate condition current, set Outdated yourself.
// The fields that only health checks read are left to the methods of [Objects].
//
// It is an error if Decode returns one, or an object is not a Machine.
func (c Conditions) Snapshots(machines any, version string) ([]*machine.Snapshot, error) {
	decoded, err := Decode(machines)
	if err != nil {
		return nil, err
	}
	snapshots := make([]*machine.Snapshot, len(decoded))
	for i, m := range decoded {
		if m.Kind != kindMachine {
			return nil, m.fail(errors.New("kind: want a Machine"))
		}
		snapshots[i] = c.snapshot(m, version)
	}
	return snapshots, nil
}

func (c Conditions) snapshot(m *Object, version string) *machine.Snapshot {
	s := &machine.Snapshot{
		Name: m.Name, NodeName: m.NodeName, FailureDomain: m.FailureDomain, Version: m.Version,
		Created: m.Created, DeletingSince: m.Deleted, Labels: m.Labels, Annotations: m.Annotations,
	}
	c.Complete(s, version, m.lookUp)
	return s
}

// Complete is [Conditions.Snapshots] for one typed Machine, without the cost of [Decode].
//
// First copy these into a new snapshot: Name, NodeName, FailureDomain, Version, Created,
// DeletingSince, Labels and Annotations. Complete sets the rest. It calls condition for
// each type that it needs. That returns zero values if the Machine lacks the condition.
func (c *Conditions) Complete(s *machine.Snapshot, version string, condition func(conditionType string) (status, reason string, since time.Time)) {
	s.Joined, s.Deleting = s.NodeName != "", !s.DeletingSince.IsZero()
	if len(s.Annotations) > 0 { // these lookups are slow, even in an empty map
		s.DeleteRequested, s.RepairRequested = has(s.Annotations, annotationDelete), has(s.Annotations, annotationRemediate)
		s.RepairExempt, s.Updating = isExempt(s.Annotations), isMarkedUpdating(s.Annotations)
	}

	feeds := c.orKubeadm()
	var r reading
	s.APIServer, s.Etcd = r.status(condition, feeds.APIServer), r.status(condition, feeds.Etcd)
	s.Components, s.Node = r.status(condition, feeds.Components), r.status(condition, feeds.Node)
	isWorker := s.APIServer == machine.Unreported && !has(s.Labels, labelControlPlane)
	if isWorker {
		s.Readiness = r.status(condition, []string{"Available"})
	}
	s.Since, s.Unobservable = r.since(), s.Joined && r.connectionDown
	s.HealthCheck = r.status(condition, feeds.HealthCheck)
	if isWorker && says(condition, conditionFailure, "True") {
		s.HealthCheck = machine.Unhealthy
	}
	if s.Node == machine.Unknown || s.Node == machine.Unhealthy && says(condition, conditionNodeReady, "False") {
		s.APIServer, s.Etcd = doubtAgent(s.APIServer, feeds.APIServer), doubtAgent(s.Etcd, feeds.Etcd)
	}

	// Until the condition has caught up with the annotations, its time is that of an earlier update.
	updating, _, since := condition("Updating")
	if s.Updating = s.Updating || updating == "True"; updating == "True" || s.Joined && !s.Updating {
		s.UpdatedAt = since
	}
	switch upToDate, reason, _ := condition(conditionUpToDate); upToDate {
	case "True":
	case "False":
		// Updating is also written, for good, when the kubelet's version has a vendor's suffix.
		s.Outdated = reason != "Updating"
	default:
		s.Outdated = differs(s.Version, version)
	}
	if s.HealthCheck != machine.Healthy {
		s.AwaitingRepair, s.Repairing = repairOf(condition)
	}
}

func says(condition conditionFunc, conditionType, want string) bool {
	status, _, _ := condition(conditionType)
	return status == want
}

// doubtAgent is for a node that is down, on which AgentHealthy may be stale.
func doubtAgent(status machine.Status, feeds []string) machine.Status {
	if status == machine.Healthy && slices.Contains(feeds, conditionAgent) {
		return machine.Unknown
	}
	return status
}

func repairOf(condition conditionFunc) (isAwaited, isUnderWay bool) {
	// Without a failed health check, the remediation conditions are leftovers.
	if !says(condition, conditionHealthCheck, "False") {
		return false, false
	}
	// An external remediator gives up by asking the owner. Its own condition is never cleared.
	if says(condition, "OwnerRemediated", "False") {
		return true, false
	}
	external, reason, _ := condition("ExternallyRemediated")
	return false, external == "False" && reason == "WaitingForRemediation"
}

func isExempt(annotations map[string]string) bool {
	return has(annotations, annotationPaused) || has(annotations, annotationSkipRemediation)
}

func isMarkedUpdating(annotations map[string]string) bool {
	hooks, hasHooks := annotations[annotationPendingHooks]
	return has(annotations, annotationUpdating) || hasHooks && isListed("UpdateMachine", hooks)
}

func differs(version, wanted string) bool { return version != "" && wanted != "" && version != wanted }

// requireCreated names the field as the user's object does. A plan would name the snapshot's.
func requireCreated(machines []*Object) error {
	for _, m := range machines {
		if !m.hasJoined() && m.Created.IsZero() {
			return m.fail(errors.New("metadata.creationTimestamp: not set, but a Machine with no node needs it"))
		}
	}
	return nil
}
