package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// A World is the setting of a run. Only Start is required.
type World struct {
	_ [0]func()

	Start     time.Time     // when the plan's snapshots were taken
	BootTime  time.Duration // from a create or an update until the machine works; the default is five minutes
	DrainTime time.Duration // from a delete until the machine is gone; the default is two minutes

	Faults []Fault

	// Check, unless nil, is a health check that runs beside the controller. It marks the
	// machines that the plan's budgets and these Breakers admit, and clears the mark of one
	// that recovers. It can read the node condition Ready, and a machine condition Ready
	// that is True while everything on the machine works. A plan's own Check can read the same.
	Check    *health.Check
	Breakers []health.Breaker

	// Strict holds the step to every option of the plan. It adds [LawWarmUp]
	// and [LawSpread], and the parts of the other laws that are marked as strict.
	Strict bool
}

// ControlPlane runs a control plane until it comes to rest.
//
// Before each step, the world fills a copy of the plan with what a controller would see:
// the machines, the replicas, the stored records, NeverInitialized and its Check's
// ObservedSince. It fills in Members only if the plan has some, or has RequireMembers. It says which
// are Live only if the plan does, and keeps SpecChanged current only if the plan has one.
// It then calls next.
// Pass [rollout.ControlPlane.Next] for a forecast, or your own function to test it.
//
// The error is a [*Violation] if a step breaks a [Law], or the run never rests. It is
// another error if the input is bad or next fails. The trace always has the run so far.
func (w World) ControlPlane(plan rollout.ControlPlane, next func(rollout.ControlPlane, time.Time) (rollout.Step, error)) (Trace, error) {
	if _, err := plan.Next(w.Start); err != nil || next == nil {
		return Trace{}, w.badInput(err)
	}
	return w.alone(poolOfControlPlane(plan), func(seen rollout.Plan, now time.Time) (rollout.Step, error) {
		return next(seen.(rollout.ControlPlane), now)
	})
}

// Workers runs a pool of workers until it comes to rest. It is otherwise like [World.ControlPlane].
func (w World) Workers(plan rollout.Workers, next func(rollout.Workers, time.Time) (rollout.Step, error)) (Trace, error) {
	if _, err := plan.Next(w.Start); err != nil || next == nil {
		return Trace{}, w.badInput(err)
	}
	return w.alone(poolOfWorkers(plan), func(seen rollout.Plan, now time.Time) (rollout.Step, error) {
		return next(seen.(rollout.Workers), now)
	})
}

// Fleet runs several pools on one clock, and returns a trace for each. It is otherwise like [World.ControlPlane].
// A fault that names no machine strikes every pool. The judge also holds the steps to the fleet's budgets and breakers.
func (w World) Fleet(plan rollout.Fleet, next func(rollout.Fleet, time.Time) ([]rollout.Step, error)) ([]Trace, error) {
	if _, err := plan.Next(w.Start); err != nil || next == nil {
		return nil, w.badInput(err)
	}
	var pools []pool
	for _, p := range plan.Pools {
		pools = append(pools, poolOf(p))
	}
	return w.run(&fleet{budgets: plan.Budgets, breakers: plan.Breakers}, pools, func(seen []rollout.Plan, now time.Time) ([]rollout.Step, error) {
		plan.Pools = seen
		return next(plan, now)
	})
}

func (w World) alone(p pool, next func(rollout.Plan, time.Time) (rollout.Step, error)) (Trace, error) {
	traces, err := w.run(&fleet{}, []pool{p}, func(seen []rollout.Plan, now time.Time) ([]rollout.Step, error) {
		step, err := next(seen[0], now)
		return []rollout.Step{step}, err
	})
	return append(traces, Trace{})[0], err
}

func (w World) badInput(planErr error) error {
	if w.Start.IsZero() {
		planErr = errors.New("Start is the zero time")
	}
	return fmt.Errorf("simulate: %w", cmp.Or(planErr, errors.New("the step function is nil")))
}
