package capi

import (
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A HealthCheck is a MachineHealthCheck in the terms of package health: have
// Check judge the Machines, and Repairs admit the verdicts.
type HealthCheck struct {
	_ [0]func()

	Machines []*machine.Snapshot // those selected, with their own and their Nodes' conditions
	Check    health.Check
	Repairs  health.Repairs

	// Paused reports that the check or its cluster is paused or being deleted.
	// Every machine is then exempt.
	Paused bool
}

// MachineHealthCheck translates mhc; see [anycapi.Objects.MachineHealthCheck].
func (o Objects) MachineHealthCheck(mhc *clusterv1.MachineHealthCheck) (HealthCheck, error) {
	if mhc == nil {
		return HealthCheck{}, errNilOwner
	}
	labelled := labels.SelectorFromValidatedSet(mhc.Spec.Selector.MatchLabels)
	objects, err := o.read(o.family("", "", func(m *clusterv1.Machine) bool { return labelled.Matches(labels.Set(m.Labels)) }))
	if err != nil {
		return HealthCheck{}, err
	}
	hc, err := ours(objects.MachineHealthCheck(byType(mhc)))
	return HealthCheck{Machines: hc.Machines, Check: hc.Check, Repairs: hc.Repairs, Paused: hc.Paused}, err
}
