package selection

import (
	"cmp"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// An order is a list of rules prepared for batches, which compare each machine many times.
// It asks each predicate once per machine and keeps the answer as a bit, so that it compares
// a run of predicates in one step. That saves two fifths of the time of a large scale-down.
type order struct {
	predicates []filters.Func // the first owns the highest bit
	steps      []step
}

// A step compares by its function, else by the bits under its mask, else by weight.
type step struct {
	compare func(a, b *machine.Snapshot) int
	mask    uint64
}

// An entry is a machine with what an order needs to know of it.
type entry struct {
	machine *machine.Snapshot
	bits    uint64
	weight  int // of its failure domain; see [tally.Tally.Weight]
}

const (
	maxBits = 64
	topBit  = 1 << (maxBits - 1)
)

func compile(rules []Rule) order {
	var o order
	for _, r := range rules {
		switch last := len(o.steps) - 1; {
		case r.first == nil:
			o.steps = append(o.steps, step{compare: r.compare})
		case len(o.predicates) == maxBits:
			o.steps = append(o.steps, step{compare: r.compareMatches})
		default:
			if last < 0 || o.steps[last].mask == 0 {
				o.steps, last = append(o.steps, step{}), last+1
			}
			o.steps[last].mask |= topBit >> len(o.predicates)
			o.predicates = append(o.predicates, r.first)
		}
	}
	return o
}

// compareMatches is a predicate rule as a comparator.
func (r Rule) compareMatches(a, b *machine.Snapshot) int {
	switch first := r.first(a); {
	case first == r.first(b):
		return 0
	case first:
		return -1
	}
	return 1
}

func (o *order) bits(m *machine.Snapshot) uint64 {
	var bits uint64
	for i, matches := range o.predicates {
		if matches(m) {
			bits |= topBit >> i
		}
	}
	return bits
}

// less reports whether a goes before b.
func (o *order) less(a, b *entry) bool {
	for _, s := range o.steps {
		var c int
		switch {
		case s.compare != nil:
			c = s.compare(a.machine, b.machine)
		case s.mask != 0:
			c = cmp.Compare(b.bits&s.mask, a.bits&s.mask)
		default:
			c = cmp.Compare(b.weight, a.weight)
		}
		if c != 0 {
			return c < 0
		}
	}
	return a.machine.Name < b.machine.Name
}
