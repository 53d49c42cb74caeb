package capi

import (
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/machine"
)

// Snapshot describes a Machine whose owner wants the given Kubernetes version, which may be
// blank. It returns nil for nil. Labels and annotations are borrowed.
// See [anycapi.Conditions.Snapshots] for what each field comes from.
func (c Conditions) Snapshot(m *clusterv1.Machine, version string) *machine.Snapshot {
	if m == nil {
		return nil
	}
	s := new(machine.Snapshot)
	fill(s, m, new(c.generic()), version)
	return s
}

// Snapshots is [Conditions.Snapshot] for each of a list's items.
func (c Conditions) Snapshots(machines []clusterv1.Machine, version string) []*machine.Snapshot {
	generic := c.generic()
	block, snapshots := make([]machine.Snapshot, len(machines)), make([]*machine.Snapshot, len(machines))
	for i := range machines {
		snapshots[i] = &block[i]
		fill(snapshots[i], &machines[i], &generic, version)
	}
	return snapshots
}

// Lookup returns the items of machines that the snapshots of a decision stand
// for, in the snapshots' order. It is an error if no item has a snapshot's name,
// or several do, as they may in a list that spans namespaces.
func Lookup(machines []clusterv1.Machine, snapshots ...*machine.Snapshot) ([]*clusterv1.Machine, error) {
	return ours(anycapi.Lookup(machines, snapshots...))
}
