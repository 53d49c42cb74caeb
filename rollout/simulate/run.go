package simulate

import (
	"fmt"
	"strconv"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// A run is a world in motion.
type run struct {
	World
	terms
	stored view // what the controller has stored or been told, apart from the machines

	now    time.Time
	active []Fault
	hosts  []*host
	byName map[string]*host // also those that are gone
	labels map[string]string
	named  int // the number in the last new name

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

	beganEven  bool
	wasSteered bool // at the start, a setback or a machine had a say in who goes or where

	trace Trace
}

type stepFunc func(view, time.Time) (rollout.Step, error)

func (w World) run(t terms, first view, next stepFunc) (Trace, error) {
	r, err := w.start(t, first)
	if err != nil {
		return Trace{}, fmt.Errorf("simulate: %w", err)
	}
	if err = r.toRest(next); err != nil {
		err = fmt.Errorf("simulate: %w", err)
	}
	r.observe()
	r.drawColumn()
	r.trace.Final = r.shown()
	return r.trace, err
}

func (r *run) toRest(next stepFunc) error {
	for idle := 0; ; idle++ {
		r.advance()
		step, acted, err := r.reconcile(next)
		if err != nil {
			return err
		}
		r.drawColumn()

		event := r.nextEvent()
		if acted || !event.IsZero() {
			idle = 0
		}
		then := clock.Earliest(event, r.recheck(step, idle))
		if then.IsZero() {
			return r.judgeRest(step)
		}
		if !r.nextEdge().IsZero() {
			r.wasted = 0 // replacements may fail for as long as a fault lasts
		}
		r.now = then
	}
}

// maxIdle is how often the controller may ask to be called again while nothing happens.
// The calls come further and further apart, so the last is about two years after the first.
const maxIdle = 25

// recheck returns when to call the controller again, after so many calls that changed nothing.
func (r *run) recheck(step rollout.Step, idle int) time.Time {
	at := r.soonest(step.RecheckAt, r.admissionAt)
	if step.Action == rollout.None && r.hasConverged() && all(r.hosts, r.isWell) && (!r.rebalance || r.isEven()) {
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

// reconcile takes steps at one moment, until one does nothing.
func (r *run) reconcile(next stepFunc) (step rollout.Step, acted bool, err error) {
	for {
		// The first step is taken on the snapshots as they were given.
		isFirst := len(r.trace.Steps) == 0
		if r.observe(); r.Check != nil && !isFirst {
			if err := r.runCheck(); err != nil {
				return step, acted, err
			}
		}
		if err := r.notePlansVerdicts(); err != nil {
			return step, acted, err
		}
		if step, err = next(r.view(), r.now); err != nil {
			return step, acted, fmt.Errorf("at %s: %w", short(r.elapsed()), err)
		}
		r.record(step)
		if err := r.judgeForm(step); err != nil {
			return step, acted, err
		}
		err = r.judgeStep(step)
		if r.carryOut(step); err != nil {
			return step, acted, err
		}
		if acts(step) {
			acted = true
		} else if r.Check == nil || !isFirst {
			return step, acted, nil
		}
	}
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
		h.object = machine.Snapshot{Name: r.newName(), FailureDomain: domain, Created: r.now, Labels: r.labels}
		if r.add(h); !r.stored.lastAttempt.At.IsZero() {
			r.stored.history[h.object.Name] = r.stored.lastAttempt
		}
		last := &r.trace.Steps[len(r.trace.Steps)-1]
		last.Created = append(last.Created, h.object.Name)
	}
}

func (r *run) add(h *host) {
	h.row = &row{name: h.object.Name, domain: h.object.FailureDomain}
	r.hosts, r.byName[h.object.Name], r.trace.rows = append(r.hosts, h), h, append(r.trace.rows, h.row)
}

func (r *run) newName() string {
	for {
		r.named++
		name := newPrefix + strconv.Itoa(r.named)
		if r.byName[name] == nil {
			return name
		}
	}
}

func (r *run) elapsed() time.Duration { return r.now.Sub(r.Start) }
