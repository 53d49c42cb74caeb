package capi

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// DeletionPolicy returns the policy for a deletion order. Random, which is also
// the default, becomes [selection.AnyAge]: generated names are random already.
func DeletionPolicy(order clusterv1.MachineSetDeletionOrder) (selection.Policy, error) {
	age, err := ageOf(order)
	if err != nil {
		return selection.Policy{}, fmt.Errorf("capi: deletion order %w", err)
	}
	return selection.Workers(age), nil
}

func ageOf(order clusterv1.MachineSetDeletionOrder) (selection.Age, error) {
	switch order {
	case clusterv1.RandomMachineSetDeletionOrder, "":
		return selection.AnyAge, nil
	case clusterv1.OldestMachineSetDeletionOrder:
		return selection.Oldest, nil
	case clusterv1.NewestMachineSetDeletionOrder:
		return selection.Newest, nil
	}
	return 0, fmt.Errorf("%q is not Random, Oldest or Newest", order)
}

// MachineSet returns the plan for a set as it stands: its size, its deletion
// order, and repairs within the maxInFlight that it shares with the other sets of
// its deployment. Nothing is outdated and there is no floor, since moving replicas
// between sets is the deployment's affair. A set whose deployment is not among
// the objects repairs one machine at a time.
//
// New machines go to the template's failure domain. If it has none, they are
// spread over the cluster's domains, unless no Machine of the set has a domain.
//
// It is an error if a field that is read is invalid, or replicas is not set.
func (o Objects) MachineSet(set *clusterv1.MachineSet) (rollout.Workers, error) {
	if set == nil {
		return rollout.Workers{}, errNilOwner
	}
	var r specReader
	plan := o.workers(&r, set, o.snapshots(o.machinesOf(set), ""), set.Spec.Replicas, set.Spec.Deletion.Order, &set.Spec.Template.Spec)
	if r.err != nil {
		return rollout.Workers{}, failed("MachineSet", set, r.err)
	}
	plan.MaxUnavailable = health.Percent(100)
	clearOutdated(plan.Owned)
	if set.Annotations[clusterv1.DisableMachineCreateAnnotation] == "true" {
		plan.Replicas = min(plan.Replicas, filters.Count(plan.Owned, filters.Not(filters.Deleting)))
	}

	var err error
	if plan.Budgets, err = o.budgetsOf(set); err != nil {
		return rollout.Workers{}, err
	}
	for _, sibling := range o.siblingsOf(set) {
		for _, peer := range o.snapshots(o.machinesOf(sibling), "") {
			// A set that takes no step must not be granted a slot.
			peer.RepairExempt = peer.RepairExempt || o.paused(sibling) || o.deleting(sibling)
			plan.Peers = append(plan.Peers, peer)
		}
	}
	return plan, nil
}

// MachineDeployment returns the plan for the Machines of all of a deployment's
// sets, taken as one pool, with its surge, floor and maxInFlight. Under the
// OnDelete strategy nothing is outdated. Domains and errors are as for
// [Objects.MachineSet].
//
// It is also an error if a Machine has the deployment's label and its set is not
// among the objects: a plan without it would create a replacement at every call.
func (o Objects) MachineDeployment(md *clusterv1.MachineDeployment) (rollout.Workers, error) {
	if md == nil {
		return rollout.Workers{}, errNilOwner
	}
	if err := o.requireSets(md); err != nil {
		return rollout.Workers{}, failed("MachineDeployment", md, err)
	}
	var owned []*machine.Snapshot
	for _, set := range where(o.MachineSets, func(set *clusterv1.MachineSet) bool { return controls(md, set) }) {
		owned = append(owned, o.snapshots(o.machinesOf(set), md.Spec.Template.Spec.Version)...)
	}
	var r specReader
	plan := o.workers(&r, md, owned, md.Spec.Replicas, md.Spec.Deletion.Order, &md.Spec.Template.Spec)
	plan.Paused, plan.Budgets = plan.Paused || isTrue(md.Spec.Paused), r.maxInFlight(md)

	strategy := md.Spec.Rollout.Strategy
	plan.MaxSurge = r.limit("spec.rollout.strategy.rollingUpdate.maxSurge", strategy.RollingUpdate.MaxSurge, health.Count(1))
	plan.MaxUnavailable = r.limit("spec.rollout.strategy.rollingUpdate.maxUnavailable", strategy.RollingUpdate.MaxUnavailable, health.Count(0))
	switch strategy.Type {
	case clusterv1.RollingUpdateMachineDeploymentStrategyType, "":
	case clusterv1.OnDeleteMachineDeploymentStrategyType:
		clearOutdated(plan.Owned)
	default:
		r.fail("spec.rollout.strategy.type", fmt.Errorf("%q is not RollingUpdate or OnDelete", strategy.Type))
	}
	if r.err != nil {
		return rollout.Workers{}, failed("MachineDeployment", md, r.err)
	}
	return plan, nil
}

func (o Objects) requireSets(md *clusterv1.MachineDeployment) error {
	var missing []string
	for i := range o.Machines {
		m := &o.Machines[i]
		ref := metav1.GetControllerOfNoCopy(m)
		if ref != nil && m.DeletionTimestamp.IsZero() && m.Namespace == md.Namespace && m.Labels[clusterv1.MachineDeploymentNameLabel] == md.Name &&
			len(where(o.MachineSets, func(set *clusterv1.MachineSet) bool { return controls(set, m) })) == 0 {
			missing = append(missing, ref.Name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("its MachineSet %q is not among the objects", slices.Min(missing))
	}
	return nil
}

// workers reads what sets and deployments have in common.
func (o Objects) workers(r *specReader, owner metav1.Object, owned []*machine.Snapshot,
	replicas *int32, order clusterv1.MachineSetDeletionOrder, template *clusterv1.MachineSpec,
) rollout.Workers {
	age, err := ageOf(order)
	r.fail("spec.deletion.order", err)
	plan := rollout.Workers{
		Owned: owned, Replicas: r.replicas(replicas), Policy: selection.Workers(age), Seed: template.ClusterName,
		Paused: o.paused(owner), Deleting: o.deleting(owner),
	}
	if template.FailureDomain != "" {
		plan.Domains = []string{template.FailureDomain}
	} else if slices.ContainsFunc(owned, filters.Not(filters.InDomain(""))) {
		plan.Domains = Domains(o.Cluster)
	}
	return plan
}

func clearOutdated(snapshots []*machine.Snapshot) {
	for _, s := range snapshots {
		s.Outdated = false
	}
}
