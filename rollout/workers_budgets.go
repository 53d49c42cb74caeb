package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// limitsKind reports whether some budget names the kind.
func (w *Workers) limitsKind(kind health.Kind) bool {
	return slices.ContainsFunc(w.Budgets, func(b health.Budget) bool { return slices.Contains(b.Kinds, kind) })
}

// ration takes out of the fleet's lists whatever the budgets, the room or the pace keep for now.
func (f *fleet) ration() error {
	if len(f.Budgets)+len(f.Breakers) == 0 {
		f.narrow()
		return nil
	}
	// A namesake created at another time is another machine, and stays to be reported.
	peers := filters.Select(f.Peers, func(m *machine.Snapshot) bool {
		own := f.byName[m.Name]
		return own == nil || !own.Created.Equal(m.Created)
	})
	active := filters.Select(peers, func(m *machine.Snapshot) bool { return !m.Deleting && f.mayTouch(m) })
	theirRepairs, theirRollouts := filters.Select(active, state.AwaitsRepair), filters.Select(active, filters.Outdated)
	if !f.limitsKind(health.KindRollout) {
		theirRollouts = nil
	}
	ranking := ranking{f.Policy, selection.Pool{Owned: slices.Concat(f.Owned, peers), Domains: f.Domains}}

	if len(theirRepairs)+len(theirRollouts) == 0 {
		f.narrow() // first, so that no slot goes to a machine that could not use it
		return f.ask(ranking, f.repairs, f.rollouts)
	}
	// Pools that compete for slots must agree, so they use nothing that they might see differently.
	ranking.policy, ranking.pool.Domains = defaultWorkerPolicy(), nil
	err := f.ask(ranking, slices.Concat(f.repairs, theirRepairs), slices.Concat(f.rollouts, theirRollouts))
	f.narrow()
	return err
}

type ranking struct {
	policy selection.Policy
	pool   selection.Pool
}

// A claim is a disruption without its counts, so that it can be a key.
type claim struct {
	machine *machine.Snapshot
	kind    health.Kind
}

func (f *fleet) ask(r ranking, repairs, rollouts []*machine.Snapshot) error {
	ledger := health.Ledger{Machines: r.pool.Owned, Budgets: f.Budgets, Breakers: f.Breakers, JoinTimeout: f.JoinTimeout}
	admission, err := ledger.Admit(f.wanted(r, repairs, rollouts), f.now)
	f.deferred = slices.DeleteFunc(admission.Deferred, func(d health.Deferral) bool { return !f.owns(d.Machine) })
	if len(f.surplus)+len(f.awaiting)+len(f.outdated) > 0 {
		f.budgetsChangeAt = admission.RecheckAt
	}

	deferred := map[claim]bool{}
	for _, d := range f.deferred {
		deferred[claim{d.Machine, d.Kind}] = true
	}
	f.repairs = filters.Select(f.repairs, func(m *machine.Snapshot) bool { return !deferred[claim{m, health.KindRepair}] })
	f.rollouts = filters.Select(f.rollouts, func(m *machine.Snapshot) bool { return !deferred[claim{m, health.KindRollout}] })
	surplus := filters.Select(f.surplus, func(m *machine.Snapshot) bool { return !deferred[claim{m, f.kindOfSurplus(m)}] })
	if len(surplus) < len(f.surplus) && f.excess() > 0 {
		f.rollouts = nil // or the rollout would shrink the pool in the scale-down's place
	}
	f.surplus = surplus
	return err
}

func (f *fleet) owns(m *machine.Snapshot) bool { return f.byName[m.Name] == m }

// wanted puts first what can be done at once. A working machine may have to wait for
// the floor, and must not keep a slot from one that need not.
func (f *fleet) wanted(r ranking, repairs, rollouts []*machine.Snapshot) (wanted []health.Disruption) {
	for _, m := range f.surplus {
		wanted = append(wanted, health.Disruption{Machine: m, Kind: f.kindOfSurplus(m)})
	}
	if !f.limitsKind(health.KindRollout) && len(f.Breakers) == 0 {
		rollouts = nil // nothing could defer them
	}
	missing := f.Replicas - len(f.byName)
	if f.CannotCreate == "" {
		missing = min(missing, f.vacancy.free) // a machine that will never have a host is no replacement on its way
	}

	var working []health.Disruption
	add := func(kind health.Kind, policy selection.Policy, machines []*machine.Snapshot) {
		r.pool.Candidates = machines
		for _, m := range policy.Victims(r.pool, len(machines)) {
			d := health.Disruption{Machine: m, Kind: kind}
			if f.owns(m) {
				d.Missing = max(0, missing)
			}
			if state.InService(m) {
				working = append(working, d)
			} else {
				wanted = append(wanted, d)
			}
		}
	}
	add(health.KindRepair, r.policy.ForRepair(), repairs)
	add(health.KindRollout, r.policy, rollouts)
	return append(wanted, working...)
}
