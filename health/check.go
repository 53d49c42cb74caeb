package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Check says what makes a machine unhealthy. Even under the zero Check, a
// machine is unhealthy if its node was deleted or it was asked to be repaired.
type Check struct {
	_ [0]func()

	// FailingFor is how long a joined machine's statuses may fail, counted from [machine.Snapshot.Since].
	// That is any status but HealthCheck that is unhealthy or unknown. An unknown etcd member does
	// not count while the API server and the node work. Zero switches it off.
	//
	// Say a node registers early, and then needs eight minutes for its drivers. A machine that has failed
	// since it was new also gets its whole StartupTimeout, or [DefaultJoinTimeout] if that is zero.
	//
	// Say a machine loses its status for a minute, and so seems not to have joined. If its
	// Since is after its creation, it gets this time too, even if its StartupTimeout is over.
	// With no FailingFor, it gets five minutes if its Since is after the StartupTimeout.
	FailingFor time.Duration

	NodeConditions    []Timeout // over [machine.Snapshot.NodeConditions]
	MachineConditions []Timeout // over [machine.Snapshot.Conditions]

	// StartupTimeout is how long a machine may take to join. It counts from the
	// latest of its creation, its provisioning, ClusterReady and ObservedSince.
	// Zero switches it off. A machine that does not join then stays suspect.
	StartupTimeout time.Duration

	// ClusterReady is when the cluster became able to accept nodes, if known.
	ClusterReady time.Time

	// ObservedSince is when the caller started, or its last outage ended. No timeout starts
	// before it. Say the connection was down for an hour, and came back a minute ago.
	// A node that has looked unreachable all that time still has four of its five minutes.
	ObservedSince time.Time
}

// A Timeout says how long a condition may have a bad status.
type Timeout struct {
	_ [0]func()

	Type   string // such as "Ready"
	Status string // "True", "False" or "Unknown"
	After  time.Duration
}

// Judge gives every machine a verdict, even one that is deleting or exempt.
//
// Say a node may be not Ready for five minutes, and has been so since 12:00. Its machine
// is suspect at 12:04, and unhealthy from 12:05. The first of these that applies is the verdict:
//
//  1. [Unobservable], if the snapshot says so;
//  2. [Unhealthy], if it was asked to be repaired, its node was deleted, or a
//     timeout has run out;
//  3. [Suspect], if it has not joined, or a timeout is running;
//  4. [Healthy] otherwise.
//
// No timeout starts before the machine was created.
// A failure or a condition whose start is not known never times out. Its machine stays suspect.
//
// It is an error if now is zero, a timeout is invalid, a name is empty or
// repeated, or a machine that has not joined has a healthy node or no creation time.
func (c Check) Judge(machines []*machine.Snapshot, now time.Time) (Report, error) {
	if err := c.validate(machines, now); err != nil {
		return Report{}, fmt.Errorf("health: %w", err)
	}
	report := Report{Verdicts: make([]Verdict, 0, len(machines))}
	for _, m := range roster.Sorted(machines) {
		v := c.judge(m, now)
		report.Verdicts = append(report.Verdicts, v)
		report.RecheckAt = clock.Earliest(report.RecheckAt, v.RecheckAt)
	}
	return report, nil
}

func (c Check) judge(m *machine.Snapshot, now time.Time) Verdict {
	if m.Unobservable {
		return Verdict{Machine: m, State: Unobservable, Reason: ReasonUnobservable}
	}
	v := Verdict{Machine: m, State: Healthy, Reason: ReasonHealthy}
	var expired, pending []Cause
	if m.RepairRequested {
		expired = append(expired, Cause{Reason: ReasonRepairRequested})
	}
	if m.NodeDeleted {
		expired = append(expired, Cause{Reason: ReasonNodeDeleted})
	}
	for _, cause := range c.timedCauses(m, now) {
		if cause.Deadline.IsZero() || now.Before(cause.Deadline) {
			pending, v.RecheckAt = append(pending, cause), clock.Earliest(v.RecheckAt, cause.Deadline)
		} else {
			expired = append(expired, cause)
		}
	}
	switch {
	case len(expired) > 0:
		v.State, v.Reason, v.Causes = Unhealthy, expired[0].Reason, expired
	case len(pending) > 0:
		v.State, v.Reason, v.Causes = Suspect, pending[0].Reason, pending
	}
	return v
}

