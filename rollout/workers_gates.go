package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// passGates puts the agenda through the gates of [Workers.Next], in order.
// The surplus has met protection and the floor already, when it was chosen.
func (c *crew) passGates() {
	replacements := slices.Concat(c.repairs, c.rollouts)

	c.agenda().pass(c.suspension().onAll())
	replacements.pass(c.protection)
	replacements.pass(sight)
	c.rollouts.pass(c.doubt.onlyIf(c.inPlace != nil).onAll()) // or a wiped status would turn an update into a deletion
	c.chooseExtra(c.rollouts)
	c.rollouts.pass(c.ownRestart)
	shared := c.shareSlotsWithPeers()
	replacements.pass(c.hostForReplacement)
	c.rollouts.pass(c.standbyForUpdates())
	c.rollouts.pass(c.domainTurn())
	c.limitOwnRepairs()
	if !shared {
		c.handOutSlots(nil)
	}
	c.rollouts.pass(c.scaleDownFirst())
	c.earnSurge()
}

// The floor is the last gate. A rule asks it only when its turn comes, so that a create ranks no machine.

func (c *crew) repairsAboveFloor() []*machine.Snapshot {
	return c.spare.forRepairs().letGo(c.policy.ForRepair(), c.repairs)
}

func (c *crew) rolloutsAboveFloor() []*machine.Snapshot {
	return c.forRollouts().letGo(c.policy, c.rollouts)
}

func (c *crew) protection(d *due) hold {
	return hold{reason: ReasonProtected}.onlyIf(c.plan.Protected != nil && c.plan.Protected(d.machine))
}

func sight(d *due) hold { return hold{reason: ReasonUnobservable}.onlyIf(d.machine.Unobservable) }

// ownRestart holds a machine in mid-update. It also keeps an update from starting in mid-repair.
func (c *crew) ownRestart(d *due) hold {
	if d.machine.Updating {
		return hold{reason: ReasonUpdating}
	}
	return hold{reason: ReasonRepairing}.onlyIf(d.machine.Repairing && c.isUpdate(d.machine))
}

func (c *crew) hostForReplacement(d *due) hold {
	if isRepair(d) {
		return c.spare.forRepairs().host(d.machine)
	}
	return c.spare.host(d.machine)
}

func (c *crew) standbyForUpdates() gate {
	return c.keepStandby(c.rollouts, func(m *machine.Snapshot) bool { return c.unavailable == 0 && state.InService(m) })
}

// domainTurn holds the machines outside the one domain that the rollout may disturb now.
func (c *crew) domainTurn() gate {
	if !c.plan.OneDomainAtATime {
		return nil
	}
	turn, begun := map[string]bool{}, map[string]bool{}
	for _, m := range c.owned {
		if filters.Deleting(m) || state.Restarting(m) || c.isWarming(m) || !c.original(m).Outdated && !state.InService(m) {
			turn[m.FailureDomain] = true
		}
		begun[m.FailureDomain] = begun[m.FailureDomain] || !m.Outdated
	}
	if len(turn) == 0 { // no turn goes to a machine that could not use it
		c.rollouts.pass(c.budgets)
	}
	// If every domain is whole, the turn goes to one with a dead machine, since the
	// floor may keep all the others. Then comes one that has been begun.
	if candidates := c.rollouts.free(); len(turn) == 0 && len(candidates) > 0 {
		for _, preferred := range []func(*due) bool{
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
// Rebalance takes a small scale-down for the end of a move, so a misplaced machine waits for any surplus.
func (c *crew) scaleDownFirst() gate {
	h := slices.Concat(c.surplus, c.outdatedSurplus).refused().merged()
	if h.reason == "" {
		return nil
	}
	shrinks := c.scaleDown() > 0
	return func(d *due) hold {
		return hold{reason: h.reason, until: h.until}.onlyIf(shrinks || c.misplaced[d.machine.Name])
	}
}
