package simulate

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// A Trace is the record of a run. [Trace.String] draws it.
type Trace struct {
	_ [0]func()

	// Steps has each step in order, and ends in the one at which the run rests. A step that
	// does nothing is left out if it only repeats the one before.
	Steps []Moment

	// Final is the machines at the end, as the controller sees them.
	Final []*machine.Snapshot

	start   time.Time
	columns []time.Time
	rows    []*row
	lines   []line
}

// A Moment is a step, and when it was taken.
type Moment struct {
	_ [0]func()

	At      time.Time
	Step    rollout.Step
	Created []string // the names of the machines that it created, one for each of its domains
}

// A row is one machine's states over time.
type row struct {
	name, domain string
	changes      []change
	isGone       bool
	goneColumn   int // the first without it; zero while it is there
}

type change struct {
	column int
	symbol byte
}

// A line is a step or the edge of a fault.
type line struct {
	at    time.Time
	step  int // an index of Steps, unless there is a fault
	fault *Fault
	ends  bool
}

func (r *run) record(step rollout.Step) {
	// The step function's own copies would keep a whole pool in memory for each step.
	step.Machines, step.Subjects = r.shownAs(step.Machines), r.shownAs(step.Subjects)
	if step.Successor != nil {
		step.Successor = r.shownAs([]*machine.Snapshot{step.Successor})[0]
	}
	if n := len(r.trace.Steps); n > 0 && len(step.Machines)+len(step.Domains)+len(updated(step)) == 0 {
		last := r.trace.Steps[n-1].Step
		sameName := func(a, b *machine.Snapshot) bool { return a == b || a != nil && b != nil && a.Name == b.Name }
		if last.Action == step.Action && last.Reason == step.Reason && slices.EqualFunc(last.Subjects, step.Subjects, sameName) {
			return
		}
	}
	r.trace.lines = append(r.trace.lines, line{at: r.now, step: len(r.trace.Steps)})
	r.trace.Steps = append(r.trace.Steps, Moment{At: r.now, Step: step})
}

func (r *run) shownAs(machines []*machine.Snapshot) []*machine.Snapshot {
	shown := slices.Clone(machines)
	for i, m := range shown {
		if m != nil && r.byName[m.Name] != nil {
			shown[i] = r.byName[m.Name].shown
		}
	}
	return shown
}

// drawColumn notes each machine's state, if any has changed.
func (r *run) drawColumn() {
	t := &r.trace
	column, changed := len(t.columns), len(t.columns) == 0
	for _, h := range r.hosts {
		if symbol, changes := r.symbolOf(h), h.row.changes; len(changes) == 0 || changes[len(changes)-1].symbol != symbol {
			h.row.changes = append(h.row.changes, change{column, symbol})
			changed = true
		}
	}
	for _, row := range t.rows {
		if row.isGone && row.goneColumn == 0 {
			row.goneColumn, changed = column, true
		}
	}
	if changed {
		t.columns = append(t.columns, r.now)
	}
}

func (r *run) symbolOf(h *host) byte {
	switch {
	case !h.isStaying():
		return 'x'
	case h.object.Updating:
		return 'u'
	case !h.actual.joined:
		return '.'
	case !r.works(h.actual):
		return '!'
	case !r.works(h.seen.vitals) || h.shown.Unobservable:
		return '?'
	case h.object.Outdated:
		return 'o'
	}
	return '#'
}
