package anycapi

import (
	"cmp"
	"slices"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A HealthCheck is a MachineHealthCheck in the terms of package health.
// Have Check judge the Machines, and Repairs admit the verdicts.
type HealthCheck struct {
	_ [0]func()

	Machines []*machine.Snapshot // those selected, with their own and their Nodes' conditions
	Check    health.Check
	Repairs  health.Repairs

	// Paused reports that the check or its cluster is paused or being deleted.
	// Every machine is then exempt.
	Paused bool
}

// MachineHealthCheck translates a health check, which is any one object that [Decode] takes.
//
// Its breaker is Cluster API's. A range overrides a maximum. Machines that are paused or skip
// remediation are left out of it, and deleting ones count as not healthy. Timeouts start afresh when the
// control plane comes up, or the connection to it comes back. Up to Cluster API 1.10, a failureReason is unhealthy at once.
// An external repair from before the present failure stops no new one.
//
// Its repairs respect the maxInFlight and the deletion order of each Machine's deployment. A Machine is
// exempt if its set would not replace it, such as a set that is paused or of an old revision. But a set
// that hands its Machines on for an update needs the mark, and those repairs take no slot. None of
// that applies to a check with a remediation template. Hand the template the repairs that are admitted.
//
// A Machine whose Node is not among the objects has lost it, unless the Machine still reports it
// healthy: the list may lag. A Machine is unobservable
//
//   - if there are no Nodes at all, although a selected Machine has joined;
//   - while the connection to the cluster is down;
//   - while the Cluster's InfrastructureReady condition is not True, or for a worker its
//     ControlPlaneInitialized condition. A Machine that was asked to be repaired is still judged.
//
// A negative maxInFlight stops that deployment's repairs. It is an error if a field that is read is otherwise invalid.
func (o *Objects) MachineHealthCheck(healthCheck any) (HealthCheck, error) {
	mhc, err := o.one(healthCheck, kindHealthCheck)
	if err != nil {
		return HealthCheck{}, err
	}
	var r specReader
	r.fail("spec.selector", mhc.check.Selector.validate())
	hc := HealthCheck{Check: r.check(mhc.check), Paused: o.isPaused(mhc) || o.isDeleting(mhc)}
	hc.Check.ClusterReady, hc.Check.ObservedSince = o.state.provisionedAt, o.observedSince()
	if hc.Repairs.Breakers = []health.Breaker{r.breaker(mhc.check)}; r.err != nil {
		return HealthCheck{}, mhc.fail(r.err)
	}

	selected := o.selectedBy(mhc, mhc.check.Selector)
	if err := requireCreated(selected); err != nil {
		return HealthCheck{}, err
	}
	if slices.ContainsFunc(selected, func(m *Object) bool { return m.isTrue(conditionFailure) }) {
		hc.Check.MachineConditions = append(hc.Check.MachineConditions, health.Timeout{Type: conditionFailure, Status: "True"})
	}
	hc.Machines = o.forHealthCheck(selected)
	isLeftToOwners := !mhc.check.hasTemplate()
	for i, m := range selected {
		set, s := o.ownerOf(m, kindSet), hc.Machines[i]
		isRefused := isLeftToOwners && set != nil && (!o.makesRepairs(set) && !handsOn(set) || !set.pool.Selector.matches(m.Labels))
		s.RepairExempt = s.RepairExempt || hc.Paused || isRefused
	}
	if isLeftToOwners {
		if err := o.addDeployments(&hc.Repairs, selected); err != nil {
			return HealthCheck{}, err
		}
	}
	return hc, nil
}

// addDeployments adds the budget and the order of each deployment that has a selected machine.
func (o *Objects) addDeployments(repairs *health.Repairs, selected []*Object) error {
	isSelected, takesNoSlot, ages, budgetOf := map[string]bool{}, map[string]bool{}, map[string]selection.Age{}, map[string]string{}
	for _, m := range selected {
		isSelected[m.Name] = true
	}
	for _, m := range selected {
		set := o.ownerOf(m, kindSet)
		if _, done := ages[m.Name]; set == nil || done {
			continue
		}
		var r specReader
		age := r.age(set.pool)
		if r.err != nil {
			return set.fail(r.err)
		}
		for _, member := range o.controlledBy(set, kindMachine) {
			ages[member.Name], takesNoSlot[member.Name] = age, handsOn(set) && member.Deleted.IsZero()
		}
		budgets, err := o.budgetsOf(set)
		if err != nil {
			return err
		}
		if len(budgets) == 0 || budgetOf[m.Name] != "" {
			continue
		}
		b := budgets[0]
		b.Scope = func(s *machine.Snapshot) bool {
			return budgetOf[s.Name] == b.Name && (!takesNoSlot[s.Name] || s.Updating)
		}
		repairs.Budgets = append(repairs.Budgets, b)
		for _, s := range o.peersOf(set) {
			if budgetOf[s.Name] = b.Name; !isSelected[s.Name] {
				repairs.Peers = append(repairs.Peers, s)
			}
		}
	}
	var err error
	repairs.Policy, err = selection.Workers(selection.AnyAge).Before(selection.ReasonName, inDeletionOrder(ages))
	return err
}

// inDeletionOrder orders machines by age as their own sets do. Machines of sets
// with different orders are kept apart, or the result would not be an ordering.
func inDeletionOrder(ages map[string]selection.Age) selection.Rule {
	return selection.Compare("DeletionOrder", func(a, b *machine.Snapshot) int {
		switch age := ages[a.Name]; {
		case age != ages[b.Name]:
			return cmp.Compare(age, ages[b.Name])
		case age == selection.Oldest:
			return a.Created.Compare(b.Created)
		case age == selection.Newest:
			return b.Created.Compare(a.Created)
		}
		return 0
	})
}
