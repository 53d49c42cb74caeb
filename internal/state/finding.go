package state

import "github.com/machinepolicy/machinepolicy/machine"

// A Finding is what a health check has found out about a machine, without marking its snapshot.
type Finding uint8

// The findings.
const (
	NotJudged Finding = iota
	Well
	Doubtful  // it is not healthy, but the check calls for no repair yet
	Requested // it works, and someone has asked for its repair
	Faulty
)

// CallsForRepair reports whether f does the work of a mark.
func (f Finding) CallsForRepair() bool { return f >= Requested }

// AwaitsRepair reports whether m, of which f was found, is for its owner to replace.
func (f Finding) AwaitsRepair(m *machine.Snapshot) bool {
	return (m.AwaitingRepair || f.CallsForRepair()) && !m.RepairExempt && !m.Repairing
}

// Available is [machine.Snapshot.Available] for a machine of which f was found.
func (f Finding) Available(m *machine.Snapshot) bool { return f != Faulty && m.Available() }

// InService reports whether the worker m is available, and can be trusted to stay so.
func (f Finding) InService(m *machine.Snapshot) bool {
	return f.Available(m) && !m.Unobservable && !Restarting(m)
}
