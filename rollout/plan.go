package rollout

import (
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Plan is a [ControlPlane] or [Workers].
type Plan interface {
	Next(now time.Time) (Step, error)
	Explain(now time.Time) (Explanation, error)

	survey(now time.Time) (planner, error)
}

// A planner is a plan that has been checked, at one moment.
type planner interface {
	common() *pool

	// decide may be called again, after the books have changed. With onlyRepairs, nothing else need be due.
	decide(onlyRepairs bool) (decision, error)

	// holes returns how many machines below Replicas the pool can create now.
	holes() int
}

// A decision is a step, and the holds behind it.
type decision struct {
	*pool
	step Step          // points to marked machines
	due  func() agenda // of two entries for one machine, the first speaks for it

	domainIsInnocent filters.Func // of a machine that failed to join
}

func decide(plan Plan, now time.Time) (d decision, err error) {
	p, err := plan.survey(now)
	if err == nil {
		d, err = p.decide(false)
	}
	if err != nil {
		return decision{}, fmt.Errorf("rollout: %w", err)
	}
	return d, nil
}

func next(plan Plan, now time.Time) (Step, error) {
	d, err := decide(plan, now)
	if err != nil {
		return Step{}, err
	}
	return d.finish(), nil
}

// finish returns the step as the caller gets it.
func (d decision) finish() Step {
	step := d.unmark(d.step)
	step.Setbacks = d.room.setbacks.after(step, d.owned, d.domainIsInnocent, d.now)
	if len(step.Domains)+len(step.disrupted()) == 0 && d.suspension().reason == "" {
		step.RecheckAt = clock.Earliest(step.RecheckAt, d.changeAt)
	}
	return step
}

func creation(domains []string, replaced []*machine.Snapshot) Step {
	step := gravest(holdOver(ReasonReplacement, replaced), hold{reason: ReasonScaleUp}).step(time.Time{})
	step.Domains = domains
	return step
}

func deletion(reason Reason, victims ...*machine.Snapshot) Step {
	return Step{Action: Delete, Reason: reason, Repair: reason == ReasonRepair, Machines: victims}
}
