package anycapi

import (
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// An inquiry finds the step of a plan while it asks CanUpdate about few machines. Each answer may cost a request.
//
// It plans as if every machine that it has not asked about could be updated. Then it asks about those on which the step
// rests, and plans again if one is refused. Say all of 5,000 workers are refused, and the surge is 1,000. To ask about
// one machine for each plan would take 1,000 plans. So the rounds ask about at least 1, 1, 2, 4 and so on, and take a dozen.
type inquiry struct {
	draft
	now     time.Time
	answers map[string]bool
	open    map[*machine.Snapshot]bool // the plan has wanted an answer, and there is none yet
}

func (p draft) explainUpdates(now time.Time, canUpdate func(name string) (bool, error)) (rollout.Explanation, error) {
	q := inquiry{draft: p, now: now, answers: map[string]bool{}, open: map[*machine.Snapshot]bool{}}
	for round := 0; ; round++ {
		e, err := q.presuming(true).Explain(now)
		if err != nil {
			return e, err
		}
		isRefused := false
		for _, m := range q.questions(e, max(1, 1<<round/2)) {
			can, err := canUpdate(m.Name)
			if err != nil {
				e.Step = q.blockedBy(m, err)
				return e, nil
			}
			q.answers[m.Name], isRefused = can, isRefused || !can
		}
		if !isRefused {
			return e, nil
		}
	}
}

// failsByItself matches a machine that has failed since that time, and whose last update is not to blame. The next
// update is then unlikely to mend it. It would be up to date and broken, and that blocks the rollout.
func failsByItself(since time.Time) filters.Func {
	return func(m *machine.Snapshot) bool {
		return state.Failing(m) && !m.Since.After(since) && m.Since.After(m.UpdatedAt.Add(state.UpdateTimeout))
	}
}

// presuming returns the plan in which each machine with no answer has the one given.
func (q *inquiry) presuming(can bool) rollout.Plan {
	clear(q.open)
	return q.plan(func(m *machine.Snapshot) bool {
		if q.inPlace != nil && !q.inPlace(m) || q.mustGo != nil && q.mustGo(m) {
			return false
		}
		if answer, ok := q.answers[m.Name]; ok {
			return answer
		}
		q.open[m] = true
		return can
	})
}

// questions returns the machines with no answer on which the step rests. If there are any, it adds the next in line up to n.
func (q *inquiry) questions(e rollout.Explanation, n int) (machines []*machine.Snapshot) {
	step := e.Step
	add := func(m *machine.Snapshot) {
		if q.open[m] && !filters.Deleting(m) {
			machines, q.open[m] = append(machines, m), false
		}
	}
	var involved []*machine.Snapshot
	switch {
	case len(q.open) == 0, step.Repair, step.Action == rollout.Create && q.isShort:
		return nil
	case step.Action == rollout.Update:
		if involved = step.Subjects; !slices.ContainsFunc(involved, func(m *machine.Snapshot) bool { return q.open[m] }) {
			return nil
		}
	default:
		// The hope of an update may also shrink or move a surge, change a victim or cause a wait.
		other, _ := q.presuming(false).Next(q.now) // the same input has passed
		if other.Action == step.Action && slices.Equal(other.Domains, step.Domains) && slices.Equal(other.Machines, step.Machines) {
			return nil
		}
		if involved = other.Machines; step.Action != rollout.Create {
			involved = slices.Concat(step.Subjects, involved)
		}
	}
	for _, m := range involved {
		add(m)
	}
	for _, r := range e.Ranking {
		if len(machines) < n && r.Reason != rollout.ReasonProtected {
			add(r.Machine)
		}
	}
	return machines
}

// blockedBy keeps the stored setbacks, since only a deletion adds to them.
func (q *inquiry) blockedBy(m *machine.Snapshot, err error) rollout.Step {
	return rollout.Step{
		Action: rollout.Blocked, Reason: rollout.ReasonUpdateStuck, Subjects: []*machine.Snapshot{m}, Setbacks: q.setbacks, RecheckAt: q.now.Add(retryAfter),
		Err: fmt.Errorf("it is not known whether %s can be updated in place: %w", phrase.Machine(m), err),
	}
}
