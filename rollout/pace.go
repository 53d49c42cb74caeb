package rollout

import (
	"cmp"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file has the waits that control planes and workers share.

const defaultDeletionTimeout = time.Hour

func waitForDeletion(deleting []*machine.Snapshot, timeout time.Duration, now time.Time) Step {
	deadline := func(m *machine.Snapshot) time.Time {
		if m.DeletingSince.IsZero() {
			return time.Time{}
		}
		return m.DeletingSince.Add(cmp.Or(timeout, defaultDeletionTimeout))
	}
	stuck := filters.Select(deleting, func(m *machine.Snapshot) bool { return !deadline(m).IsZero() && !now.Before(deadline(m)) })
	if len(stuck) > 0 {
		return about(Blocked, ReasonDeletionStuck, stuck)
	}
	step := about(Wait, ReasonDeleting, deleting)
	step.RecheckAt = earliest(deleting, deadline)
	return step
}

func waitForRestart(machines []*machine.Snapshot) Step {
	if updating := filters.Select(machines, filters.Updating); len(updating) > 0 {
		return about(Wait, ReasonUpdating, updating)
	}
	return about(Wait, ReasonRepairing, machines)
}

// A warmUp is how long an up-to-date machine must have worked before it counts.
type warmUp time.Duration

// ends counts from the machine's creation if Since is not known.
func (w warmUp) ends(m *machine.Snapshot) time.Time {
	return clock.Latest(m.Since, m.Created).Add(time.Duration(w))
}

// isUnfinished reports whether m, if it works, has not worked for long enough.
func (w warmUp) isUnfinished(m *machine.Snapshot, now time.Time) bool {
	return w > 0 && !m.Outdated && now.Before(w.ends(m))
}

// firstJoinDeadline returns when the first of the machines runs out of time to join.
func firstJoinDeadline(machines []*machine.Snapshot, joinTimeout time.Duration) time.Time {
	return earliest(machines, func(m *machine.Snapshot) time.Time { return m.Created.Add(joinTimeout) })
}

func earliest(machines []*machine.Snapshot, deadline func(*machine.Snapshot) time.Time) (first time.Time) {
	for _, m := range machines {
		first = clock.Earliest(first, deadline(m))
	}
	return first
}
