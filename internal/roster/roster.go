// Package roster checks and orders the lists of machines that callers pass in.
package roster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
)

// Index returns the machines by name.
// It is an error if a name is empty or appears twice.
func Index(machines []*machine.Snapshot) (map[string]*machine.Snapshot, error) {
	byName := make(map[string]*machine.Snapshot, len(machines))
	for _, m := range machines {
		if m == nil {
			continue
		}
		if m.Name == "" {
			return nil, errors.New(`machine Name "" is empty`)
		}
		before := len(byName)
		if byName[m.Name] = m; len(byName) == before {
			return nil, fmt.Errorf("machine Name %q appears twice", m.Name)
		}
	}
	return byName, nil
}

// At is [Index] for a decision that depends on the time. A missing time
// is an error, or a machine that is still booting would seem long overdue.
// So is a forgotten Joined, for which a machine that works would be repaired.
func At(machines []*machine.Snapshot, now time.Time) (map[string]*machine.Snapshot, error) {
	if now.IsZero() {
		return nil, errors.New("now is the zero time")
	}
	for _, m := range machines {
		switch {
		case m == nil || m.Joined:
		case m.Node == machine.Healthy:
			return nil, fmt.Errorf("machine %q has a healthy Node, but Joined is false: set Joined once a machine has a node", m.Name)
		case m.Created.IsZero():
			return nil, fmt.Errorf("machine %q has not joined, and its Created is the zero time", m.Name)
		}
	}
	return Index(machines)
}

// Present returns the machines without nil entries, as a new slice.
func Present(machines []*machine.Snapshot) []*machine.Snapshot {
	return slices.DeleteFunc(slices.Clone(machines), func(m *machine.Snapshot) bool { return m == nil })
}

// Sorted is [Present], by name.
func Sorted(machines []*machine.Snapshot) []*machine.Snapshot {
	// Snapshots are large. With the names beside the pointers, a sort of 100,000 need not fetch them again.
	type entry struct {
		name    string
		machine *machine.Snapshot
	}
	sorted := Present(machines)
	entries := make([]entry, len(sorted))
	for i, m := range sorted {
		entries[i] = entry{m.Name, m}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	for i, e := range entries {
		sorted[i] = e.machine
	}
	return sorted
}

// Grouped returns first the entries that match the first group, then those that match
// the second, and so on, and last the rest. Within a group they keep their order.
func Grouped[E any](list []E, groups ...func(E) bool) []E {
	members := make([][]E, len(groups)+1)
	for _, e := range list {
		i := 0
		for i < len(groups) && !groups[i](e) {
			i++
		}
		members[i] = append(members[i], e)
	}
	return slices.Concat(members...)
}
