package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// An Explanation is a step, and what it means for each machine.
type Explanation struct {
	_ [0]func()

	Step Step // as from Next

	// Ranking has every owned machine. First come those that are deleting already, then
	// those that the step deletes, then those that stay. Each group is in policy order.
	Ranking []Rank
}

// A Rank says why one machine goes or stays. It suits a condition on that machine.
type Rank struct {
	_ [0]func()

	Machine *machine.Snapshot
	Goes    bool // the step deletes it

	// Reason is the step's reason, if the machine goes. Otherwise it is the guard that
	// keeps the machine, or [ReasonNotDue] if nothing calls for its deletion.
	Reason Reason

	// AheadBy is the policy's rule that puts the machine ahead of the next in the ranking.
	// It is blank for the last machine, and where only a guard puts the next one behind.
	AheadBy selection.Reason

	order    selection.Rank // says AheadBy in words
	ruling   *health.Ruling
	deferral *health.Deferral
}

// Explain is [ControlPlane.Next], with a reason for every machine.
func (c ControlPlane) Explain(now time.Time) (Explanation, error) {
	s, err := c.survey(now)
	if err != nil {
		return Explanation{}, fmt.Errorf("rollout: %w", err)
	}
	step := s.step()
	_, halted := s.halt()
	due := among(s.due())
	return explain(step, s.Policy, selection.Pool{Owned: s.Owned, Domains: s.Domains}, func(m *machine.Snapshot) Rank {
		switch guard := s.guard(m); {
		case !due(m):
			return Rank{Reason: ReasonNotDue}
		case halted, guard == "" && len(s.restarting) > 0 && step.Action == Wait:
			return Rank{Reason: step.Reason}
		case guard == ReasonQuorum:
			ruling := s.quorum.MayRemove(m.Name)
			return Rank{Reason: guard, ruling: &ruling}
		case guard == ReasonBudgetFull, guard == ReasonWindow:
			return Rank{Reason: guard, deferral: s.deferralOf(m)}
		case step.Action == Delete && (guard == "" || guard == ReasonJoining || guard == ReasonBrokenMachine):
			return Rank{Reason: ReasonNotFirst} // the machine in its way may be the one that goes
		case guard != "":
			return Rank{Reason: guard}
		}
		return Rank{Reason: ReasonNeeded}
	}), nil
}

// Explain is [Workers.Next], with a reason for every machine.
func (w Workers) Explain(now time.Time) (Explanation, error) {
	f, step, err := w.decide(now)
	if err != nil {
		return Explanation{}, err
	}
	spare, stillStaying := f.spare, len(f.staying)-len(step.Machines)
	for _, m := range step.Machines {
		spare.spend(m)
	}
	due, isRepair := among(f.awaiting, f.outdated), among(f.repairs)
	counted := without(f.counted(), step.Machines)
	isCounted := among(counted)
	inOtherDomain := among(f.inOtherDomains)
	deferrals := map[*machine.Snapshot]*health.Deferral{}
	for i, d := range f.deferred {
		deferrals[d.Machine] = cmp.Or(deferrals[d.Machine], &f.deferred[i])
	}

	return explain(step, f.Policy, selection.Pool{Owned: f.Owned, Domains: f.Domains}, func(m *machine.Snapshot) Rank {
		spare := &spare
		if isRepair(m) {
			spare = spare.forRepairs()
		}
		switch {
		case !due(m) && (!isCounted(m) || len(counted) <= f.Replicas) && (!m.DeleteRequested || stillStaying <= f.Replicas):
			return Rank{Reason: ReasonNotDue}
		case f.Paused || f.Deleting:
			return Rank{Reason: step.Reason}
		case f.isProtected(m):
			return Rank{Reason: ReasonProtected}
		case m.Unobservable && (m.Outdated || state.AwaitsRepair(m) || m.DeleteRequested):
			return Rank{Reason: ReasonUnobservable}
		case deferrals[m] != nil && !isRepair(m):
			return Rank{Reason: reasonOf(*deferrals[m]), deferral: deferrals[m]}
		case inOtherDomain(m) && !isRepair(m):
			return Rank{Reason: ReasonOtherDomain}
		}
		if guard := spare.guard(m); guard != "" {
			return Rank{Reason: guard}
		}
		if step.Action != Create && step.Action != Delete && len(f.deferred) > 0 {
			return Rank{Reason: reasonOf(f.deferred[0]), deferral: &f.deferred[0]} // it waits behind a scale-down
		}
		return Rank{Reason: ReasonNotFirst}
	}), nil
}

// explain ranks the pool, and asks stays about each machine that is neither deleting nor a victim.
func explain(step Step, policy selection.Policy, pool selection.Pool, stays func(*machine.Snapshot) Rank) Explanation {
	if step.Repair {
		policy = policy.ForRepair()
	}
	goes := among(step.Machines)
	deleting := filters.Select(pool.Owned, filters.Deleting)
	rest := filters.Select(pool.Owned, func(m *machine.Snapshot) bool { return !m.Deleting && !goes(m) })

	// Each group is ranked as the pool would be when its turn comes.
	var order []selection.Rank
	for _, group := range []selection.Pool{
		{Owned: pool.Owned, Candidates: deleting, Domains: pool.Domains},
		{Owned: pool.Owned, Candidates: step.Machines, Domains: pool.Domains},
		{Owned: rest, Candidates: rest, Domains: pool.Domains},
	} {
		ranks := policy.Explain(group).Ranking
		if last := len(order) - 1; last >= 0 && len(ranks) > 0 {
			earlier, later := order[last].Machine, ranks[0].Machine
			left := append(slices.Clip(group.Owned), earlier) // if it is there twice, it is deleting and weighs nothing
			if duel := policy.Explain(selection.Pool{Owned: left, Candidates: []*machine.Snapshot{earlier, later}, Domains: pool.Domains}); duel.Victim == earlier {
				order[last] = duel.Ranking[0]
			}
		}
		order = append(order, ranks...)
	}

	e := Explanation{Step: step, Ranking: make([]Rank, len(order))}
	for i, o := range order {
		r := &e.Ranking[i]
		switch {
		case o.Machine.Deleting:
			r.Reason = ReasonDeleting
		case goes(o.Machine):
			r.Goes, r.Reason = true, step.Reason
		default:
			*r = stays(o.Machine)
		}
		if r.Machine, r.order = o.Machine, o; o.Reason != selection.ReasonLastCandidate {
			r.AheadBy = o.Reason
		}
	}
	return e
}
