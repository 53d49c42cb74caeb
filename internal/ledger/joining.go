package ledger

import (
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// Joining matches the machines that are on their way: new ones without a node, and updated ones that
// are not back yet. That ends when one fails or runs out of time. A zero now is a time that is not known.
func Joining(timeout time.Duration, now time.Time) filters.Func {
	return func(m *machine.Snapshot) bool {
		arrived := m.Joined && (m.UpdatedAt.IsZero() || m.Available())
		failed := m.AwaitingRepair || m.HealthCheck == machine.Unhealthy
		return !arrived && !failed && (state.Started(m).IsZero() || state.Joining(m, timeout, now))
	}
}

// Down matches the machines that count against a rollout: those that are out of
// service, but not because they are deleting, updating or joining.
func Down(isJoining filters.Func) filters.Func {
	return func(m *machine.Snapshot) bool {
		return (!m.Available() || m.Unobservable) && !filters.Deleting(m) && !m.Updating && !isJoining(m)
	}
}

// FirstTimeout returns when the first of the machines runs out of time to join.
// It then frees its slot, and begins to count in a breaker.
func FirstTimeout(joining []*machine.Snapshot, timeout time.Duration) (first time.Time) {
	for _, m := range joining {
		first = clock.Earliest(first, clock.After(state.Started(m), timeout))
	}
	return first
}
