package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
)

func (c *crew) decide(onlyRepairs bool) (decision, error) {
	defer c.books.Release()
	c.writeAgenda(onlyRepairs)
	c.passGates()
	step, err := c.move()
	step.detail.size, step.detail.replicas = len(c.staying), c.replicas
	return decision{pool: &c.pool, step: step, due: slices.Concat(c.agenda(), c.passedOver)}, err
}

// move follows the numbered rules of [Workers.Next].
func (c *crew) move() (Step, error) {
	if h := c.suspension(); h.reason != "" {
		return h.step(time.Time{}), nil
	}
	surplus, spare := c.surplus.free(), c.spare
	if _, unavailable := c.slowStart(); unavailable < c.unavailable {
		spare = c.allowance(unavailable)
	}
	if c.isSlowed {
		surplus = append(surplus, c.outdatedSurplus.free()...)
	}
	repairs, rollouts := c.spare.forRepairs().gate(c.policy.ForRepair(), c.repairs), spare.gate(c.policy, c.rollouts)
	switch {
	case slices.ContainsFunc(surplus.machines(), filters.DeleteRequested): // rule 1, and rule 3 along with it
		return c.shrink(surplus), nil
	case len(repairs) > 0: // rule 2
		return deletion(ReasonRepair, repairs...), nil
	case len(surplus) > 0: // rule 3
		return c.shrink(surplus), nil
	}
	if step, err := c.create(); err != nil || len(step.Domains) > 0 { // rule 4
		return step, err
	}
	if len(rollouts) > 0 { // rule 5
		return c.rolloutOf(rollouts...), nil
	}
	return c.standstill(), nil // rule 6
}

func (c *crew) shrink(surplus agenda) Step {
	victims := c.policy.Victims(c.choosing(surplus.machines()), len(surplus)) // it was chosen in parts
	if len(surplus.where(isRollout)) == len(surplus) {
		return deletion(ReasonOutdated, victims...)
	}
	return deletion(ReasonScaleDown, victims...)
}

// missing returns how many machines to create, were there room.
func (c *crew) missing() int {
	surge, draining := 0, len(c.owned)-len(c.staying)
	if len(c.replaced) > 0 {
		forRollouts, _ := c.slowStart()
		surge = min(c.surge, forRollouts+len(c.repaired))
	}
	if c.plan.CreateWhileDeleting {
		draining = 0
	}
	return c.replicas - len(c.staying) + min(len(c.replaced), surge-draining)
}

func (c *crew) create() (Step, error) {
	n := c.missing()
	if n <= 0 {
		return Step{}, nil
	}
	replaced, repaired := among(c.replaced), among(c.repaired)
	leaving := filters.Or(filters.And(awaitsRollout, filters.Not(c.isUpdate)), replaced)
	// One domain at a time, the holes are filled first. The surge then goes to the domain in turn.
	if short := c.replicas - len(c.staying); c.plan.OneDomainAtATime && short > 0 {
		n, leaving = min(n, short), repaired
	} else if c.plan.OneDomainAtATime {
		leaving = replaced
	}
	domains, err := c.room.place(c.owned, leaving, n)
	if err != nil {
		return Step{}, fmt.Errorf("Replicas %d: %w", c.replicas, err)
	}
	return creation(domains, c.replaced), nil
}
