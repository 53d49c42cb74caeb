package rollout

import (
	"fmt"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// earnSurge notes the machines that have come as far as the floor, and get a replacement before they go.
func (c *crew) earnSurge() {
	free, held := split(c.rollouts, isFree)
	c.isSlowed = c.plan.OneDomainAtATime || c.plan.SlowStart || slices.ContainsFunc(c.outdated, c.isUpdatable) ||
		len(held.heldBy(ReasonUpdating, ReasonJoining)) > 0 ||
		len(slices.Concat(c.surplus, c.outdatedSurplus, held).refused()) > 0

	updates, rollouts := split(free.machines(), c.isUpdate)
	if c.unavailable == 0 && len(updates) > 0 && len(rollouts) < c.surge { // otherwise they share the surge of the others
		rollouts = append(rollouts, c.makesWayForStandby(updates)...)
	}
	// A protected machine gets a replacement too, so that someone can delete it by hand.
	for _, d := range slices.SortedFunc(slices.Values(held.heldBy(ReasonProtected)), byMachine) {
		if !c.isSlowed && !d.machine.Unobservable && !d.machine.Updating && c.books.Admit(c.claim(d)) == nil {
			rollouts = append(rollouts, d.machine)
		}
	}
	c.repaired = c.repairs.free().machines()
	c.replaced = slices.Concat(c.repaired, without(rollouts, c.repaired))
}

// makesWayForStandby returns the machine that goes for the one new machine that all updates share.
// That is one which must be replaced anyway, if its turn is still to come.
func (c *crew) makesWayForStandby(updates []*machine.Snapshot) []*machine.Snapshot {
	waiting := slices.Concat(c.rollouts.refused(), c.rollouts.heldBy(ReasonOtherDomain)).machines()
	if m := c.policy.Victim(c.choosing(filters.Select(waiting, filters.Not(c.isUpdate)))); m != nil {
		return []*machine.Snapshot{m}
	}
	return c.lastInLine(updates, 1)
}

// slowStart returns the rollout's own limits. Together they are at most the number of
// up-to-date machines that count, and at least one. The surge comes first, if it can be used.
func (c *crew) slowStart() (surge, unavailable int) {
	if !c.plan.SlowStart {
		return c.surge, c.unavailable
	}
	wave := max(1, filters.Count(c.upToDate, c.countsTowardFloor))
	if len(c.replaced) > len(c.repaired) {
		surge = min(c.surge, max(0, wave-c.updatesOnTrial()))
	}
	return surge, min(c.unavailable, wave-min(surge, max(0, c.spare.hosts)))
}

// updatesOnTrial returns how many updated machines do not count yet. A new machine above Replicas is none of them.
func (c *crew) updatesOnTrial() int {
	if c.inPlace == nil {
		return 0
	}
	onTrial := filters.Count(c.staying, filters.Not(filters.Or(awaitsRollout, c.countsTowardFloor)))
	return max(0, onTrial-max(0, len(c.staying)-c.replicas))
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
	isReplaced := func(m *machine.Snapshot) bool { return awaitsRollout(m) && !c.isUpdate(m) }
	// The machine that makes way for the updates is last in line. It leaves only if the surge reaches it.
	others := c.repaired
	if len(c.staying)-c.replicas+n >= len(c.replaced) {
		others = filters.Select(c.replaced, filters.Not(isReplaced))
	}
	leaving := filters.Or(isReplaced, among(others))
	// One domain at a time, the holes are filled first. The surge then goes to the domain in turn.
	if short := c.replicas - len(c.staying); c.plan.OneDomainAtATime && short > 0 {
		n, leaving = min(n, short), among(c.repaired)
	} else if c.plan.OneDomainAtATime {
		leaving = among(c.replaced)
	}
	domains, err := c.room.place(c.owned, leaving, n)
	if err != nil {
		return Step{}, fmt.Errorf("Replicas %d: %w", c.replicas, err)
	}
	return creation(domains, c.replaced), nil
}
