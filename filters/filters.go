package filters

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/machine"
)

// A Func reports whether a machine matches. The functions of this package
// never pass it a nil snapshot, and take a nil Func to match nothing.
type Func func(*machine.Snapshot) bool

func (f Func) matches(m *machine.Snapshot) bool { return f != nil && m != nil && f(m) }

// Select returns the machines that match f, in their order, as a new slice.
func Select(machines []*machine.Snapshot, f Func) []*machine.Snapshot {
	var matched []*machine.Snapshot
	for _, m := range machines {
		if f.matches(m) {
			matched = append(matched, m)
		}
	}
	return matched
}

// Count returns how many machines match f.
func Count(machines []*machine.Snapshot, f Func) int {
	n := 0
	for _, m := range machines {
		if f.matches(m) {
			n++
		}
	}
	return n
}

// And matches machines that match all of fs. With none, it matches every machine.
func And(fs ...Func) Func {
	fs = slices.Clone(fs)
	return func(m *machine.Snapshot) bool {
		for _, f := range fs {
			if !f.matches(m) {
				return false
			}
		}
		return m != nil
	}
}

// Or matches machines that match any of fs. With none, it matches no machine.
func Or(fs ...Func) Func {
	fs = slices.Clone(fs)
	return func(m *machine.Snapshot) bool {
		for _, f := range fs {
			if f.matches(m) {
				return true
			}
		}
		return false
	}
}

// Not matches machines that do not match f.
func Not(f Func) Func {
	return func(m *machine.Snapshot) bool { return m != nil && !f.matches(m) }
}
