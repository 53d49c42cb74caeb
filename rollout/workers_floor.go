package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// An allowance is how many more machines the floor and the room let go.
type allowance struct {
	crew *crew

	inService int // machines that work, though perhaps not for MinReady yet
	counting  int // machines that count toward the floor
	outdated  int // whatever their state
	proven    int // the same, without those that have yet to work for MinReady
	hosts     int // machines whose host cannot be used again
	unguarded int // machines that go whatever the other counts say

	// No machine has joined, and none may be unavailable. Any young one may be the one that works.
	isBlind bool
}

func (c *crew) allowance(unavailable int) allowance {
	floor := c.replicas - unavailable
	a := allowance{crew: c, hosts: c.vacancy.free + len(c.staying) - c.replicas}
	for _, m := range c.staying {
		a.add(m, 1)
	}
	a.inService, a.counting, a.outdated, a.proven = a.inService-floor, a.counting-floor, a.outdated-floor, a.proven-floor
	a.isBlind = unavailable == 0 && floor > 0 && !slices.ContainsFunc(c.staying, filters.Joined)
	return a
}

// add changes the counts that m is a part of.
func (a *allowance) add(m *machine.Snapshot, n int) {
	inService, unproven := state.InService(m), a.crew.isUnproven(m)
	if inService {
		a.inService += n
	}
	if inService && !unproven {
		a.counting += n
	}
	if inService && !unproven || awaitsRollout(m) {
		if a.outdated += n; !unproven {
			a.proven += n
		}
	}
}

func awaitsRollout(m *machine.Snapshot) bool { return m.Outdated && !m.Updating }

// forRepairs lifts the limits on machines that look dead, since a health check has judged these.
func (a allowance) forRepairs() *allowance {
	a.outdated, a.proven, a.isBlind = plenty, plenty, false
	return &a
}

func (a *allowance) guard(m *machine.Snapshot) hold {
	c := a.crew
	switch {
	case a.unguarded > 0:
		return hold{}
	case a.inService <= 0 && state.InService(m), a.counting <= 0 && state.InService(m) && c.mayBeProven(m),
		awaitsRollout(m) && (a.outdated <= 0 || a.proven <= 0 && c.mayBeProven(m)):
		return hold{reason: ReasonNeeded}
	case a.isBlind && c.isYoung(m):
		return hold{reason: ReasonJoining, until: c.joinEnds(m)}
	}
	return a.host(m)
}

// host holds a machine that must be replaced, and could not be.
func (a *allowance) host(m *machine.Snapshot) hold {
	if a.hosts > 0 || a.crew.vacancy.reused[m.FailureDomain] || state.AwaitsRepair(m) && (!m.Joined || state.NodeFailing(m)) {
		return hold{}
	}
	return a.crew.room.lack()
}

func (a *allowance) spend(m *machine.Snapshot) {
	if a.add(m, -1); !a.crew.vacancy.reused[m.FailureDomain] {
		a.hosts--
	}
	a.unguarded--
}

// take returns the first n candidates that the allowance lets go, and spends it on them.
func (a *allowance) take(policy selection.Policy, pool selection.Pool, n int) (victims []*machine.Snapshot) {
	mayGo := func(m *machine.Snapshot) bool { return a.guard(m).reason == "" }
	for n > 0 {
		if pool.Candidates = filters.Select(pool.Candidates, mayGo); len(pool.Candidates) == 0 {
			break
		}
		picks, taken := policy.Victims(pool, n), 0
		for ; taken < len(picks) && mayGo(picks[taken]); taken++ {
			a.spend(picks[taken])
		}
		if victims, n = append(victims, picks[:taken]...), n-taken; taken == len(picks) {
			break
		}
		// One of the counts has run out. The rest is ranked anew, so that the
		// machines which must stay still count in their domains.
		pool.Owned, pool.Candidates = without(pool.Owned, picks[:taken]), without(pool.Candidates, picks[:taken])
	}
	return victims
}

// gate returns the free machines of the agenda that the allowance lets go, in order. It holds the others.
func (a *allowance) gate(policy selection.Policy, entries agenda) []*machine.Snapshot {
	free := entries.free().machines()
	victims := a.take(policy, a.crew.choosing(free), len(free))
	goes := among(victims)
	entries.pass(func(d *due) hold { return a.guard(d.machine).onlyIf(!goes(d.machine)) })
	return victims
}
