package simulate

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// A run is one pool of a world in motion.
type run struct {
	World
	terms
	fleet  *fleet
	plan   func(view) rollout.Plan
	stored view // what the controller has stored or been told, apart from the machines

	now    time.Time
	active []Fault
	hosts  []*host
	byName map[string]*host // also those that are gone
	labels map[string]string

	spec          Fault // of new machines
	revision      int   // how often that has changed
	strays        []health.Member
	alarm         string
	hostsInUse    map[string]int // the capacities under NoSpareHost
	observedSince time.Time
	verdictsAt    time.Time // when a verdict of the health check changes
	admissionAt   time.Time // when its budgets might admit more

	launches map[string]*launches // by domain
	calmFrom time.Time            // the last start or end of a fault so far
	wasted   int                  // steps since then that deleted a machine made since then

	unheard int       // failed starts in a row, with no step that was blocked
	lastTry time.Time // when the last of those was given up
	starved int       // times in a row that its safe step lost a slot to a failed start of another pool

	beganEven  bool
	wasSteered bool // at the start, a setback or a machine had a say in who goes or where

	trace Trace
}

// maxIdle is how often the controller may ask to be called again while nothing happens.
// The calls come further and further apart, so the last is about two years after the first.
const maxIdle = 25

// recheck returns when to call the controller again, after so many calls that changed nothing.
func (r *run) recheck(step rollout.Step, idle int) time.Time {
	at := r.soonest(step.RecheckAt, r.admissionAt)
	if step.Action == rollout.None && r.hasConverged() && all(r.hosts, r.isWell) && (!r.mayMove() || r.isEven()) {
		at = r.soonest(r.admissionAt)
	}
	// A window has opened and closed, and the pool is as stuck as before.
	steps := r.trace.Steps
	cameBack := idle > 2 && len(steps) > 2 && step.Action != rollout.Wait && steps[len(steps)-3].Step.Reason == step.Reason &&
		steps[len(steps)-2].Step.Reason == rollout.ReasonWindow
	switch {
	case at.IsZero(), cameBack, idle > maxIdle:
		return time.Time{}
	case idle > 5:
		return clock.Latest(at, r.now.Add(time.Second<<idle))
	}
	return at
}

// look shows the machines to the health checks. The first step is taken on the snapshots as they were given.
func (r *run) look(isFirst bool) error {
	if r.observe(); r.Check != nil && !isFirst {
		if err := r.runCheck(); err != nil {
			return err
		}
	}
	return r.notePlansVerdicts()
}

func acts(step rollout.Step) bool {
	return step.Action == rollout.Create || step.Action == rollout.Delete || step.Action == rollout.Update
}

// updated returns the machines that the step updates.
func updated(step rollout.Step) []*machine.Snapshot {
	if step.Action != rollout.Update {
		return nil
	}
	return step.Subjects
}

func (r *run) carryOut(step rollout.Step) {
	for _, m := range slices.Concat(step.Machines, updated(step)) {
		r.byName[m.Name].claims = nil
	}
	r.stored.setbacks = step.Setbacks
	if !step.Attempt.At.IsZero() {
		r.stored.lastAttempt = step.Attempt
	}
	for _, m := range step.Machines {
		h := r.byName[m.Name]
		h.object.Deleting, h.object.DeletingSince, h.drainEnds = true, r.now, r.now.Add(r.DrainTime)
	}
	for _, m := range updated(step) {
		r.beginUpdate(r.byName[m.Name])
	}
	for _, domain := range step.Domains {
		h := &host{madeAt: r.now, spec: r.spec, bootsAt: r.now.Add(r.BootTime)}
		h.object = machine.Snapshot{Name: r.fleet.newName(), FailureDomain: domain, Created: r.now, Labels: r.labels}
		if r.add(h); !r.stored.lastAttempt.At.IsZero() {
			r.stored.history[h.object.Name] = r.stored.lastAttempt
		}
		last := &r.trace.Steps[len(r.trace.Steps)-1]
		last.Created = append(last.Created, h.object.Name)
	}
}

func (r *run) add(h *host) {
	h.run, h.row = r, &row{name: h.object.Name, domain: h.object.FailureDomain}
	r.hosts, r.byName[h.object.Name], r.trace.rows = append(r.hosts, h), h, append(r.trace.rows, h.row)
}

func (r *run) elapsed() time.Duration { return r.now.Sub(r.Start) }
