package state

import (
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// Started returns when m began its present life: at its creation, or at the end of its latest update.
func Started(m *machine.Snapshot) time.Time {
	if m.Updating {
		return m.Created
	}
	return clock.Latest(m.Created, m.UpdatedAt)
}

// NotStarted reports whether m has never worked: it has not joined, or it has failed since early in its life.
func NotStarted(m *machine.Snapshot, joinTimeout time.Duration, now time.Time) bool {
	return !m.Joined || !m.Updating && (Failing(m) || m.NodeDeleted) && ChangedEarly(m, joinTimeout, now)
}

// FailedStart reports whether m has not started, and no longer will. A zero now is a time that is not known.
func FailedStart(m *machine.Snapshot, joinTimeout time.Duration, now time.Time) bool {
	isLate := !Started(m).IsZero() && !now.Before(Started(m).Add(joinTimeout))
	return (isLate || m.NodeDeleted) && NotStarted(m, joinTimeout, now)
}

// ChangedEarly reports whether m has been as it is since its first d of life. With no Since, it must still be that young.
func ChangedEarly(m *machine.Snapshot, d time.Duration, now time.Time) bool {
	if m.Since.IsZero() {
		return !now.IsZero() && now.Before(Started(m).Add(d))
	}
	return !m.Since.After(Started(m).Add(d))
}
