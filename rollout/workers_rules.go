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
		if slices.ContainsFunc(f.surplus, f.shrinks) {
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

// replaced returns the machines for which replacements are created. A protected machine
// gets one too, so that someone can delete it by hand, unless that would outrun the pace.
func (f *fleet) replaced() []*machine.Snapshot {
	replaced := slices.Concat(f.repairs, without(f.rollouts, f.repairs))
	if f.Protected == nil || f.isPaced() {
		return replaced
	}
	return append(replaced, filters.Select(f.outdated, func(m *machine.Snapshot) bool { return f.Protected(m) && !m.Unobservable })...)
}

// missing returns how many machines to create, were there room.
func (f *fleet) missing(replaced []*machine.Snapshot) int {
	ceiling, size := f.Replicas, len(f.byName)
	if len(replaced) > 0 {
		ceiling += f.surge
	}
	if f.CreateWhileDeleting {
		size = len(f.staying)
	}
	return min(f.Replicas-(len(f.staying)-len(replaced)), ceiling-size)
}

func (f *fleet) create() (Step, error) {
	replaced := f.replaced()
	n, leaving := f.missing(replaced), filters.Or(filters.Outdated, among(f.repairs))
	if n <= 0 {
		return Step{}, nil
	}
	// One domain at a time, the holes are filled first. The surge then goes to the domain in turn.
	if short := f.Replicas - len(f.staying); f.OneDomainAtATime && short > 0 {
		n, leaving = min(n, short), among(f.repairs)
	} else if f.OneDomainAtATime {
		leaving = among(replaced)
	}

	step := about(Create, ReasonReplacement, replaced)
	if len(replaced) == 0 {
		step.Reason = ReasonScaleUp
	}
	var err error
	if step.Domains, err = f.room.place(f.Owned, leaving, n); err != nil {
		return Step{}, fmt.Errorf("Replicas %d: %w", f.Replicas, err)
	}
	return step, nil
}
