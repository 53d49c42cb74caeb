// Compare sets this library beside Cluster API v1.14.2's own code.
//
// Run, it asks both for the victim in every layout of 2 to 6 healthy machines in
// three failure domains, with any of them outdated, and counts two faults. Its
// tests hold the differential test, the property suites and the benchmarks.
package main

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

var threeDomains = []string{"a", "b", "c"}

// enoughCalls misses one of Cluster API's answers less than once in ten billion layouts.
const enoughCalls = 200

func main() { survey(6) }

func survey(maxMachines int) {
	var total int
	var theirs, ours faults
	for c := range layouts(maxMachines) {
		total++
		pool := c.pool()
		theirs.count(pool, c.theirVictims(enoughCalls))
		ours.count(pool, ourVictims(pool))
	}
	const row = "%-41s %11v %13v\n"
	fmt.Printf(row, fmt.Sprint("Of ", total, " layouts"), "Cluster API", "machinepolicy")
	fmt.Printf(row, "answers differ between calls", theirs.unstable, ours.unstable)
	fmt.Printf(row, "a candidate in a fuller domain is skipped", theirs.uneven, ours.uneven)
}

// ourVictims asks once for each rotation of the candidates.
func ourVictims(pool selection.Pool) map[string]bool {
	seen := map[string]bool{}
	for range pool.Candidates {
		pool.Candidates = slices.Concat(pool.Candidates[1:], pool.Candidates[:1])
		seen[selection.ControlPlane().Victim(pool).Name] = true
	}
	return seen
}

type faults struct{ unstable, uneven int }

func (f *faults) count(pool selection.Pool, victims map[string]bool) {
	if len(victims) > 1 {
		f.unstable++
	}
	layout := failuredomain.Layout{Owned: pool.Owned, Domains: pool.Domains}
	counts := layout.Counts()
	fullest, _ := layout.Fullest(pool.Candidates)
	if slices.ContainsFunc(pool.Owned, func(m *machine.Snapshot) bool { return victims[m.Name] && counts[m.FailureDomain] < counts[fullest] }) {
		f.uneven++
	}
}

// layouts yields every control plane of two or more healthy machines with at least one outdated.
func layouts(maxMachines int) iter.Seq[controlPlane] {
	return func(yield func(controlPlane) bool) {
		var grow func(owned []*machine.Snapshot, anyOutdated bool) bool
		grow = func(owned []*machine.Snapshot, anyOutdated bool) bool {
			if len(owned) >= 2 && anyOutdated && !yield(newControlPlane(objects(owned), threeDomains)) {
				return false
			}
			for i := 0; i < 2*len(threeDomains) && len(owned) < maxMachines; i++ {
				m := healthy(len(owned), threeDomains[i/2], i%2 == 0)
				if !grow(append(owned, m), anyOutdated || m.Outdated) {
					return false
				}
			}
			return true
		}
		grow(nil, false)
	}
}

// healthy returns the i'th oldest machine.
func healthy(i int, domain string, outdated bool) *machine.Snapshot {
	return &machine.Snapshot{
		Name: fmt.Sprintf("demo-cp-%06d", i), FailureDomain: domain, Outdated: outdated, Joined: true,
		Created:   time.Date(2026, time.January, 1, 0, i, 0, 0, time.UTC),
		APIServer: machine.Healthy, Etcd: machine.Healthy, Components: machine.Healthy, Node: machine.Healthy, HealthCheck: machine.Healthy,
	}
}
