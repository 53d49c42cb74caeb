package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/books"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// chooseSurplus turns the count of machines above Replicas into a set.
func (c *crew) chooseSurplus() {
	extra := len(c.staying) - c.replicas
	if extra <= 0 {
		return
	}
	spare := c.spare
	var chosen []*machine.Snapshot
	// choose adds n of the candidates. If there are not enough that may go, the others are due too, and held.
	choose := func(n int, groups ...[]*machine.Snapshot) (picked, held agenda) {
		for _, candidates := range groups {
			if len(picked) >= n || len(candidates) == 0 {
				continue
			}
			victims := spare.take(c.policy, c.choosing(filters.Select(candidates, filters.Not(c.plan.Protected)), chosen...), n-len(picked))
			picked, chosen = append(picked, agendaOf(health.KindScaleDown, victims)...), append(chosen, victims...)
		}
		if len(picked) < n {
			held = agendaOf(health.KindScaleDown, without(slices.Concat(groups...), chosen))
			held.pass(func(d *due) hold { return gravest(c.protection(d), spare.guard(d.machine)) })
		}
		return picked, held
	}

	named, n := filters.Select(c.staying, filters.DeleteRequested), extra
	if spare.unguarded = c.aboveCeiling(); slices.ContainsFunc(named, filters.And(filters.Unobservable, filters.Not(c.plan.Protected))) {
		n = spare.unguarded // the floor cannot be judged
	}
	c.surplus, c.passedOver = choose(n, c.frozenLast(named)...)
	spare.unguarded = 0
	outdated, upToDate := split(c.surplus, func(d *due) bool { return d.machine.Outdated })
	for _, d := range outdated[min(len(outdated), max(0, c.scaleDownWithout(len(upToDate)))):] {
		d.kind = health.KindRollout // it is replaced, and only goes ahead of its turn
	}

	// A replacement is never surplus. The machine that awaits repair is, once it can be spared.
	marked, others := split(without(c.upToDate, chosen), state.AwaitsRepair)
	if filters.Count(others, c.countsTowardFloor) < c.replicas {
		marked = filters.Select(marked, filters.Not(filters.Or(filters.Available, filters.Unobservable)))
	}
	picked, held := choose(min(len(marked), len(marked)+len(others)-c.replicas), marked)
	c.surplus = slices.Concat(c.surplus, picked, held)
	picked, held = choose(len(others)-c.replicas, c.frozenLast(others)...)
	c.surplus = slices.Concat(c.surplus, picked, held)

	if n := c.scaleDown() - len(chosen); n > 0 {
		c.outdatedSurplus, _ = choose(n, c.frozenLast(filters.Select(without(c.outdated, chosen), filters.Not(filters.Unobservable)))...)
	}
	if len(chosen) >= extra {
		c.passedOver = nil
	}
}

// frozenLast puts last the working machines that a budget lets none of go. A budget that is merely full
// is waited for, or the spread would end uneven.
func (c *crew) frozenLast(machines []*machine.Snapshot) [][]*machine.Snapshot {
	if len(c.books) == 0 {
		return [][]*machine.Snapshot{machines}
	}
	frozen, others := split(machines, func(m *machine.Snapshot) bool {
		r := c.books.Refusal(books.Claim{Machine: m, Kind: health.KindScaleDown})
		return r != nil && r.Most == 0 && state.InService(m)
	})
	return [][]*machine.Snapshot{others, frozen}
}

// scaleDown returns how many staying machines are neither replicas nor replacements.
func (c *crew) scaleDown() int { return c.scaleDownWithout(0) }

// scaleDownWithout is scaleDown once n up-to-date machines have gone. Those replace nothing.
func (c *crew) scaleDownWithout(n int) int {
	return c.excess(len(c.staying)-n, len(c.upToDate)-n+filters.Count(c.outdated, filters.Updating), c.surge)
}

// aboveCeiling returns how many staying machines no surge can explain.
func (c *crew) aboveCeiling() int {
	n := len(c.staying) - c.replicas
	if len(c.outdated) > 0 || slices.ContainsFunc(c.repairs.machines(), filters.Available) {
		n -= c.surge
	}
	return max(0, n)
}
