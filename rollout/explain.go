package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// An Explanation is a step, and what it means for each machine.
type Explanation struct {
	_ [0]func()

	Step Step // as from Next

	// Ranking has every owned machine. First come those that are deleting already, then
	// those that the step deletes or updates, then those that stay. Each group is in policy order.
	Ranking []Rank
}

// A Rank says why one machine goes or stays. It suits a condition on that machine.
type Rank struct {
	_ [0]func()

	Machine *machine.Snapshot
	Goes    bool // the step deletes it

	// Reason is the step's reason, if the step deletes or updates the machine. Otherwise
	// it is what holds the machine, or [ReasonNotDue] if nothing calls for its deletion.
	Reason Reason

	// AheadBy is the policy's rule that puts the machine ahead of the next in the ranking.
	// It is blank for the last machine, and where only a gate puts the next one behind.
	AheadBy selection.Reason

	order   selection.Rank // says AheadBy in words
	hold    hold
	verdict health.Verdict
}

// Explain is [ControlPlane.Next], with a reason for every machine.
func (c ControlPlane) Explain(now time.Time) (Explanation, error) { return explain(c, now) }

// Explain is [Workers.Next], with a reason for every machine.
func (w Workers) Explain(now time.Time) (Explanation, error) { return explain(w, now) }

func explain(p Plan, now time.Time) (Explanation, error) {
	d, err := decide(p, now)
	if err != nil {
		return Explanation{}, err
	}
	return d.explain(), nil
}

func (d decision) explain() Explanation {
	goes, holds := among(d.step.disrupted()), map[*machine.Snapshot]hold{}
	for _, e := range slices.Backward(d.agenda) {
		holds[e.machine] = e.hold
	}
	for _, e := range d.agenda {
		if e.isFree() || slices.ContainsFunc(e.hold.about, goes) { // what is in its way goes now
			holds[e.machine] = hold{reason: ReasonNotFirst}
		}
	}

	e := Explanation{Step: d.finish(), Ranking: []Rank{}}
	for _, o := range d.order(goes) {
		r := Rank{Machine: o.Machine, verdict: d.verdicts[o.Machine.Name], Reason: cmp.Or(holds[o.Machine].reason, ReasonNotDue), order: o, hold: holds[o.Machine]}
		if filters.Deleting(o.Machine) {
			r.Reason = ReasonDeleting
		} else if goes(o.Machine) {
			r.Goes, r.Reason = d.step.Action == Delete, d.step.Reason
		}
		if o.Reason != selection.ReasonLastCandidate {
			r.AheadBy = o.Reason
		}
		e.Ranking = append(e.Ranking, r)
	}
	return e
}

// order ranks each group of an [Explanation] as the pool would be when its turn comes.
func (d decision) order(goes filters.Func) (order []selection.Rank) {
	policy := d.policy
	if d.step.Repair {
		policy = policy.ForRepair()
	}
	deleting, others := d.where(filters.Deleting), d.where(filters.Not(filters.Or(filters.Deleting, goes)))
	for _, group := range []selection.Pool{d.choosing(deleting), d.choosing(d.step.disrupted()), d.choosing(others, d.step.Machines...)} {
		ranks := policy.Explain(group).Ranking
		if last := len(order) - 1; last >= 0 && len(ranks) > 0 {
			// The last of one group meets the first of the next. A duplicate is a deleting machine, which the spread ignores.
			earlier := order[last].Machine
			group.Owned, group.Candidates = append(slices.Clip(group.Owned), earlier), []*machine.Snapshot{earlier, ranks[0].Machine}
			if duel := policy.Explain(group); duel.Victim == earlier {
				order[last] = duel.Ranking[0]
			}
		}
		order = append(order, ranks...)
	}
	return order
}
