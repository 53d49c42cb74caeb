package selection

import (
	"slices"
	"strings"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/tally"
	"github.com/machinepolicy/machinepolicy/machine"
)

// groupSize is how many candidates [Policy.Victim] looks at together. A processor calls one rule
// on many machines faster than it calls many rules on one. Among 100 machines or more, that saves
// a quarter of the time of the plain way, which compares each candidate with the best so far.
const groupSize = 64

// narrow reduces a group, in place, to the machine that goes first. Each rule keeps
// those that tie for the lead, until one is left.
func (p Policy) narrow(group []*machine.Snapshot, domains *tally.Tally) []*machine.Snapshot {
	for i := 0; i < len(p.rules) && len(group) > 1; i++ {
		switch r := &p.rules[i]; {
		case r.first != nil:
			group = keepMatching(group, r.first)
		case r.compare != nil:
			group = keepLeast(group, r.compare)
		default:
			group = keepHeaviest(group, domains)
		}
	}
	return keepLeast(group, byName)[:1]
}

func byName(a, b *machine.Snapshot) int { return strings.Compare(a.Name, b.Name) }

// keepMatching keeps all if none matches.
func keepMatching(group []*machine.Snapshot, matches filters.Func) []*machine.Snapshot {
	first := slices.IndexFunc(group, matches)
	if first < 0 {
		return group
	}
	group[0] = group[first]
	kept := 1
	for _, m := range group[first+1:] {
		if matches(m) {
			group[kept] = m
			kept++
		}
	}
	return group[:kept]
}

func keepLeast(group []*machine.Snapshot, compare func(a, b *machine.Snapshot) int) []*machine.Snapshot {
	kept := 1
	for _, m := range group[1:] {
		if c := compare(m, group[0]); c < 0 {
			group[0], kept = m, 1
		} else if c == 0 {
			group[kept] = m
			kept++
		}
	}
	return group[:kept]
}

func keepHeaviest(group []*machine.Snapshot, domains *tally.Tally) []*machine.Snapshot {
	kept, heaviest := 0, 0
	for _, m := range group {
		var weight int
		if d := domains.Guess(m.FailureDomain); d != nil {
			weight = d.Machines
		} else {
			weight = domains.Weight(m.FailureDomain)
		}
		if weight > heaviest {
			group[0], kept, heaviest = m, 1, weight
		} else if weight == heaviest {
			group[kept] = m
			kept++
		}
	}
	return group[:kept]
}
