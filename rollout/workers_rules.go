package rollout

import (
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
	return decision{pool: &c.pool, step: step, due: func() agenda {
		c.rolloutsAboveFloor() // an earlier rule may have given the step
		return slices.Concat(c.agenda(), c.passedOver)
	}}, err
}

// move follows the numbered rules of [Workers.Next].
func (c *crew) move() (Step, error) {
	if h := c.suspension(); h.reason != "" {
		return h.step(time.Time{}), nil
	}
	surplus := c.surplus.free()
	if c.isSlowed {
		surplus = append(surplus, c.outdatedSurplus.free()...)
	}
	switch repairs := c.repairsAboveFloor(); {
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
	if rollouts := c.rolloutsAboveFloor(); len(rollouts) > 0 { // rule 5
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
