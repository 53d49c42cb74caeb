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
	a := make(agenda, len(machines))
	for i, m := range machines {
		a[i] = &due{machine: m, kind: kind}
	}
	return a
}

func (a agenda) where(match func(*due) bool) agenda {
	return slices.DeleteFunc(slices.Clone(a), func(d *due) bool { return !match(d) })
}

func (a agenda) split(match func(*due) bool) (matching, others agenda) {
	return a.where(match), a.where(func(d *due) bool { return !match(d) })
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
func (a agenda) free() agenda { return a.heldBy("") }

func (a agenda) heldBy(reasons ...Reason) agenda {
	return a.where(func(d *due) bool { return slices.Contains(reasons, d.reason) })
}

// pass shows a gate each entry that nothing holds yet.
func (a agenda) pass(gate func(*due) hold) {
	for _, d := range a {
		if d.reason == "" {
			d.hold = gate(d)
		}
	}
}

func (a agenda) machines() (machines []*machine.Snapshot) {
	for _, d := range a {
		machines = append(machines, d.machine)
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

func isRepair(d *due) bool  { return d.kind == health.KindRepair }
func isRollout(d *due) bool { return d.kind == health.KindRollout }
