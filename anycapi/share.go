package anycapi

import (
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// shareOf returns what a deployment's budget leaves for one of its sets, whose plan counts the owned Machines.
//
// Say maxInFlight is 3. Another set is deleting one Machine, and has one more that awaits repair and is first
// in line. This set's budget is then 1. If none is left, the set waits, unless the others' work is stuck.
//
// Each set's controller plans alone. They agree because each hands out the slots of the whole
// deployment, from the same snapshots and in the same order.
func (o *Objects) shareOf(budget health.Budget, set *Object, owned []*machine.Snapshot) (health.Budget, error) {
	all, isOwned := o.peersOf(set), named(owned)

	// The second budget only counts. It covers fewer Machines, so the first is always full before it.
	others := budget
	others.Name, others.Scope = "others", filters.Not(isOwned)
	anyTime := time.Unix(0, 0) // these budgets have no window and no timeout
	admission, err := health.Ledger{Machines: all, Budgets: []health.Budget{budget, others}}.Admit(markedRepairs(all), anyTime)
	if err != nil {
		return health.Budget{}, set.fail(err)
	}

	// A repair may start although updates fill the budget. Its set keeps that slot, or hung updates would block each other.
	left := max(admission.Room[others.Name], filters.Count(admission.Started, isOwned))
	if whole, _ := budget.Max.Of(0, health.RoundUp); left != whole { // Admit has checked it
		budget.Name, budget.Max = fmt.Sprintf("%s (this set's share of %d)", budget.Name, whole), health.Count(left)
		ledger.Lend(&budget, whole-left, filters.Select(all, others.Scope))
	}
	return budget, nil
}

// markedRepairs returns the repairs that a health check has asked for, in an order that depends on no set's spec.
func markedRepairs(all []*machine.Snapshot) (repairs []health.Disruption) {
	marked := filters.Select(all, filters.And(state.AwaitsRepair, filters.Not(filters.Or(filters.Deleting, filters.Unobservable))))
	for _, m := range selection.Workers(selection.Oldest).ForRepair().Victims(selection.Pool{Owned: all, Candidates: marked}, len(marked)) {
		repairs = append(repairs, health.Disruption{Machine: m, Kind: health.KindRepair})
	}
	return repairs
}
