package selection

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Pool is the input to a selection. Machines are identified by name. So a
// candidate and an owned machine of the same name must describe the same state.
type Pool struct {
	_ [0]func()

	// Owned is every machine of the owner, each once.
	// It decides how full each failure domain is.
	Owned []*machine.Snapshot

	// Candidates is the machines that may go: [Eligible], or any other subset.
	// With none, nothing is selected.
	Candidates []*machine.Snapshot

	// Domains is the declared failure domains, if any.
	// Blank and repeated entries are ignored.
	Domains []string

	// Only [Policy.Misplaced] reads these two. They are as in [failuredomain.Layout].
	Capacity map[string]int
	Avoid    []string
}

// Eligible returns the usual candidates, in their order, as a new slice.
//
// Say m1 and m2 are outdated, and m3 is not. The candidates are m1 and m2, so that a rollout
// never deletes what it has just made. A machine that is deleting, or was asked to be
// deleted, is a candidate too. When no machine is outdated, all are.
func Eligible(owned []*machine.Snapshot) []*machine.Snapshot {
	all := !slices.ContainsFunc(owned, filters.Outdated)
	eligible := make([]*machine.Snapshot, 0, len(owned))
	for _, m := range owned {
		if m != nil && (all || filters.Deleting(m) || m.Outdated || m.DeleteRequested) {
			eligible = append(eligible, m)
		}
	}
	return eligible
}
