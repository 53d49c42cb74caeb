package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// due lists the repairs, the surplus and the rollouts.
func (p *workerPlanner) due() []due {
	list := make([]due, 0, len(p.old))
	for _, m := range filters.Select(p.awaiting, filters.Not(filters.Deleting)) {
		list = append(list, p.repairOf(m))
	}
	surplus, named := p.surplus()
	list = append(list, surplus...)
	for _, m := range p.old {
		list = append(list, p.rolloutOf(m))
	}
	return append(list, named...)
}

// surplus turns the count of machines above Replicas into a set. It also returns the machines that
// were asked to be deleted, and are passed over.
func (p *workerPlanner) surplus() (list, named []due) {
	extra := len(p.staying) - p.replicas
	if extra <= 0 {
		return nil, nil
	}
	choice := surplusChoice{workerPlanner: p, spare: p.allowance(p.maxUnavailable)}
	list, named = choice.ofNamed(extra)
	list = slices.Concat(list, choice.ofCurrent(), choice.ofOld())
	if len(choice.chosen) >= extra {
		return list, nil
	}
	return list, named
}

// A surplusChoice is the surplus while it is being chosen. It prefers machines that can go now.
type surplusChoice struct {
	*workerPlanner
	spare  allowance
	chosen []*machine.Snapshot
}

// ofNamed chooses among the machines that were asked to be deleted.
func (c *surplusChoice) ofNamed(n int) (picked, others []due) {
	named := filters.Select(c.staying, filters.DeleteRequested)
	if c.spare.exempt = c.aboveCeiling(); slices.ContainsFunc(named, filters.And(filters.Unobservable, filters.Not(c.isProtected))) {
		n = c.spare.exempt // the floor cannot be judged
	}
	picked, others = c.choose(n, c.frozenLast(named)...)
	c.spare.exempt = 0

	scaleDown := c.scaleDownWithout(len(c.chosen) - filters.Count(c.chosen, c.needsRollout))
	for i, d := range picked {
		if c.needsRollout(d.machine) {
			if scaleDown--; scaleDown < 0 {
				picked[i].kind = health.KindRollout // it is replaced, and only goes ahead of its turn
			}
		}
	}
	return picked, because(passedOver, others)
}

// ofCurrent chooses among the up-to-date machines. A replacement is never surplus.
// The machine that awaits repair is, once it can be spared.
func (c *surplusChoice) ofCurrent() []due {
	awaiting, others := split(without(c.current, c.chosen), c.awaitsRepair)
	if filters.Count(others, c.countsTowardFloor) < c.replicas {
		awaiting = filters.Select(awaiting, filters.Not(filters.Or(c.isAvailable, filters.Unobservable)))
	}
	pickedAwaiting, keptAwaiting := c.choose(min(len(awaiting), len(awaiting)+len(others)-c.replicas), awaiting)
	picked, kept := c.choose(len(others)-c.replicas, c.untriedFirst(others)...)
	return slices.Concat(pickedAwaiting, keptAwaiting, picked, kept)
}

// ofOld chooses the rest of a scale-down among the machines that need a rollout.
func (c *surplusChoice) ofOld() []due {
	n := c.scaleDown() - len(c.chosen)
	if n <= 0 {
		return nil
	}
	picked, _ := c.choose(n, c.frozenLast(filters.Select(without(c.old, c.chosen), filters.Not(filters.Unobservable)))...)
	return because(outdatedSurplus, picked)
}

// choose picks n machines, from each group in turn. If too few can go, it returns the others as well.
func (c *surplusChoice) choose(n int, groups ...[]*machine.Snapshot) (picked, others []due) {
	for _, candidates := range groups {
		if len(picked) >= n || len(candidates) == 0 {
			continue
		}
		victims := c.spare.take(c.policy, c.choosing(filters.Select(candidates, filters.Not(c.isProtected)), c.chosen...), n-len(picked))
		for _, m := range victims {
			picked, c.chosen = append(picked, surplusOf(m)), append(c.chosen, m)
		}
	}
	if len(picked) < n {
		for _, m := range without(slices.Concat(groups...), c.chosen) {
			d, lacking := surplusOf(m), c.spare.keeps(m)
			d.lacking = &lacking
			others = append(others, d)
		}
	}
	return picked, others
}

func because(c cause, list []due) []due {
	for i := range list {
		list[i].cause = c
	}
	return list
}

// untriedFirst is frozenLast, unless no machine seems to work. The old ones did once, so the young ones then go first.
func (p *workerPlanner) untriedFirst(machines []*machine.Snapshot) [][]*machine.Snapshot {
	if slices.ContainsFunc(p.staying, p.isInService) {
		return p.frozenLast(machines)
	}
	young, old := split(machines, p.isYoung)
	return [][]*machine.Snapshot{young, old}
}

// frozenLast puts last the working machines that a budget lets none of go. A budget that is merely full
// is waited for, or the spread would end uneven.
func (p *workerPlanner) frozenLast(machines []*machine.Snapshot) [][]*machine.Snapshot {
	frozen, others := split(machines, func(m *machine.Snapshot) bool {
		r := p.book.Full(surplusOf(m).claim())
		return r != nil && r.Most == 0 && p.isInService(m)
	})
	return [][]*machine.Snapshot{others, frozen}
}

// scaleDown returns how many staying machines are neither replicas nor replacements.
func (p *workerPlanner) scaleDown() int { return p.scaleDownWithout(0) }

// scaleDownWithout is scaleDown once n up-to-date machines have gone. Those replace nothing.
func (p *workerPlanner) scaleDownWithout(n int) int {
	return p.excess(len(p.staying)-n, len(p.staying)-n-filters.Count(p.old, awaitsNewSpec), p.ceiling)
}

func awaitsNewSpec(m *machine.Snapshot) bool { return m.Outdated && !m.Updating }

// aboveCeiling returns how many staying machines no surge can explain.
func (p *workerPlanner) aboveCeiling() int {
	n := len(p.staying) - p.replicas
	if len(p.old) > 0 || slices.ContainsFunc(p.awaiting, p.isAvailable) {
		n -= p.ceiling
	}
	return max(0, n)
}
