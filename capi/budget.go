package capi

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// budgetsOf returns the budget of the set's deployment, if it has one. Its scope is left open.
func (o Objects) budgetsOf(set *clusterv1.MachineSet) ([]health.Budget, error) {
	ref := metav1.GetControllerOfNoCopy(set)
	if ref == nil || ref.Kind != "MachineDeployment" {
		return nil, nil
	}
	found := where(o.MachineDeployments, func(md *clusterv1.MachineDeployment) bool { return controls(md, set) })
	if len(found) == 0 {
		// Its limit cannot be seen, and assuming none could delete too many.
		return []health.Budget{{Name: budgetName(ref.Name), Max: health.Count(1)}}, nil
	}
	var r specReader
	budgets := r.maxInFlight(found[0])
	if r.err != nil {
		return nil, failed("MachineDeployment", found[0], r.err)
	}
	return budgets, nil
}

func (r *specReader) maxInFlight(md *clusterv1.MachineDeployment) []health.Budget {
	if md.Spec.Remediation.MaxInFlight == nil {
		return nil
	}
	// A percentage is of the replicas wanted, not of the machines there are.
	// Of can fail only on negative replicas, which r has then reported.
	slots, _ := r.limit("spec.remediation.maxInFlight", md.Spec.Remediation.MaxInFlight, health.Limit{}).Of(r.replicas(md.Spec.Replicas), health.RoundUp)
	return []health.Budget{{Name: budgetName(md.Name), Max: health.Count(slots)}}
}

func budgetName(deployment string) string { return "MachineDeployment/" + deployment }

// siblingsOf returns the other sets with the same controller.
func (o Objects) siblingsOf(set *clusterv1.MachineSet) []*clusterv1.MachineSet {
	ref := metav1.GetControllerOfNoCopy(set)
	if ref == nil {
		return nil
	}
	parent := &metav1.ObjectMeta{Namespace: set.Namespace, Name: ref.Name, UID: ref.UID}
	return where(o.MachineSets, func(other *clusterv1.MachineSet) bool { return other.Name != set.Name && controls(parent, other) })
}

// addDeployments adds the budget and order of each deployment that has a selected machine.
func (o Objects) addDeployments(repairs *health.Repairs, selected []*clusterv1.Machine) error {
	isSelected := map[*clusterv1.Machine]bool{}
	for _, m := range selected {
		isSelected[m] = true
	}
	budgetOf, ages, added := map[string]string{}, map[string]selection.Age{}, map[string]bool{}
	for i := range o.MachineSets {
		set := &o.MachineSets[i]
		if !slices.ContainsFunc(selected, func(m *clusterv1.Machine) bool { return controls(set, m) }) {
			continue
		}
		age, err := ageOf(set.Spec.Deletion.Order)
		if err != nil {
			return failed("MachineSet", set, fmt.Errorf("spec.deletion.order: %w", err))
		}
		for _, m := range o.machinesOf(set) {
			ages[m.Name] = age
		}
		budgets, err := o.budgetsOf(set)
		if err != nil {
			return err
		}
		if len(budgets) == 0 || added[budgets[0].Name] {
			continue
		}
		b := budgets[0]
		b.Scope = func(s *machine.Snapshot) bool { return budgetOf[s.Name] == b.Name }
		repairs.Budgets, added[b.Name] = append(repairs.Budgets, b), true
		for _, member := range append(o.siblingsOf(set), set) {
			for _, m := range o.machinesOf(member) {
				if budgetOf[m.Name] = b.Name; !isSelected[m] {
					repairs.Peers = append(repairs.Peers, o.Conditions.Snapshot(m, ""))
				}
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
