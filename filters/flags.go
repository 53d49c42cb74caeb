package filters

import "github.com/machinepolicy/machinepolicy/machine"

// Joined reports whether m has, or once had, a node.
func Joined(m *machine.Snapshot) bool { return m != nil && m.Joined }

// Deleting reports whether m is being deleted: it has Deleting or DeletingSince.
func Deleting(m *machine.Snapshot) bool { return m != nil && (m.Deleting || !m.DeletingSince.IsZero()) }

// Outdated reports whether m must be replaced.
func Outdated(m *machine.Snapshot) bool { return m != nil && m.Outdated }

// Updating reports whether m is being updated in place.
func Updating(m *machine.Snapshot) bool { return m != nil && m.Updating }

// DeleteRequested reports whether m was asked to be deleted.
func DeleteRequested(m *machine.Snapshot) bool { return m != nil && m.DeleteRequested }

// RepairRequested reports whether m was asked to be repaired.
func RepairRequested(m *machine.Snapshot) bool { return m != nil && m.RepairRequested }

// AwaitingRepair reports whether m waits for its owner to replace it.
func AwaitingRepair(m *machine.Snapshot) bool { return m != nil && m.AwaitingRepair }

// Repairing reports whether m is being repaired in place.
func Repairing(m *machine.Snapshot) bool { return m != nil && m.Repairing }

// RepairExempt reports whether m is exempt from repair.
func RepairExempt(m *machine.Snapshot) bool { return m != nil && m.RepairExempt }

// NodeDeleted reports whether m has lost its node.
func NodeDeleted(m *machine.Snapshot) bool { return m != nil && m.NodeDeleted }

// Unobservable reports whether m could not be looked at.
func Unobservable(m *machine.Snapshot) bool { return m != nil && m.Unobservable }
