package rollout

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

func (p workerPlanner) decide(fleet share) (decision, error) {
	p.book = p.book.With(fleet.book)
	gates := &workerGates{workerPlanner: &p, fleet: fleet}
	a := pass(p.due(), gates.table())
	step, err := p.step(a, gates.earned, fleet.controlPlane)
	step.detail.size, step.detail.replicas = len(p.staying), p.replicas
	step.Setbacks = p.setbacksAfter(p.room.setbacks, step.Machines, nil)
	return decision{&p.survey, step, a}, err
}

// step follows the numbered rules of [Workers.Next].
func (p *workerPlanner) step(a agenda, s surge, controlPlane hold) (Step, error) {
	shrinking, repairing := a.free(surplus), a.free(repairs)
	if s.isSlowed {
		shrinking = a.free(surplus | outdatedSurplus)
	}
	switch {
	case !p.pause.isZero():
		return p.pause.step(time.Time{}), nil
	case slices.ContainsFunc(shrinking.machines(), filters.DeleteRequested): // rule 1, and rule 3 along with it
		return p.shrink(shrinking), nil
	case len(repairing) > 0: // rule 2
		return deletion(ReasonRepair, p.inTurn(p.policy.ForRepair(), repairing)...), nil
	case len(shrinking) > 0: // rule 3
		return p.shrink(shrinking), nil
	case p.canCreate(s): // rule 4
		return p.create(s)
	}
	if rolling := a.free(rollouts); len(rolling) > 0 { // rule 5
		return p.advance(p.inTurn(p.policy, rolling)...), nil
	}
	return p.standstill(a.of(^passedOver), s, controlPlane), nil // rule 6
}

func (p *workerPlanner) inTurn(policy selection.Policy, a agenda) []*machine.Snapshot {
	return policy.Victims(p.choosing(a.machines()), len(a))
}

func (p *workerPlanner) shrink(a agenda) Step {
	if len(a.where((*entry).isRollout)) == len(a) {
		return deletion(ReasonOutdated, p.inTurn(p.policy, a)...)
	}
	return deletion(ReasonScaleDown, p.inTurn(p.policy, a)...)
}
