package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// An agenda is what is due, and what holds it. The last stage of either planner reads the step from it.
type agenda []*entry

type entry struct {
	due
	hold hold
}

func (e *entry) isFree() bool { return e.hold.isZero() }

func (a agenda) where(match func(*entry) bool) agenda {
	var matching agenda
	for i, e := range a {
		if match(e) {
			if matching == nil {
				matching = make(agenda, 0, len(a)-i) // growing a long list costs more than filling it
			}
			matching = append(matching, e)
		}
	}
	return matching
}

func (a agenda) of(causes cause) agenda {
	return a.where(func(e *entry) bool { return e.cause&causes != 0 })
}

// free returns the entries of these causes that nothing holds.
func (a agenda) free(causes cause) agenda {
	return a.where(func(e *entry) bool { return e.cause&causes != 0 && e.isFree() })
}

func (a agenda) heldBy(reasons ...Reason) agenda {
	return a.where(func(e *entry) bool { return slices.Contains(reasons, e.hold.reason) })
}

// heldByGrace returns the entries whose failure may pass: those that time will free, and those that have no Since.
func (a agenda) heldByGrace() (timed, untimed agenda) {
	return split(a.heldBy(ReasonGrace), func(e *entry) bool { return !e.hold.until.IsZero() })
}

func (a agenda) machines() []*machine.Snapshot {
	machines := make([]*machine.Snapshot, len(a))
	for i, e := range a {
		machines[i] = e.machine
	}
	return machines
}

// ranked returns the entries in policy order. No machine may have two.
func (a agenda) ranked(policy selection.Policy, pool selection.Pool) (ordered agenda) {
	entryOf := map[*machine.Snapshot]*entry{}
	for _, e := range a {
		entryOf[e.machine] = e
	}
	pool.Candidates = a.machines()
	for _, m := range policy.Victims(pool, len(a)) {
		ordered = append(ordered, entryOf[m])
	}
	return ordered
}

// merged returns one hold about all the machines. The one that ends first speaks for them.
func (a agenda) merged() hold {
	if len(a) == 0 {
		return hold{}
	}
	first := a.firstEnd()
	soonest := a.where(func(e *entry) bool { return e.hold.until.Equal(first) })
	if waiting := soonest.where(func(e *entry) bool { return e.hold.wording().action == Wait }); len(waiting) > 0 {
		soonest = waiting
	}
	h := slices.MinFunc(soonest, byMachine).hold
	h.about = a.machines()
	return h
}

func byMachine(a, b *entry) int {
	return cmp.Or(cmp.Compare(a.machine.Name, b.machine.Name), cmp.Compare(a.kind, b.kind))
}

func (a agenda) firstEnd() (first time.Time) {
	for _, e := range a {
		first = clock.Earliest(first, e.hold.until)
	}
	return first
}
