package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A due is a disruption that a pool calls for. A machine may be due for two kinds.
type due struct {
	machine *machine.Snapshot
	kind    health.Kind
	hold
}

// An agenda is a list of what is due. A gate changes its holds, and never the list.
type agenda []*due

func agendaOf(kind health.Kind, machines []*machine.Snapshot) agenda {
	a, entries := make(agenda, len(machines)), make([]due, len(machines))
	for i, m := range machines {
		entries[i].machine, entries[i].kind, a[i] = m, kind, &entries[i]
	}
	return a
}

func (a agenda) where(match func(*due) bool) agenda {
	var matching agenda
	for _, d := range a {
		if match(d) {
			matching = append(matching, d)
		}
	}
	return matching
}

// ranked returns the entries in policy order. No machine may have two.
func (a agenda) ranked(policy selection.Policy, pool selection.Pool) (ordered agenda) {
	entryOf := map[*machine.Snapshot]*due{}
	for _, d := range a {
		entryOf[d.machine] = d
	}
	pool.Candidates = a.machines()
	for _, m := range policy.Victims(pool, len(a)) {
		ordered = append(ordered, entryOf[m])
	}
	return ordered
}

// free returns the entries that nothing holds.
func (a agenda) free() agenda { return a.where(isFree) }

func (a agenda) heldBy(reasons ...Reason) agenda {
	return a.where(func(d *due) bool { return slices.Contains(reasons, d.reason) })
}

// A gate returns the hold for an entry, or the zero hold. A nil gate is open.
type gate func(*due) hold

// pass shows a gate each entry that nothing holds yet.
func (a agenda) pass(g gate) {
	if g == nil {
		return
	}
	for _, d := range a {
		if !isFree(d) {
			continue
		}
		if h := g(d); h.reason != "" { // most entries pass, and writing to each would slow a large step
			d.hold = h
		}
	}
}

// onAll returns the gate that puts h on every entry.
func (h hold) onAll() gate {
	if h.reason == "" {
		return nil
	}
	return func(*due) hold { return h }
}

func (a agenda) machines() []*machine.Snapshot {
	machines := make([]*machine.Snapshot, len(a))
	for i, d := range a {
		machines[i] = d.machine
	}
	return machines
}

// merged returns one hold about all the machines. The one that ends first speaks for them.
func (a agenda) merged() hold {
	if len(a) == 0 {
		return hold{}
	}
	first := a.firstEnd()
	h := slices.MinFunc(a.where(func(d *due) bool { return d.until.Equal(first) }), byMachine).hold
	h.about = a.machines()
	return h
}

func byMachine(a, b *due) int {
	return cmp.Or(cmp.Compare(a.machine.Name, b.machine.Name), cmp.Compare(a.kind, b.kind))
}

func (a agenda) firstEnd() (first time.Time) {
	for _, d := range a {
		first = clock.Earliest(first, d.until)
	}
	return first
}

func isFree(d *due) bool    { return d.reason == "" }
func isRepair(d *due) bool  { return d.kind == health.KindRepair }
func isRollout(d *due) bool { return d.kind == health.KindRollout }
