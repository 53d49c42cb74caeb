package anycapi

import (
	"errors"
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
//     or the hook UpdateMachine is pending. UpdatedAt is when that condition last changed,
//     unless it has been False since the Machine's first minute.
//   - It is unobservable if a status rests on a failed read. That is a condition that is Unknown
//     with the reason InternalError or, once it has joined, ConnectionDown.
//   - It awaits repair if HealthCheckSucceeded and OwnerRemediated are both False.
//     Otherwise it is under repair if an external remediation of it may be pending.
//   - Up to Cluster API 1.10, a worker with a failureReason has failed its health check.
//   - The annotations delete-machine and remediate-machine are requests. The annotations paused
//     and skip-remediation make it exempt. Their values do not matter.
//   - A requested repair fails neither its health check nor its readiness.
//   - A worker's Available condition is its readiness. That covers readiness gates and minReadySeconds.
//     A worker is a Machine with no control-plane label and no API server condition.
//   - A pod that is still starting is unknown, although its condition says False.
//   - A server whose conditions are False only because it is deleting is serving while its node is
//     ready. It is never sound.
//   - Since is when the first of its failing conditions began to fail. If none fails, it is when
//     the last became True. While it waits for minReadySeconds it is not ready, and Since is the end of that wait.
//
// Labels and Annotations may be the Machine's own maps, so do not change them.
// If nothing keeps the UpToDate condition current, set Outdated yourself.
// The fields that only health checks read are left to the methods of [Objects].
//
// It is an error if Decode returns one, or an object is not a Machine.
func (c Conditions) Snapshots(machines any, version string) ([]*machine.Snapshot, error) {
	snapshots := []*machine.Snapshot{}
	err := visit(machines, func(m *Object, _ bool) error {
		if m.Kind != kindMachine {
			return m.fail(errors.New("kind: want a Machine"))
		}
		snapshots = append(snapshots, c.snapshot(m, version))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return snapshots, nil
}

func (c Conditions) snapshot(m *Object, version string) *machine.Snapshot {
	s := &machine.Snapshot{
		Name: m.Name, NodeName: m.NodeName, FailureDomain: m.FailureDomain, Version: m.version, Labels: m.Labels, Annotations: m.Annotations,
		Created: m.created, Joined: m.hasJoined(), Deleting: !m.Deleted.IsZero(), DeletingSince: m.Deleted,
		DeleteRequested: has(m.Annotations, annotationDelete), RepairRequested: has(m.Annotations, annotationRemediate),
		RepairExempt: isExempt(m.Annotations), Updating: isMarkedUpdating(m.Annotations),
	}

	c.orKubeadm().readStatuses(s, m)

	// Until the condition has caught up with the annotations, its time is that of an earlier update.
	// From 1.12 on, a Machine that was never updated has it too.
	updating := m.condition("Updating")
	s.Updating = s.Updating || updating.Status == "True"
	if updating.Status == "True" || s.Joined && !s.Updating && updating.since().After(m.created.Add(time.Minute)) {
		s.UpdatedAt = updating.since()
	}
	switch upToDate := m.condition(conditionUpToDate); upToDate.Status {
	case "True":
	case "False":
		// Updating is also written, for good, when the kubelet's version has a vendor's suffix.
		s.Outdated = upToDate.Reason != "Updating"
	default:
		s.Outdated = differs(s.Version, version)
	}
	if s.HealthCheck != machine.Healthy {
		s.AwaitingRepair, s.Repairing = repairOf(m)
	}
	return s
}

func (c *Conditions) readStatuses(s *machine.Snapshot, m *Object) {
	r := reading{m: m}
	s.APIServer, s.Etcd = r.status(c.APIServer...), r.status(c.Etcd...)
	s.Components, s.Node = r.status(c.Components...), r.status(c.Node...)
	isWorker := s.APIServer == machine.Unreported && !has(s.Labels, labelControlPlane)
	if isWorker {
		s.Readiness = r.readiness()
	}
	if r.isDraining {
		s.Components = machine.Unknown
	}
	if s.Node != machine.Healthy {
		c.doubt(s, m)
	} else if !s.Joined {
		s.Node = machine.Unreported // Cluster API writes the conditions before the node reference
	}
	s.Since = r.since(s)

	s.HealthCheck = r.status(c.HealthCheck...)
	if isWorker && m.isTrue(conditionFailure) {
		s.HealthCheck = machine.Unhealthy
	}
	s.Unobservable = r.isBlind
}

func repairOf(m *Object) (isAwaited, isUnderWay bool) {
	// Without a failed health check, the remediation conditions are leftovers.
	if !m.isFalse(conditionHealthCheck) {
		return false, false
	}
	// An external remediator gives up by asking the owner. Its own condition is never cleared.
	if m.isFalse("OwnerRemediated") {
		return true, false
	}
	external := m.condition(conditionExternalRepair)
	return false, external.Status == "False" && external.Reason == "WaitingForRemediation"
}

// hasOldExternalRepair reports whether the Machine was handed to a remediator before its present failure.
// A second request leaves no trace, so a plan still takes it for restarting.
func (o *Object) hasOldExternalRepair() bool {
	return o.condition(conditionExternalRepair).since().Before(o.condition(conditionHealthCheck).since())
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
		if !m.hasJoined() && m.created.IsZero() {
			return m.fail(errors.New("metadata.creationTimestamp: not set, but a Machine with no node needs it"))
		}
	}
	return nil
}
