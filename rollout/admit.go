package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

func defaultWorkerPolicy() selection.Policy { return selection.Workers(selection.Oldest) }

// admit returns the pool's own repairs that the budgets admit, and those they defer.
func (w Workers) admit(owned map[string]*machine.Snapshot) (map[*machine.Snapshot]bool, []health.Deferral, error) {
	// A namesake created at another time is another machine, and stays to be reported.
	peers := filters.Select(w.Peers, func(m *machine.Snapshot) bool {
		own := owned[m.Name]
		return own == nil || !own.Created.Equal(m.Created)
	})
	inLine := filters.And(awaitsRepair, filters.Not(filters.Or(filters.Deleting, w.Protected)))
	admitted := map[*machine.Snapshot]bool{}
	if len(w.Budgets) == 0 {
		for _, m := range filters.Select(w.Owned, inLine) {
			admitted[m] = true
		}
		return admitted, nil, nil
	}

	repairs, err := w.repairs(slices.ContainsFunc(peers, inLine))
	if err != nil {
		return nil, nil, err
	}
	admission, err := repairs.Admit(w.verdicts(slices.Concat(w.Owned, peers)))
	for _, m := range admission.Started {
		admitted[m] = true
	}
	deferred := slices.DeleteFunc(admission.Deferred, func(d health.Deferral) bool {
		return d.Reason != health.ReasonBudgetFull || owned[d.Machine.Name] == nil
	})
	return admitted, deferred, err
}

// repairs returns the terms of admission. If contested by another pool, they
// use nothing that the two pools might see differently.
func (w Workers) repairs(contested bool) (health.Repairs, error) {
	if contested {
		w.Policy, w.Domains = defaultWorkerPolicy(), nil
	}
	// An available machine may have to wait for the floor, and must not hold up one that need not.
	unavailableFirst := selection.Last("Unavailable", filters.Available)
	policy, err := selection.New(slices.Insert(w.Policy.ForRepair().Rules(), 0, unavailableFirst)...)
	return health.Repairs{Budgets: w.Budgets, Policy: policy, Domains: w.Domains}, err
}

// verdicts restates the judgement that made each machine await repair.
func (w Workers) verdicts(machines []*machine.Snapshot) []health.Verdict {
	verdicts := make([]health.Verdict, len(machines))
	for i, m := range machines {
		verdicts[i] = health.Verdict{Machine: m, State: health.Healthy}
		if !filters.AwaitingRepair(m) {
			continue
		}
		verdicts[i].State = health.Unhealthy
		if w.Protected != nil && w.Protected(m) {
			exempt := *m
			exempt.RepairExempt, verdicts[i].Machine = true, &exempt
		}
	}
	return verdicts
}

func heldByBudget(action Action, reason Reason, deferred []health.Deferral) Step {
	step := Step{Action: action, Reason: reason, detail: detail{deferral: deferred[0]}}
	for _, d := range deferred {
		step.Subjects = append(step.Subjects, d.Machine)
	}
	return step
}
