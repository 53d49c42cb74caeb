package anycapi

import (
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A worker is Available once it has been Ready for minReadySeconds. Ready sums up other conditions.
// Neither says what failed, or since when. So this file looks at the parts.

type readinessGate struct {
	ConditionType string `json:"conditionType"`
	Polarity      string `json:"polarity"`
}

// readiness returns a worker's status by its Available condition.
func (r *reading) readiness() machine.Status {
	m := r.m
	available := m.condition(conditionAvailable)
	status := machine.ParseStatus(available.Status)
	if !status.Failing() {
		return r.status(conditionAvailable)
	}
	if m.isWarmingUp() {
		r.firstFailure = clock.Earliest(r.firstFailure, m.availableAt(m.minReadySeconds))
		return status
	}

	ready, parts := m.condition(conditionReady), m.readyParts()
	switch {
	case parts.fails:
	case parts.isUnread, m.failedToRead(ready), m.failedToRead(available):
		r.isBlind = true
	case m.failsOnRequest():
		return machine.Healthy
	}
	// A summary may have failed earlier for another cause. Available even stays False between two blips.
	r.firstFailure = clock.Earliest(r.firstFailure, clock.Latest(available.since(), ready.since(), parts.since))
	return status
}

// readyParts is what the conditions behind Ready say.
type readyParts struct {
	fails, isUnread bool
	since           time.Time // of the first that fails
}

func (o *Object) readyParts() (parts readyParts) {
	add := func(c *condition, good string) {
		if o.failedToRead(c) {
			parts.isUnread = true
		} else if c.Status != good {
			parts.fails, parts.since = true, clock.Earliest(parts.since, c.since())
		}
	}
	for _, conditionType := range []string{"BootstrapConfigReady", conditionInfrastructure, conditionNode, conditionHealthCheck} {
		if c := o.condition(conditionType); c != &noCondition && (conditionType != conditionHealthCheck || !o.failsOnRequest()) {
			add(c, "True")
		}
	}
	for _, gate := range o.readinessGates {
		if gate.Polarity == "Negative" {
			add(o.condition(gate.ConditionType), "False")
		} else {
			add(o.condition(gate.ConditionType), "True")
		}
	}
	return parts
}

// failsOnRequest reports whether the health check fails only because someone asked for a repair.
func (o *Object) failsOnRequest() bool {
	c := o.condition(conditionHealthCheck)
	return c.Status == "False" && (c.Reason == "HasRemediateAnnotation" || c.Reason == "HasRemediateMachineAnnotation")
}

func (o *Object) isWarmingUp() bool {
	return o.condition(conditionAvailable).Reason == "WaitingForMinReadySeconds"
}

// availableAt returns when a warm-up ends, if that is known. The Machine works, so no timeout may run before then.
func (o *Object) availableAt(minReadySeconds int32) time.Time {
	if minReadySeconds <= 0 {
		return time.Time{}
	}
	start := clock.Latest(o.condition(conditionReady).since(), o.condition(conditionAvailable).since())
	return clock.After(start, time.Duration(minReadySeconds)*time.Second)
}
