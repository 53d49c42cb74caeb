package rollout

import (
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Plan is a [ControlPlane] or [Workers].
type Plan interface {
	Next(now time.Time) (Step, error)
	Explain(now time.Time) (Explanation, error)

	survey(now time.Time) (planner, error)
}

// A planner is a plan that has been surveyed. It goes through four stages, each in files of that name:
//
//	survey  the checked input, and the facts about each machine
//	due     each machine that should go or be updated, with its cause
//	gates   one table of rules, each of which may hold some of those machines
//	step    read from what is due and what holds it
type planner interface {
	surveyed() *survey

	// decide runs the last three stages. It changes nothing, so a fleet may call it again.
	decide(share) (decision, error)

	// holes returns how many machines below Replicas the pool can create now.
	holes() int

	// unfinished returns the machines for which the workers of later pools wait.
	unfinished() []*machine.Snapshot
}

// A share is what a fleet has to say in one pool's decision. A plan alone has the zero share.
type share struct {
	book         ledger.Book
	repairsFirst bool // repairs get their slots before the pool's own scale-down does
	controlPlane hold // on the rollouts of workers, while an earlier control plane is unfinished

	// mayBeRestored says that such a control plane has no machine that has joined. Its workers may have lost their statuses too.
	mayBeRestored bool
}

// A decision is a step, and the holds behind it.
type decision struct {
	*survey
	step   Step
	agenda agenda // of two entries for one machine, the first speaks for it
}

func decide(plan Plan, now time.Time) (d decision, err error) {
	p, err := plan.survey(now)
	if err == nil {
		d, err = p.decide(share{})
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
	step := d.step
	step.detail.verdicts, step.detail.misplaced = d.verdicts, map[string]bool{}
	for m := range d.misplaced {
		step.detail.misplaced[m.Name] = true
	}
	if len(step.Domains)+len(step.disrupted()) == 0 && d.pause.isZero() {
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
