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
	if c.inPlace != nil { // or a wiped status would turn an update into a deletion
		c.rollouts.pass(func(d *due) hold { return c.spare.doubt(d.machine) })
	}
	c.chooseExtra(c.rollouts.free().machines())
	c.rollouts.pass(c.ownRestart)
	rivals := c.rivals()
	if len(rivals) > 0 {
		c.passBudgets(rivals) // early, since peers cannot see this pool's room or its turn
	}
	replacements.pass(func(d *due) hold { return c.spare.host(d.machine) })
	if c.unavailable == 0 {
		c.rollouts.pass(c.keepStandby(c.rollouts, state.InService))
	}
	c.rollouts.pass(c.domainTurn())
	c.limitOwnRepairs()
	if len(rivals) == 0 {
		c.passBudgets(nil)
	}
	c.rollouts.pass(c.scaleDownFirst())
	c.isSlowed = c.plan.OneDomainAtATime || c.plan.SlowStart || slices.ContainsFunc(c.outdated, c.isUpdatable) ||
		len(c.rollouts.heldBy(ReasonUpdating, ReasonJoining))+len(slices.Concat(c.surplus, c.outdatedSurplus, c.rollouts).refused()) > 0
	c.earnSurge()
}

// earnSurge notes the machines that get a replacement before they go.
func (c *crew) earnSurge() {
	updates, rollouts := split(c.rollouts.free().machines(), c.isUpdate)
	if c.unavailable == 0 {
		rollouts = append(rollouts, c.lastInLine(updates, 1)...) // one machine is enough for all updates
	}
	// A protected machine gets a replacement too, so that someone can delete it by hand.
	for _, d := range slices.SortedFunc(slices.Values(c.rollouts.heldBy(ReasonProtected)), byMachine) {
		if !c.isSlowed && gravest(sight(d), c.ownRestart(d)).reason == "" && c.books.Admit(c.claim(d)) == nil {
			rollouts = append(rollouts, d.machine)
		}
	}
	c.repaired = c.repairs.free().machines()
	c.replaced = slices.Concat(c.repaired, without(rollouts, c.repaired))
}

// slowStart returns the rollout's own limits. Together they are at most the number of
// up-to-date machines that count, and at least one. The surge comes first, if it can be used.
func (c *crew) slowStart() (surge, unavailable int) {
	if !c.plan.SlowStart {
		return c.surge, c.unavailable
	}
	wave := max(1, filters.Count(c.upToDate, c.countsTowardFloor))
	if len(c.replaced) > len(c.repaired) {
		surge = min(c.surge, wave)
	}
	return surge, min(c.unavailable, wave-min(surge, max(0, c.spare.hosts)))
}

func (c *crew) protection(d *due) hold {
	return hold{reason: ReasonProtected}.onlyIf(c.plan.Protected != nil && c.plan.Protected(d.machine))
}

func sight(d *due) hold { return hold{reason: ReasonUnobservable}.onlyIf(d.machine.Unobservable) }

// ownRestart holds a machine in mid-update. It also keeps an update from starting in mid-repair.
func (c *crew) ownRestart(d *due) hold {
	return gravest(hold{reason: ReasonUpdating}.onlyIf(d.machine.Updating), hold{reason: ReasonRepairing}.onlyIf(d.machine.Repairing && c.isUpdate(d.machine)))
}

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
