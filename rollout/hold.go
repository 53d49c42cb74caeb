package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A plan first writes down what is due. Its gates then hold some of that, and each hold says why.
// The step takes what nothing holds. If there is none, the step is the gravest hold.

// A hold is why something cannot happen now. The zero hold lets it happen.
type hold struct {
	reason Reason
	about  []*machine.Snapshot // the machines in the way
	until  time.Time           // zero if time does not end it
	cause  string              // fills a gap in the reason's sentence
	words  fmt.Stringer        // the sentence of the quorum or the budget that refuses
}

// holdOver returns the zero hold if no machine is in the way.
func holdOver(reason Reason, machines []*machine.Snapshot) hold {
	if len(machines) == 0 {
		return hold{}
	}
	return hold{reason: reason, about: machines}
}

// ending returns h with the first of its machines' deadlines.
func (h hold) ending(deadline func(*machine.Snapshot) time.Time) hold {
	for _, m := range h.about {
		h.until = clock.Earliest(h.until, deadline(m))
	}
	return h
}

func (h hold) onlyIf(applies bool) hold {
	if !applies {
		return hold{}
	}
	return h
}

// gravest returns the first hold that is not zero.
func gravest(holds ...hold) hold {
	for _, h := range holds {
		if h.reason != "" {
			return h
		}
	}
	return hold{}
}

func firstEnd(holds ...hold) (first time.Time) {
	for _, h := range holds {
		first = clock.Earliest(first, h.until)
	}
	return first
}

// step returns the step of a pool that h keeps still.
func (h hold) step(recheckAt time.Time) Step {
	subjects := slices.Compact(roster.Sorted(h.about))
	h.about = nil
	return Step{Action: wordings[h.reason].action, Reason: h.reason, Subjects: subjects, RecheckAt: recheckAt, detail: detail{hold: h}}
}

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
