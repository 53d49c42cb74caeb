package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// split makes room first, since growing two long lists costs more than filling them.
func split[List ~[]E, E any](list List, match func(E) bool) (matching, others List) {
	matching, others = slices.Grow(matching, len(list)), slices.Grow(others, len(list))
	for _, e := range list {
		if match(e) {
			matching = append(matching, e)
		} else {
			others = append(others, e)
		}
	}
	return matching, others
}

// among matches the machines of the list.
func among(machines []*machine.Snapshot) filters.Func {
	set := setOf(machines)
	return func(m *machine.Snapshot) bool { return set[m] }
}

func setOf(machines []*machine.Snapshot) map[*machine.Snapshot]bool {
	set := make(map[*machine.Snapshot]bool, len(machines))
	for _, m := range machines {
		set[m] = true
	}
	return set
}

// without may return machines itself, so the result must not be changed.
func without(machines, gone []*machine.Snapshot) []*machine.Snapshot {
	if len(gone) == 0 {
		return machines
	}
	return filters.Select(machines, filters.Not(among(gone)))
}

// besides returns the machines other than m.
func besides(m *machine.Snapshot, machines []*machine.Snapshot) []*machine.Snapshot {
	return filters.Select(machines, func(o *machine.Snapshot) bool { return o != m })
}
