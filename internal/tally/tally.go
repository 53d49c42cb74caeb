// Package tally counts machines by failure domain, without allocating when
// the domains are few.
package tally

import (
	"math"

	"github.com/machinepolicy/machinepolicy/machine"
)

// Outside is the [Tally.Weight] of a domain that is not declared.
const Outside = math.MaxInt

const few = 16

// A Buffer is storage, meant for the caller's stack, for a few domains.
type Buffer [few]Domain

// A Domain holds the counts of one failure domain. Deleting machines are in neither.
type Domain struct {
	Name     string
	Machines int
	UpToDate int
}

// A Tally holds the declared domains or, if there are none, those in use.
type Tally struct {
	Domains  []Domain
	Declared bool
	byName   map[string]int // nil while a scan of Domains is faster
}

// Count tallies the machines. Blank and repeated entries of declared are ignored.
func Count(buf *Buffer, machines []*machine.Snapshot, declared []string) Tally {
	t := Tally{Domains: buf[:0]}
	for _, name := range declared {
		if name != "" && t.Find(name) < 0 {
			t = t.with(name)
		}
	}
	t.Declared = len(t.Domains) > 0
	for _, m := range machines {
		if m == nil || m.Deleting {
			continue
		}
		i := t.Find(m.FailureDomain)
		if i < 0 {
			if t.Declared {
				continue
			}
			i, t = len(t.Domains), t.with(m.FailureDomain)
		}
		t.Domains[i].Machines++
		if !m.Outdated {
			t.Domains[i].UpToDate++
		}
	}
	return t
}

// with works on a copy because a write through a pointer would move the Buffer to the heap.
func (t Tally) with(name string) Tally {
	t.Domains = append(t.Domains, Domain{Name: name})
	if len(t.Domains) > few {
		if t.byName == nil {
			t.byName = map[string]int{}
		}
		for i := len(t.byName); i < len(t.Domains); i++ {
			t.byName[t.Domains[i].Name] = i
		}
	}
	return t
}

// Find returns the index of the named domain in t.Domains, or -1.
func (t *Tally) Find(name string) int {
	if t.byName != nil {
		if i, ok := t.byName[name]; ok {
			return i
		}
		return -1
	}
	for i := range t.Domains {
		if t.Domains[i].Name == name {
			return i
		}
	}
	return -1
}

// Weight says how much the named domain should shrink: its number of machines, or [Outside].
func (t *Tally) Weight(name string) int {
	if i := t.Find(name); i >= 0 {
		return t.Domains[i].Machines
	}
	if t.Declared {
		return Outside
	}
	return 0
}
