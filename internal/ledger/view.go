package ledger

import (
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A View is what is known of the machines, beyond their snapshots.
type View struct {
	Now         time.Time // zero if it is not known
	JoinTimeout time.Duration

	// Finding returns what a health check has found, without having marked the snapshot. It is nil if none has looked.
	Finding func(*machine.Snapshot) state.Finding

	// Deadline returns when a machine's deletion or update is stuck, or zero. It may be nil.
	Deadline func(*machine.Snapshot) time.Time
}

func (v View) finding(m *machine.Snapshot) state.Finding {
	if v.Finding == nil {
		return state.NotJudged
	}
	return v.Finding(m)
}

// isUp reports whether m is available and, if it is a server, neither its API server nor its etcd member fails.
func (v View) isUp(m *machine.Snapshot) bool {
	return v.finding(m).Available(m) && !m.APIServer.Failing() && !m.Etcd.Failing()
}

func (v View) works(m *machine.Snapshot) bool { return m != nil && v.isUp(m) && !m.Unobservable }

// hasFailedToStart also believes a health check that has given up on m before its time.
func (v View) hasFailedToStart(m *machine.Snapshot) bool {
	givenUp := m.AwaitingRepair || m.HealthCheck == machine.Unhealthy || v.finding(m).CallsForRepair()
	return givenUp && state.NotStarted(m, v.JoinTimeout, v.Now) || state.FailedStart(m, v.JoinTimeout, v.Now)
}

// isStarting reports whether m is new or just updated, and may still come up.
func (v View) isStarting(m *machine.Snapshot) bool {
	return state.NotStarted(m, v.JoinTimeout, v.Now) && !v.hasFailedToStart(m)
}

// isDown reports whether m is out of service, but not because it is deleting, updating or starting.
func (v View) isDown(m *machine.Snapshot) bool {
	return !v.works(m) && !filters.Deleting(m) && !m.Updating && !v.isStarting(m)
}

// isUnwell reports whether m counts against a repair. That goes by its verdict, if it has one.
func (v View) isUnwell(m *machine.Snapshot) bool {
	if f := v.finding(m); f != state.NotJudged {
		return f != state.Well
	}
	return v.isDown(m)
}

func (v View) deadline(m *machine.Snapshot) time.Time {
	if v.Deadline == nil {
		return time.Time{}
	}
	return v.Deadline(m)
}

func (v View) isStuck(m *machine.Snapshot) bool {
	deadline := v.deadline(m)
	return !deadline.IsZero() && !v.Now.Before(deadline)
}

// nextChange returns when time alone next changes how one of the machines counts, or zero.
func (v View) nextChange(machines []*machine.Snapshot, startsCount bool) (first time.Time) {
	note := func(at time.Time) {
		if !v.Now.IsZero() && at.After(v.Now) {
			first = clock.Earliest(first, at)
		}
	}
	for _, m := range machines {
		if m == nil {
			continue
		}
		if note(v.deadline(m)); startsCount && state.NotStarted(m, v.JoinTimeout, v.Now) {
			note(clock.After(state.Started(m), v.JoinTimeout))
		}
	}
	return first
}
