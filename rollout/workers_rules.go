package rollout

import (
	"fmt"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// move follows the numbered rules of [Workers.Next].
func (f *fleet) move() (Step, error) {
	if f.Paused || f.Deleting {
		return suspended(f.Paused), nil
	}
	if slices.ContainsFunc(f.surplus, filters.DeleteRequested) { // rule 1, and rule 3 along with it
		if slices.ContainsFunc(f.surplus, f.shrinksPool) {
			return deletion(ReasonScaleDown, f.surplus), nil
		}
		return deletion(ReasonOutdated, f.surplus), nil
	}
	if victims := f.spare.forRepairs().take(f.Policy.ForRepair(), f.pool(f.repairs), len(f.repairs)); len(victims) > 0 { // rule 2
		return deletion(ReasonRepair, victims), nil
	}
	if len(f.surplus) > 0 { // rule 3
		return deletion(ReasonScaleDown, f.surplus), nil
	}
	if step, err := f.create(); err != nil || len(step.Domains) > 0 { // rule 4
		return step, err
	}
	spare := f.spare
	if victims := spare.take(f.Policy, f.pool(f.rollouts), len(f.rollouts)); len(victims) > 0 { // rule 5
		return deletion(ReasonOutdated, victims), nil
	}
	return f.standstill(), nil // rule 6
}

func deletion(reason Reason, victims []*machine.Snapshot) Step {
	return Step{Action: Delete, Reason: reason, Repair: reason == ReasonRepair, Machines: victims}
}

// shrinksPool reports whether deleting m is a scale-down, and not a part of the rollout.
func (f *fleet) shrinksPool(m *machine.Snapshot) bool { return !m.Outdated || f.excess() > 0 }

// excess returns how many staying machines are neither replicas nor replacements.
func (f *fleet) excess() int { return len(f.staying) - f.Replicas - min(f.surge, len(f.upToDate)) }

// replaced returns the machines for which replacements are created. A protected
// machine gets one too, so that someone can delete it by hand.
func (f *fleet) replaced() []*machine.Snapshot {
	protected := filters.Select(f.outdated, func(m *machine.Snapshot) bool { return f.isProtected(m) && !m.Unobservable })
	return slices.Concat(f.repairs, without(f.rollouts, f.repairs), protected)
}

func (f *fleet) create() (Step, error) {
	replaced, ceiling := f.replaced(), f.Replicas
	if len(replaced) > 0 {
		ceiling += f.surge
	}
	n := min(f.Replicas-(len(f.staying)-len(replaced)), ceiling-len(f.byName))
	if n <= 0 {
		return Step{}, nil
	}
	step := about(Create, ReasonReplacement, replaced)
	if len(replaced) == 0 {
		step.Reason = ReasonScaleUp
	}
	var err error
	if step.Domains, err = layout(f.Owned, among(f.repairs), f.Domains, f.Seed).PlaceN(n); err != nil {
		return Step{}, fmt.Errorf("Replicas %d: %w", f.Replicas, err)
	}
	return step, nil
}