func (c Check) timedCauses(m *machine.Snapshot, now time.Time) []Cause {
	var causes []Cause
	if !m.Joined {
		cause := Cause{Reason: ReasonNotJoined}
		if c.StartupTimeout > 0 {
			cause.Deadline = c.joinDeadline(m)
		}
		causes = append(causes, cause)
	}
	if c.FailingFor > 0 && m.Joined && state.Failing(m) {
		cause := Cause{Reason: ReasonFailing, Deadline: c.deadline(m, m.Since, c.FailingFor)}
		if toStart := cmp.Or(c.StartupTimeout, DefaultJoinTimeout); !m.Since.IsZero() && state.NotStarted(m, toStart, now) {
			cause.Deadline = clock.Latest(cause.Deadline, state.Started(m).Add(toStart))
		}
		causes = append(causes, cause)
	}
	causes = append(causes, c.bad(m, ReasonNodeCondition, m.NodeConditions, c.NodeConditions)...)
	return append(causes, c.bad(m, ReasonMachineCondition, m.Conditions, c.MachineConditions)...)
}

// joinDeadline allows for a machine that has joined, and has only just lost its status.
func (c Check) joinDeadline(m *machine.Snapshot) time.Time {
	deadline := clock.Latest(m.Created, m.Provisioned, c.ClusterReady, c.ObservedSince).Add(c.StartupTimeout)
	if m.Since.After(m.Created) && (c.FailingFor > 0 || m.Since.After(deadline)) {
		return clock.Latest(deadline, m.Since.Add(cmp.Or(c.FailingFor, state.Grace)))
	}
	return deadline
}

// deadline is zero for a failure whose start is not known. A node's clock may be wrong, so no timeout starts before m was created.
func (c Check) deadline(m *machine.Snapshot, since time.Time, timeout time.Duration) time.Time {
	if since.IsZero() {
		return since
	}
	return clock.Latest(since, m.Created, c.ObservedSince).Add(timeout)
}

// bad returns a cause for each condition that has a timeout; of several, the shortest counts.
func (c Check) bad(m *machine.Snapshot, reason Reason, conditions []machine.Condition, timeouts []Timeout) []Cause {
	var causes []Cause
	for _, condition := range conditions {
		cause, isBad := Cause{Reason: reason, Condition: condition}, false
		for _, t := range timeouts {
			if t.Type != condition.Type || t.Status != condition.Status {
				continue
			}
			isBad, cause.Deadline = true, clock.Earliest(cause.Deadline, c.deadline(m, condition.Since, t.After))
		}
		if isBad {
			causes = append(causes, cause)
		}
	}
	slices.SortFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(a.Condition.Type, b.Condition.Type), a.Deadline.Compare(b.Deadline), cmp.Compare(a.Condition.Status, b.Condition.Status))
	})
	return causes
}

func (c Check) validate(machines []*machine.Snapshot, now time.Time) error {
	_, err := roster.At(machines, now)
	return cmp.Or(err,
		clock.NotNegative("FailingFor", c.FailingFor),
		clock.NotNegative("StartupTimeout", c.StartupTimeout),
		validateTimeouts("NodeConditions", c.NodeConditions),
		validateTimeouts("MachineConditions", c.MachineConditions))
}

func validateTimeouts(field string, timeouts []Timeout) error {
	for i, t := range timeouts {
		err := clock.NotNegative("After", t.After)
		if t.Type == "" {
			err = errors.New(`Type "" is empty`)
		} else if t.Status != "True" && t.Status != "False" && t.Status != "Unknown" {
			err = fmt.Errorf("Status %q is not True, False or Unknown", t.Status)
		}
		if err != nil {
			return fmt.Errorf("%s[%d].%w", field, i, err)
		}
	}
	return nil
}
