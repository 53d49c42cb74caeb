package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// askBudgets takes out of the fleet's lists whatever the budgets defer.
func (f *fleet) askBudgets() error {
	if len(f.Budgets) == 0 {
		return nil
	}
	// A namesake created at another time is another machine, and stays to be reported.
	peers := filters.Select(f.Peers, func(m *machine.Snapshot) bool {
		own := f.byName[m.Name]
		return own == nil || !own.Created.Equal(m.Created)
	})
	all := slices.Concat(f.Owned, peers)
	peerRepairs := filters.Select(peers, func(m *machine.Snapshot) bool { return state.AwaitsRepair(m) && !m.Deleting && f.mayTouch(m) })

	// Pools that compete for slots must rank alike, so they use nothing that they might see differently.
	policy, domains := f.Policy, f.Domains
	if len(peerRepairs) > 0 {
		policy, domains = defaultWorkerPolicy(), nil
	}
	repairs := slices.Concat(f.repairs, peerRepairs)
	ranked := policy.ForRepair().Victims(selection.Pool{Owned: all, Candidates: repairs, Domains: domains}, len(repairs))

	// A working machine may have to wait for the floor, and must not hold up one that need not.
	var wanted []health.Disruption
	for _, m := range roster.Grouped(ranked, filters.Not(state.InService)) {
		d := health.Disruption{Machine: m, Kind: health.KindRepair}
		if f.byName[m.Name] == m {
			d.Missing = max(0, f.Replicas-len(f.byName))
		}
		wanted = append(wanted, d)
	}

	admission, err := health.Ledger{Machines: all, Budgets: f.Budgets, JoinTimeout: f.JoinTimeout}.Admit(wanted, f.now)
	f.deferred = slices.DeleteFunc(admission.Deferred, func(d health.Deferral) bool { return f.byName[d.Machine.Name] != d.Machine })
	f.recheckAt = admission.RecheckAt
	f.repairs = filters.Select(f.repairs, among(admission.Started))
	return err
}
