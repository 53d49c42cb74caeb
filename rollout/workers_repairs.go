package rollout

import (
	"fmt"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// repairLimit keeps an outage from costing the whole pool.
//
// Say every node looks down, and the limit is 1. One machine goes. Its replacement never works, and
// so keeps the slot. That machine is then repaired again and again, and no other is.
func (p *workerPlanner) repairLimit(a agenda) test {
	// A repair that cannot start takes no slot. A caller's mark is not limited, but it does take one.
	line := p.repairOrder(a.free(repairs).where(func(e *entry) bool { return !p.isRationed(e.due) }))
	working, down := split(line, p.works)
	isInLine := among(line.machines())
	busy := p.where(func(m *machine.Snapshot) bool {
		return !isInLine(m) && (filters.Deleting(m) || m.Repairing || p.hasNeverCounted(m))
	})

	limit := &repairLimit{most: max(1, min(p.maxUnavailable, filters.Count(p.staying, p.isInService))), missing: p.holes(), holders: roster.Sorted(busy)}
	isRefused := map[*machine.Snapshot]bool{}
	for _, e := range slices.Concat(down.of(marked), down.of(judged), working) {
		if isRefused[e.machine] = e.cause == judged && limit.missing+len(limit.holders) >= limit.most; !isRefused[e.machine] {
			limit.holders = append(limit.holders, e.machine)
		}
	}
	full := hold{reason: ReasonBudgetFull, rationed: true}
	if len(limit.holders)-filters.Count(busy, p.isOnItsWay) < limit.most {
		full.variant = queued
	}
	return func(d due) hold {
		full.words = refusedRepair{d.machine, limit}
		return full.onlyIf(isRefused[d.machine])
	}
}

// repairOrder puts first the newest machine that never counted, since that is the repair under way.
func (p *workerPlanner) repairOrder(a agenda) agenda {
	if len(a) == 0 {
		return nil // a ranking would count every machine first
	}
	failed, others := split(a.ranked(p.policy.ForRepair(), p.choosing(nil)), func(e *entry) bool { return p.hasNeverCounted(e.machine) })
	slices.SortStableFunc(failed, func(a, b *entry) int { return state.Started(b.machine).Compare(state.Started(a.machine)) })
	return append(failed, others...)
}

// isOnItsWay reports whether time will free the slot that m holds, or get m its own repair.
func (p *workerPlanner) isOnItsWay(m *machine.Snapshot) bool {
	if filters.Deleting(m) {
		return !p.isPast(p.deletionEnds(m))
	}
	return m.Repairing || p.isJoining(m) || p.isWarming(m) || awaitsTimeout(p.verdicts[m.Name])
}

// A repairLimit is the limit on a plan's own repairs, and what uses it.
type repairLimit struct {
	most, missing int
	holders       []*machine.Snapshot
}

type refusedRepair struct {
	machine *machine.Snapshot
	*repairLimit
}

func (r refusedRepair) String() string {
	why := fmt.Sprintf("the plan makes %s at once", phrase.Count(r.most, "repair"))
	if len(r.holders) > 0 {
		why += ", and is not done with " + phrase.List(r.holders, phrase.Machine)
	}
	if r.missing > 0 {
		why += fmt.Sprintf(", and lacks %s", phrase.Count(r.missing, "machine"))
	}
	return (&ledger.Refusal{Machine: r.machine, Kind: ledger.Repair}).Because(why)
}
