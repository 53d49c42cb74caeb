package rollout

import (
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

	repairs bool // it is spent on repairs
	doubt   hold // keeps every machine while none has joined

	cause string // for a machine that the floor keeps, if it does not wait for a replacement
}

func (c *crew) allowance(unavailable int) allowance {
	floor := c.replicas - unavailable
	a := allowance{crew: c, hosts: c.vacancy.free + len(c.staying) - c.replicas, doubt: c.doubt.onlyIf(c.unavailable == 0)}
	for _, m := range c.staying {
		a.add(m, 1)
	}
	a.inService, a.counting, a.outdated, a.proven = a.inService-floor, a.counting-floor, a.outdated-floor, a.proven-floor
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

// forRepairs lifts the limits on machines that look dead, since a health check has judged these.
func (a allowance) forRepairs() *allowance {
	a.repairs, a.outdated, a.proven, a.doubt = true, plenty, plenty, hold{}
	return &a
}

// forRollouts returns the allowance under the slow start, if there is one.
func (c *crew) forRollouts() *allowance {
	a := c.spare
	if _, unavailable := c.slowStart(); unavailable < c.unavailable {
		a = c.allowance(unavailable)
		a.cause = "the rollout starts slowly, and waits for the machines ahead of it to work"
	} else if c.inPlace != nil {
		a.cause = "too few other machines are available"
	}
	return &a
}

func (a *allowance) guard(m *machine.Snapshot) hold {
	c := a.crew
	switch {
	case a.unguarded > 0:
		return hold{}
	case state.InService(m) && (a.inService <= 0 || a.counting <= 0 && c.mayBeProven(m)),
		state.InService(m) && m.Outdated && a.counting < 0, // after a move, a proven machine looks new
		awaitsRollout(m) && (a.outdated <= 0 || a.proven <= 0 && c.mayBeProven(m)):
		return hold{reason: ReasonNeeded, cause: a.cause}
	case a.doubt.reason != "":
		return a.doubt
	}
	return a.host(m)
}

func (a *allowance) mayGo(m *machine.Snapshot) bool { return a.guard(m).reason == "" }

// host holds a machine that must be replaced, and could not be.
func (a *allowance) host(m *machine.Snapshot) hold {
	if a.hosts > 0 || a.keepsHost(m) || (a.repairs || state.AwaitsRepair(a.crew.original(m))) && (!m.Joined || state.NodeFailing(m)) {
		return hold{}
	}
	return a.crew.room.lack()
}

func (a *allowance) keepsHost(m *machine.Snapshot) bool {
	return a.crew.vacancy.reused[m.FailureDomain] || a.updates(m)
}

func (a *allowance) updates(m *machine.Snapshot) bool { return !a.repairs && a.crew.isUpdate(m) }

func (a *allowance) spend(m *machine.Snapshot) {
	if a.add(m, -1); !a.keepsHost(m) {
		a.hosts--
	}
	a.unguarded--
}

// take returns the first n candidates that the allowance lets go, and spends it on them.
func (a *allowance) take(policy selection.Policy, pool selection.Pool, n int) (victims []*machine.Snapshot) {
	for n > 0 {
		if pool.Candidates = filters.Select(pool.Candidates, a.mayGo); len(pool.Candidates) == 0 {
			break
		}
		picks, taken := policy.Victims(pool, n), 0
		for ; taken < len(picks) && a.mayGo(picks[taken]); taken++ {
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

// letGo is the floor's gate. It returns the free machines that may go, in order, and holds the others.
func (a *allowance) letGo(policy selection.Policy, entries agenda) []*machine.Snapshot {
	if len(entries) == 0 {
		return nil // a choice would count every machine first
	}
	c := a.crew
	free := filters.Select(entries.free().machines(), a.mayGo)
	if first := policy.Victim(c.choosing(free)); first != nil { // a step has one verb
		free = filters.Select(free, func(m *machine.Snapshot) bool { return a.updates(m) == a.updates(first) })
	}
	victims := a.take(policy, c.choosing(free), min(len(free), a.outdated)) // so that only those who go are sorted
	goes := among(victims)
	entries.pass(func(d *due) hold { return a.guard(d.machine).onlyIf(!goes(d.machine)) })
	return victims
}
