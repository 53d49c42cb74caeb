package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
)

// passGates puts the agenda through the gates, in order. The floor comes after them, and is a part of each rule.
// The surplus has met protection and the floor already, when it was chosen.
func (c *crew) passGates() {
	replacements := slices.Concat(c.repairs, c.rollouts)
	c.agenda().pass(func(*due) hold { return c.suspension() })
	replacements.pass(c.protection)
	replacements.pass(sight)
	c.rollouts.pass(ownUpdate)
	rivals := c.rivals()
	if len(rivals) > 0 {
		c.passBudgets(rivals) // early, since peers cannot see this pool's room or its turn
	}
	replacements.pass(func(d *due) hold { return c.spare.host(d.machine) })
	c.rollouts.pass(c.domainTurn())
	if len(rivals) == 0 {
		c.passBudgets(nil)
	}
	c.rollouts.pass(c.scaleDownFirst())

	c.isSlowed = c.plan.OneDomainAtATime || len(slices.Concat(c.surplus, c.outdatedSurplus, c.rollouts).refused()) > 0
	c.replaced = slices.Concat(c.repairs.free().machines(), without(c.rollouts.free().machines(), c.repairs.free().machines()))
	// A protected machine gets a replacement too, so that someone can delete it by hand.
	for _, d := range slices.SortedFunc(slices.Values(c.rollouts.heldBy(ReasonProtected)), byMachine) {
		if !c.isSlowed && gravest(sight(d), ownUpdate(d)).reason == "" && c.books.Admit(c.claim(d)) == nil {
			c.replaced = append(c.replaced, d.machine)
		}
	}
}

func (c *crew) protection(d *due) hold {
	return hold{reason: ReasonProtected}.onlyIf(c.plan.Protected != nil && c.plan.Protected(d.machine))
}

func sight(d *due) hold { return hold{reason: ReasonUnobservable}.onlyIf(d.machine.Unobservable) }

func ownUpdate(d *due) hold { return hold{reason: ReasonUpdating}.onlyIf(d.machine.Updating) }

// domainTurn holds the machines outside the one domain that the rollout may disturb now.
func (c *crew) domainTurn() func(*due) hold {
	if !c.plan.OneDomainAtATime {
		return func(*due) hold { return hold{} }
	}
	turn, begun := map[string]bool{}, map[string]bool{}
	for _, m := range c.owned {
		if filters.Deleting(m) || state.Restarting(m) || c.isWarming(m) || !m.Outdated && !state.InService(m) {
			turn[m.FailureDomain] = true
		}
		begun[m.FailureDomain] = begun[m.FailureDomain] || !m.Outdated
	}
	// If every domain is whole, the turn goes to one that the budgets admit. Then comes one with a
	// dead machine, since the floor may keep all the others. Then comes one that has been begun.
	if candidates := c.rollouts.free(); len(turn) == 0 && len(candidates) > 0 {
		for _, preferred := range []func(*due) bool{
			func(d *due) bool { return c.books.Refusal(c.claim(d)) == nil },
			func(d *due) bool { return !state.InService(d.machine) },
			func(d *due) bool { return begun[d.machine.FailureDomain] },
		} {
			if some := candidates.where(preferred); len(some) > 0 {
				candidates = some
			}
		}
		turn[c.policy.Victim(c.choosing(candidates.machines())).FailureDomain] = true
	}
	return func(d *due) hold {
		return hold{reason: ReasonOtherDomain}.onlyIf(len(turn) > 1 || !turn[d.machine.FailureDomain])
	}
}

// scaleDownFirst holds the rollout while a budget defers a scale-down. Otherwise it would shrink the pool in its place.
func (c *crew) scaleDownFirst() func(*due) hold {
	h := slices.Concat(c.surplus, c.outdatedSurplus).refused().merged().onlyIf(c.scaleDown() > 0)
	return func(*due) hold { return hold{reason: h.reason, until: h.until} }
}
