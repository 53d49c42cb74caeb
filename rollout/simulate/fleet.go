package simulate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// A fleet is the pools of a world, on one clock. A plan that runs alone is a fleet of one.
type fleet struct {
	runs     []*run
	budgets  []health.Budget
	breakers []health.Breaker
	named    int // the number in the last new name
}

type stepFunc func([]rollout.Plan, time.Time) ([]rollout.Step, error)

func (w World) run(f *fleet, pools []pool, next stepFunc) (traces []Trace, err error) {
	for _, p := range pools {
		f.runs = append(f.runs, w.start(f, p))
	}
	if err := f.validate(w); err != nil {
		return nil, fmt.Errorf("simulate: %w", err)
	}
	if err = f.toRest(w.Start, next); err != nil {
		err = fmt.Errorf("simulate: %w", err)
	}
	for _, r := range f.runs {
		r.observe()
		r.drawColumn()
		r.trace.Final = r.shown()
		traces = append(traces, r.trace)
	}
	return traces, err
}

func (f *fleet) toRest(now time.Time, next stepFunc) error {
	for idle := 0; ; idle++ {
		for _, r := range f.runs {
			r.now = now
			r.advance()
		}
		steps, acted, err := f.reconcile(now, next)
		if err != nil {
			return err
		}
		var then time.Time
		for _, r := range f.runs {
			r.drawColumn()
			if then = clock.Earliest(then, r.nextEvent()); !r.nextEdge().IsZero() {
				r.wasted = 0 // replacements may fail for as long as a fault lasts
			}
		}
		if acted || !then.IsZero() {
			idle = 0
		}
		for i, r := range f.runs {
			then = clock.Earliest(then, r.recheck(steps[i], idle))
		}
		if now = then; now.IsZero() {
			return f.each(func(i int, r *run) error { return r.judgeRest(steps[i]) })
		}
	}
}

// reconcile takes steps at one moment, until none does anything.
func (f *fleet) reconcile(now time.Time, next stepFunc) (steps []rollout.Step, acted bool, err error) {
	for len(f.runs) > 0 {
		first := f.runs[0]
		isFirst, seen := len(first.trace.Steps) == 0, make([]rollout.Plan, len(f.runs))
		if err := f.each(func(_ int, r *run) error { return r.look(isFirst) }); err != nil {
			return nil, acted, err
		}
		for i, r := range f.runs {
			seen[i] = r.plan(r.view())
		}
		if steps, err = next(seen, now); err == nil && len(steps) != len(f.runs) {
			err = fmt.Errorf("%s for %s", phrase.Count(len(steps), "step"), phrase.Count(len(f.runs), "pool"))
		}
		if err != nil {
			return nil, acted, fmt.Errorf("at %s: %w", short(first.elapsed()), err)
		}
		if err := f.take(steps); err != nil {
			return nil, acted, err
		}
		if slices.ContainsFunc(steps, acts) {
			acted = true
		} else if first.Check == nil || !isFirst {
			break
		}
	}
	return steps, acted, nil
}

// take judges the steps together, since they are carried out at once. One that breaks a law is carried out too, for the timeline.
func (f *fleet) take(steps []rollout.Step) error {
	for i, r := range f.runs {
		r.record(steps[i])
	}
	if err := f.each(func(i int, r *run) error { return r.judgeForm(steps[i]) }); err != nil {
		return err
	}
	starvation := f.judgeTurns(steps)
	for i, r := range f.runs {
		r.noteClaims(steps[i])
	}
	err := f.each(func(i int, r *run) error { return r.judgeStep(steps[i]) })
	for i, r := range f.runs {
		r.carryOut(steps[i])
	}
	return cmp.Or(err, starvation)
}

// each stops at the first error. In a fleet of several pools, that says which it is about.
func (f *fleet) each(do func(int, *run) error) error {
	for i, r := range f.runs {
		if err := do(i, r); err != nil && len(f.runs) > 1 {
			return fmt.Errorf("Pools[%d]: %w", i, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) hosts() (all []*host) {
	for _, r := range f.runs {
		all = append(all, r.hosts...)
	}
	return all
}

func (f *fleet) has(name string) bool {
	return slices.ContainsFunc(f.runs, func(r *run) bool { return r.byName[name] != nil })
}

const newPrefix = "new-"

func (f *fleet) newName() string {
	for {
		f.named++
		if name := newPrefix + strconv.Itoa(f.named); !f.has(name) {
			return name
		}
	}
}

func (f *fleet) validate(w World) error {
	isMachine := func(name string) bool {
		digits, isNew := strings.CutPrefix(name, newPrefix)
		n, _ := strconv.Atoi(digits)
		return f.has(name) || isNew && n > 0
	}
	isDomain := func(domain string) bool {
		return slices.ContainsFunc(f.runs, func(r *run) bool { return slices.Contains(r.domains, domain) || byDomain(r.hosts)[domain] > 0 })
	}
	for i, fault := range w.Faults {
		if err := fault.validate(isMachine, isDomain); err != nil {
			return fmt.Errorf("Faults[%d]: %w", i, err)
		}
	}
	return cmp.Or(clock.NotNegative("BootTime", w.BootTime), clock.NotNegative("DrainTime", w.DrainTime))
}
