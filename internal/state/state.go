// Package state holds the readings of a snapshot on which budgets, quorum and plans must agree.
package state

import "github.com/machinepolicy/machinepolicy/machine"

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
