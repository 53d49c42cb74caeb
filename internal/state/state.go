// Package state holds the readings of a snapshot on which budgets, quorum and plans must agree.
package state

import (
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// AwaitsRepair reports whether m is for its owner to replace.
func AwaitsRepair(m *machine.Snapshot) bool {
	return m.AwaitingRepair && !m.RepairExempt && !m.Repairing
}

// Restarting reports whether m may stop at any moment, however healthy it looks.
func Restarting(m *machine.Snapshot) bool { return m.Updating || m.Repairing }

// InService reports whether the worker m is available, and can be trusted to stay so.
func InService(m *machine.Snapshot) bool {
	return m.Available() && !m.Unobservable && !Restarting(m)
}

// Started returns when m began its present life: at its creation, or at the end of its latest update.
func Started(m *machine.Snapshot) time.Time {
	if m.Updating {
		return m.Created
	}
	return clock.Latest(m.Created, m.UpdatedAt)
}

// Joining reports whether m, which does not work yet, is still waited for.
func Joining(m *machine.Snapshot, timeout time.Duration, now time.Time) bool {
	return !AwaitsRepair(m) && now.Before(Started(m).Add(timeout))
}

// OnlyMemberUnknown reports whether m's etcd member does not answer, while its API server and
// its node work. The fault is then more likely in the probe than in the machine.
func OnlyMemberUnknown(m *machine.Snapshot) bool {
	return m.Etcd == machine.Unknown && m.Grade(machine.ExternalEtcd) >= machine.Serving && !NodeFailing(m)
}

// NodeFailing reports whether m's node is unhealthy, unknown or deleted.
func NodeFailing(m *machine.Snapshot) bool { return m.Node.Failing() || m.NodeDeleted }
