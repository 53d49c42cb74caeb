package selection

import (
	"slices"
	"strings"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/tally"
	"github.com/machinepolicy/machinepolicy/machine"
)

// heatSize is large enough that a rule's function is called many times in a row,
// which a processor does much faster than calling each rule's in turn.
const heatSize = 64

// narrow reduces a heat, in place, to the machine that goes first. Each rule keeps
// those that tie for the lead, until one is left.
func (p Policy) narrow(heat []*machine.Snapshot, domains *tally.Tally) []*machine.Snapshot {
	for i := 0; i < len(p.rules) && len(heat) > 1; i++ {
		switch r := &p.rules[i]; {
		case r.first != nil:
			heat = keepMatching(heat, r.first)
		case r.compare != nil:
			heat = keepLeast(heat, r.compare)
		default:
			heat = keepHeaviest(heat, domains)
		}
	}
	return keepLeast(heat, byName)[:1]
}

func byName(a, b *machine.Snapshot) int { return strings.Compare(a.Name, b.Name) }

// keepMatching keeps all if none matches.
func keepMatching(heat []*machine.Snapshot, matches filters.Func) []*machine.Snapshot {
	first := slices.IndexFunc(heat, matches)
	if first < 0 {
		return heat
	}
	heat[0] = heat[first]
	kept := 1
	for _, m := range heat[first+1:] {
		if matches(m) {
			heat[kept] = m
			kept++
		}
	}
	return heat[:kept]
}

func keepLeast(heat []*machine.Snapshot, compare func(a, b *machine.Snapshot) int) []*machine.Snapshot {
	kept := 1
	for _, m := range heat[1:] {
		if c := compare(m, heat[0]); c < 0 {
			heat[0], kept = m, 1
		} else if c == 0 {
			heat[kept] = m
			kept++
		}
	}
	return heat[:kept]
}

func keepHeaviest(heat []*machine.Snapshot, domains *tally.Tally) []*machine.Snapshot {
	kept, heaviest := 0, 0
	for _, m := range heat {
		var weight int
		if d := domains.Guess(m.FailureDomain); d != nil {
			weight = d.Machines
		} else {
			weight = domains.Weight(m.FailureDomain)
		}
		if weight > heaviest {
			heat[0], kept, heaviest = m, 1, weight
		} else if weight == heaviest {
			heat[kept] = m
			kept++
		}
	}
	return heat[:kept]
}
