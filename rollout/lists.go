package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

func split(machines []*machine.Snapshot, match filters.Func) (matching, others []*machine.Snapshot) {
	return filters.Select(machines, match), filters.Select(machines, filters.Not(match))
}

// among matches the machines of the lists.
func among(lists ...[]*machine.Snapshot) filters.Func {
	set := map[*machine.Snapshot]bool{}
	for _, m := range slices.Concat(lists...) {
		set[m] = true
	}
	return func(m *machine.Snapshot) bool { return set[m] }
}

// without may return machines itself, so the result must not be changed.
func without(machines, gone []*machine.Snapshot) []*machine.Snapshot {
	if len(gone) == 0 {
		return machines
	}
	return filters.Select(machines, filters.Not(among(gone)))
}
