package anycapi

import (
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A reading turns conditions into statuses, and gathers what they say besides.
type reading struct {
	firstFailure            time.Time
	lastSuccess             int64 // in Unix time: Kubernetes keeps whole seconds
	failing, connectionDown bool
}

func (r *reading) status(m *Object, conditionTypes []string) machine.Status {
	if len(conditionTypes) == 0 {
		return machine.Unreported
	}
	worst := machine.Healthy
	for _, conditionType := range conditionTypes {
		if c := m.condition(conditionType); c.Status != "True" {
			worst = machine.Worst(worst, r.notTrue(c))
		} else {
			r.lastSuccess = max(r.lastSuccess, c.Since.Unix())
		}
	}
	return worst
}

func (r *reading) notTrue(c *condition) machine.Status {
	status, reason, since := machine.ParseStatus(c.Status), c.Reason, c.Since
	if status == machine.Unhealthy && (reason == "Provisioning" || reason == "PodProvisioning") {
		status = machine.Unknown
	}
	if reason == "WaitingForMinReadySeconds" {
		since = time.Time{} // it works, so no timeout may run
	}
	if status.Failing() {
		r.failing, r.firstFailure = true, clock.Earliest(r.firstFailure, since)
	}
	r.connectionDown = r.connectionDown || status == machine.Unknown && reason == "ConnectionDown"
	return status
}

func (r *reading) since() time.Time {
	if r.failing || r.lastSuccess == 0 {
		return r.firstFailure
	}
	return time.Unix(r.lastSuccess, 0).UTC()
}
