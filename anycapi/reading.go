package anycapi

import (
	"cmp"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A reading turns a Machine's conditions into statuses, and gathers what they say besides.
type reading struct {
	m *Object

	firstFailure time.Time
	probeFailure time.Time // since when the etcd member is unknown
	lastSuccess  int64     // in Unix time: Kubernetes keeps whole seconds

	isBlind    bool // some status rests on a read that failed
	isDraining bool // some condition is False only because the Machine is deleting
}

func (r *reading) status(conditionTypes ...string) machine.Status {
	if len(conditionTypes) == 0 {
		return machine.Unreported
	}
	worst := machine.Healthy
	for _, conditionType := range conditionTypes {
		c := r.m.condition(conditionType)
		if c == &noCondition && conditionType == conditionNodeReady {
			c = r.m.readyCondition()
		}
		if c.Status == "True" {
			r.lastSuccess = max(r.lastSuccess, c.since().Unix())
		} else {
			worst = machine.Worst(worst, r.notTrue(c))
		}
	}
	return worst
}

func (r *reading) notTrue(c *condition) machine.Status {
	if c.Type == conditionHealthCheck && r.m.failsOnRequest() {
		return machine.Unreported
	}
	status := machine.ParseStatus(c.Status)
	r.isBlind = r.isBlind || r.m.failedToRead(c)
	if status == machine.Unknown && c.Type == conditionEtcdMember {
		r.probeFailure = c.since()
	} else if status.Failing() {
		r.firstFailure = clock.Earliest(r.firstFailure, c.since())
	}
	switch {
	case r.m.onlyDrains(c):
		r.isDraining = true
		return machine.Healthy
	case status == machine.Unhealthy && (c.Reason == "Provisioning" || c.Reason == "PodProvisioning"):
		return machine.Unknown
	}
	return status
}

// failedToRead reports whether c is Unknown because its controller could not look.
// No connection is to be expected before a Machine joins. NodeInspectionFailed is the word of 1.8.
func (o *Object) failedToRead(c *condition) bool {
	return c.Status == "Unknown" && (c.Reason == "InternalError" || o.hasJoined() && (c.Reason == "ConnectionDown" || c.Reason == "NodeInspectionFailed"))
}

// since returns [machine.Snapshot.Since] for the statuses of s.
//
// Say a member's probe has failed for a day, and the node for five seconds. The machine has then failed for five seconds.
func (r *reading) since(s *machine.Snapshot) time.Time {
	if s.APIServer.Failing() || s.Etcd.Failing() || s.Components.Failing() || s.Node.Failing() || s.Readiness.Failing() {
		return cmp.Or(r.firstFailure, r.probeFailure, r.m.readyCondition().failingSince(), r.m.condition(conditionReady).failingSince())
	}
	if r.lastSuccess == 0 {
		return time.Time{}
	}
	return time.Unix(r.lastSuccess, 0).UTC()
}

func (c *condition) failingSince() time.Time {
	if c.Status == "True" {
		return time.Time{}
	}
	return c.since()
}
