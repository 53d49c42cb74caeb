package capi

import (
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// DeletionPolicy returns the policy for a deletion order; see [anycapi.DeletionPolicy].
func DeletionPolicy(order clusterv1.MachineSetDeletionOrder) (selection.Policy, error) {
	return ours(anycapi.DeletionPolicy(string(order)))
}

// MachineSet returns the plan for a set as it stands; see [anycapi.Objects.MachineSet].
func (o Objects) MachineSet(set *clusterv1.MachineSet) (rollout.Workers, error) {
	if set == nil {
		return rollout.Workers{}, errNilOwner
	}
	objects, err := o.read(o.family(set.Name, controllerOf(set), nil))
	if err != nil {
		return rollout.Workers{}, err
	}
	return ours(objects.MachineSet(byType(set)))
}

// MachineDeployment returns the plan for the Machines of all of a deployment's
// sets, taken as one pool; see [anycapi.Objects.MachineDeployment].
func (o Objects) MachineDeployment(md *clusterv1.MachineDeployment) (rollout.Workers, error) {
	if md == nil {
		return rollout.Workers{}, errNilOwner
	}
	labelled := func(m *clusterv1.Machine) bool { return m.Labels[clusterv1.MachineDeploymentNameLabel] == md.Name }
	objects, err := o.read(o.family("", md.Name, labelled))
	if err != nil {
		return rollout.Workers{}, err
	}
	return ours(objects.MachineDeployment(byType(md)))
}
