package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Fleet is several pools under the same budgets and breakers.
type Fleet struct {
	_ [0]func()

	// Pools is the plans, the most important first. A plan's own
	// budgets and breakers still apply, to its own machines.
	Pools []Plan

	Budgets  []health.Budget
	Breakers []health.Breaker // they stop rollouts, and the repairs of a plan's own Check
}

// Next returns a step for each pool, in the order of Pools. All of them may be carried out at once.
//
// Say a budget has one slot, and two pools have outdated machines. The first pool deletes one, and the
// second waits for the slot. If the second has a machine to repair, that goes instead.
//
// Repairs get slots first, and the repair of a machine that never started gets one last. Otherwise the
// order of Pools decides. A pool takes a slot only for a machine that its step deletes or updates. So a pool
// that cannot move starves no other. But a deletion or an update that hangs does keep its slot.
//
// Put a control plane before its workers. They do not roll while it has a machine that is outdated,
// is updating or has not started. They wait, or are blocked if its step is [Blocked] or [None].
// Repairs and corrections go on, and so does the replacement of a worker that never started. But while a
// control plane has no machine that has joined, only repairs go on: statuses may have been lost.
//
// Controllers that see the same machines get the same steps. So each may carry out only its own.
// Ask again whenever a machine of any pool changes.
//
// Budgets and breakers give a new machine the longest join timeout of any pool.
// The time that Next takes grows with the number of machines, and not with the square of the pools.
//
// It is an error if a pool is nil, if two pools have a machine of the same name, if a budget or a
// breaker is invalid, or if any pool's Next would fail. No pool gets a step then.
func (f Fleet) Next(now time.Time) ([]Step, error) { return readEach(f, now, decision.finish) }

// Explain is [Fleet.Next], with a reason for every machine. A pool's own Explain cannot see what the fleet holds.
func (f Fleet) Explain(now time.Time) ([]Explanation, error) {
	return readEach(f, now, decision.explain)
}

func readEach[T any](f Fleet, now time.Time, read func(decision) T) ([]T, error) {
	decisions, err := f.decide(now)
	if err != nil {
		return nil, fmt.Errorf("rollout: %w", err)
	}
	all := make([]T, len(decisions))
	for i, d := range decisions {
		all[i] = read(d)
	}
	return all, nil
}

// Pools get their slots in these turns. Within a turn, the order of Pools decides.
const (
	repairTurn = iota
	mainTurn
	failedStartTurn // or a pool whose launches fail would keep a slot for ever
)

// decide hands out the shared slots in one pass. A pool whose step belongs to a later turn decides again in that turn.
func (f Fleet) decide(now time.Time) ([]decision, error) {
	planners, book, err := f.survey(now)
	if err != nil {
		return nil, err
	}
	decisions, served := make([]decision, len(planners)), make([]bool, len(planners))
	for turn := range failedStartTurn + 1 {
		fleet := share{book: book, repairsFirst: turn == repairTurn}
		for i, p := range planners {
			s := p.surveyed()
			if !served[i] && (turn > repairTurn || book.HasSlots() && slices.ContainsFunc(s.owned, s.awaitsRepair)) {
				if decisions[i], err = p.decide(fleet); err != nil {
					return nil, fmt.Errorf("Pools[%d]: %w", i, err)
				}
				if served[i] = decisions[i].turn() <= turn || !book.HasSlots(); served[i] {
					book.Start(decisions[i].step.disrupted())
				}
			}
			fleet.controlPlane = behind(fleet.controlPlane, p.unfinished(), decisions[i].step)
			fleet.mayBeRestored = fleet.mayBeRestored || decisions[i].step.detail.noneJoined
		}
	}
	return decisions, nil
}

// behind adds a control plane to the hold on later workers. One that is stuck speaks before one that is busy.
func behind(earlier hold, unfinished []*machine.Snapshot, step Step) hold {
	h := holdOver(ReasonNotFirst, unfinished).as(behindControlPlane)
	switch {
	case step.Action == Blocked && step.detail.noneJoined:
		h.reason, h.variant = ReasonNotFirst, behindLostControlPlane
	case len(unfinished) == 0:
		return earlier
	case step.Action == Blocked || step.Action == None:
		h.variant = behindStuckControlPlane
	}
	gravity := []*wording{nil, behindControlPlane, behindStuckControlPlane, behindLostControlPlane}
	if slices.Index(gravity, earlier.variant) >= slices.Index(gravity, h.variant) {
		h = earlier
	}
	h.until = clock.Earliest(earlier.until, step.RecheckAt)
	return h
}

// turn returns the first turn in which the step may be taken. A repair that first needs a replacement takes no slot yet.
func (d decision) turn() int {
	isComingRepair := func(e *entry) bool { return e.isRepair() && !e.isRefused() }
	switch {
	case d.step.Repair && slices.ContainsFunc(d.step.Machines, d.hasNotStarted):
		return failedStartTurn
	case d.step.Repair, d.step.Reason == ReasonReplacement && slices.ContainsFunc(d.step.Subjects, among(d.agenda.where(isComingRepair).machines())):
		return repairTurn
	}
	return mainTurn
}

// survey checks each pool, and has the budgets and breakers count all their machines.
func (f Fleet) survey(now time.Time) (planners []planner, book ledger.Book, err error) {
	all, poolOf := health.Ledger{Budgets: f.Budgets, Breakers: f.Breakers}, map[string]int{}
	var findingsChangeAt time.Time
	for i, plan := range f.Pools {
		if plan == nil || plan == (*Workers)(nil) || plan == (*ControlPlane)(nil) {
			return nil, book, fmt.Errorf("Pools[%d] is nil", i)
		}
		p, err := plan.survey(now)
		if err != nil {
			return nil, book, fmt.Errorf("Pools[%d]: %w", i, err)
		}
		s := p.surveyed()
		for _, m := range s.owned {
			if other, taken := poolOf[m.Name]; taken {
				return nil, book, fmt.Errorf("Pools[%d]: machine Name %q is in Pools[%d] too", i, m.Name, other)
			}
			poolOf[m.Name] = i
		}
		planners, all.Machines = append(planners, p), append(all.Machines, s.owned...)
		all.JoinTimeout, findingsChangeAt = max(all.JoinTimeout, s.join), clock.Earliest(findingsChangeAt, s.changeAt)
	}
	owner := func(m *machine.Snapshot) *survey { return planners[poolOf[m.Name]].surveyed() }
	book, err = all.Open(ledger.View{
		Now:      now,
		Finding:  func(m *machine.Snapshot) state.Finding { return owner(m).finding(m) },
		Deadline: func(m *machine.Snapshot) time.Time { return owner(m).workEnds(m) },
	})
	if len(f.Budgets)+len(f.Breakers) > 0 {
		book.CountsChangeAt = clock.Earliest(book.CountsChangeAt, findingsChangeAt)
	}
	for _, p := range planners {
		book.Expect(p.holes(), p.surveyed().owned)
	}
	return planners, book, err
}
