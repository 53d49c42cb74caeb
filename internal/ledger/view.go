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

	// Finding returns what a health check has found, without having marked the snapshot.
	Finding func(*machine.Snapshot) state.Finding
}

func (v View) isAvailable(m *machine.Snapshot) bool { return v.Finding(m).Available(m) }

// isJoining matches the machines that are on their way: new ones without a node, and updated ones that
// are not back yet. That ends when one fails or runs out of time.
func (v View) isJoining(m *machine.Snapshot) bool {
	arrived := m.Joined && (m.UpdatedAt.IsZero() || v.isAvailable(m))
	failed := m.AwaitingRepair || m.HealthCheck == machine.Unhealthy || v.Finding(m).CallsForRepair()
	return !arrived && !failed && (state.Started(m).IsZero() || v.Now.Before(state.Started(m).Add(v.JoinTimeout)))
}

// isDown reports whether m counts against a rollout: it is out of service, but not because it is deleting, updating or joining.
func (v View) isDown(m *machine.Snapshot) bool {
	return (!v.isAvailable(m) || m.Unobservable) && !filters.Deleting(m) && !m.Updating && !v.isJoining(m)
}

// isUnwell reports whether m counts against a repair. That goes by its verdict, if it has one.
func (v View) isUnwell(m *machine.Snapshot) bool {
	if f := v.Finding(m); f != state.NotJudged {
		return f != state.Well
	}
	return !filters.Deleting(m) && (!m.Available() || m.Unobservable)
}

// FirstTimeout returns when the first joining machine runs out of time. It then frees its slot, and begins to count in a breaker.
func (v View) FirstTimeout(machines []*machine.Snapshot) (first time.Time) {
	for _, m := range filters.Select(machines, v.isJoining) {
		first = clock.Earliest(first, clock.After(state.Started(m), v.JoinTimeout))
	}
	return first
}
