package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// Repairs says how many unhealthy machines may be repaired at once, and which
// come first. The zero value starts every repair: whether a control plane can
// spare a machine is for [Quorum.MayRemove] to say.
type Repairs struct {
	_ [0]func()

	Budgets  []Budget
	Breakers []Breaker

	// Policy orders the repairs, by way of [selection.Policy.ForRepair].
	// The default is selection.Workers(selection.Oldest).
	Policy  selection.Policy
	Domains []string // as in [selection.Pool]

	// Peers is machines that have no verdict here, but count in the budgets.
	Peers []*machine.Snapshot
}

// Admit decides which repairs start now. To put several pools under one budget,
// pass all their verdicts in one call.
//
// It considers the unhealthy machines that are not deleting or being repaired:
// first those that await repair, so that a repeated call admits the same ones
// again, then the rest, each group in policy order. A repair starts unless the
// machine is exempt, a breaker over it has tripped, or a budget over it is full.
// A machine that awaits repair but is not in line here holds a slot, since its
// owner will replace it; an exempt one does not.
//
// It is an error if a limit is negative, or the name of a machine, budget or
// breaker is empty or repeated.
func (r Repairs) Admit(verdicts []Verdict) (Admission, error) {
	a, err := r.admit(verdicts)
	if err != nil {
		return Admission{}, fmt.Errorf("health: %w", err)
	}
	return a, nil
}

func (r Repairs) admit(verdicts []Verdict) (Admission, error) {
	breakers, err := gauges("breaker", r.Breakers, func(b Breaker) (gauge, error) { return b.read(verdicts) })
	if err != nil {
		return Admission{}, err
	}
	tripped := slices.DeleteFunc(breakers, func(g gauge) bool { return g.low <= g.count && g.count <= g.high })

	var t triage
	for _, v := range verdicts {
		t.add(v.Machine, v.State == Unhealthy, tripped)
	}
	for _, m := range r.Peers {
		t.add(m, false, nil)
	}
	if _, err := roster.Index(t.all); err != nil {
		return Admission{}, err
	}
	budgets, err := gauges("budget", r.Budgets, func(b Budget) (gauge, error) { return b.read(t.all, t.holding, t.joining) })
	if err != nil {
		return Admission{}, err
	}

	a := Admission{Deferred: t.deferred, Room: map[string]int{}}
	for _, m := range r.inOrder(t.all, t.inLine) {
		if full := slices.IndexFunc(budgets, func(g gauge) bool { return g.count >= g.high && covers(g.scope, m) }); full >= 0 {
			a.Deferred = append(a.Deferred, budgets[full].deferral(m, ReasonBudgetFull))
			continue
		}
		a.Started = append(a.Started, m)
		for i := range budgets {
			if covers(budgets[i].scope, m) {
				budgets[i].count++
			}
		}
	}
	for _, g := range budgets {
		a.Room[g.name] = max(0, g.high-g.count)
	}
	slices.SortFunc(a.Deferred, func(a, b Deferral) int { return cmp.Compare(a.Machine.Name, b.Machine.Name) })
	return a, nil
}

func (r Repairs) inOrder(all, inLine []*machine.Snapshot) []*machine.Snapshot {
	if r.Policy.IsZero() {
		r.Policy = selection.Workers(selection.Oldest)
	}
	ranked := r.Policy.ForRepair().Victims(selection.Pool{Owned: all, Candidates: inLine, Domains: r.Domains}, len(inLine))
	return append(filters.Select(ranked, filters.AwaitingRepair), filters.Select(ranked, filters.Not(filters.AwaitingRepair))...)
}

// A triage sorts machines by what they mean to a budget.
type triage struct {
	all, inLine, holding, joining []*machine.Snapshot
	deferred                      []Deferral
}

func (t *triage) add(m *machine.Snapshot, unhealthy bool, tripped []gauge) {
	if m == nil {
		return
	}
	t.all = append(t.all, m)
	underWay := m.Deleting || m.Repairing
	if unhealthy && !underWay {
		switch i := slices.IndexFunc(tripped, func(g gauge) bool { return covers(g.scope, m) }); {
		case m.RepairExempt:
			t.deferred = append(t.deferred, Deferral{Machine: m, Reason: ReasonRepairExempt})
		case i >= 0:
			t.deferred = append(t.deferred, tripped[i].deferral(m, ReasonBreakerTripped))
		default:
			t.inLine = append(t.inLine, m)
			return
		}
	}
	if underWay || m.AwaitingRepair && !m.RepairExempt {
		t.holding = append(t.holding, m)
	} else if !m.Joined && !unhealthy {
		t.joining = append(t.joining, m)
	}
}

// gauges reads budgets or breakers, and sorts them so that their order does not decide which gets the blame.
func gauges[T Budget | Breaker](kind string, limits []T, read func(T) (gauge, error)) ([]gauge, error) {
	var all []gauge
	for _, limit := range limits {
		g, err := read(limit)
		if err != nil {
			return nil, err
		}
		all = append(all, g)
	}
	slices.SortFunc(all, func(a, b gauge) int { return cmp.Compare(a.name, b.name) })
	for i, g := range all {
		if g.name == "" || i > 0 && g.name == all[i-1].name {
			return nil, fmt.Errorf("%s Name %q is empty or repeated", kind, g.name)
		}
	}
	return all, nil
}
