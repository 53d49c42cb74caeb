package anycapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// This file has the reasons for which Cluster API's controllers create no machine.
// They then repair none either: its replacement would not come.

func (o *Objects) preflightControlPlane(plan *rollout.ControlPlane, cp *Object, signOfService string) {
	if len(plan.Owned) == 0 {
		plan.CannotCreate = cmp.Or(forgottenMachines(signOfService), o.missingInfrastructure(false))
		return
	}
	plan.CannotCreate = cmp.Or(o.missingInfrastructure(true), missingCertificates(cp))
	if providers[cp.Kind].waitsForTopology {
		plan.CannotCreate = cmp.Or(plan.CannotCreate, o.pendingUpgrade(cp, cp))
	}
	if plan.CannotCreate == "" {
		return
	}
	budget := freeze(plan.CannotCreate, health.KindRepair, health.KindRollout, health.KindScaleDown)
	if topology := plan.Topology; len(plan.Owned) <= plan.Replicas && !plan.DeleteFirst {
		// A sound machine waits for a surge anyway, and CannotCreate is the plainer reason.
		budget.Scope = func(m *machine.Snapshot) bool { return m.AwaitingRepair || m.Grade(topology) != machine.Sound }
	}
	plan.Budgets = append(plan.Budgets, budget)
}

func (o *Objects) preflightWorkers(plan *rollout.Workers, pool *Object) {
	if skipped := pool.Annotations[annotationSkipPreflight]; isListed("All", skipped) || isListed("ControlPlaneIsStable", skipped) {
		return
	}
	for _, cp := range o.controlPlanes {
		if cp.Namespace == pool.Namespace && (cp.ClusterName == "" || cp.ClusterName == pool.ClusterName) {
			plan.CannotCreate = max(plan.CannotCreate, cmp.Or(o.pendingUpgrade(cp, pool), o.unstable(cp.controlPlane)))
		}
	}
	if plan.CannotCreate != "" {
		plan.Budgets = append(plan.Budgets, freeze(plan.CannotCreate, health.KindRepair))
	}
}

// Each of the functions below returns a reason, or "".

// forgottenMachines guards against a first machine that would start a second cluster.
func forgottenMachines(signOfService string) string {
	if signOfService == "" {
		return ""
	}
	return signOfService + ", but none of its Machines is among the objects"
}

// missingInfrastructure takes Machines for proof, unless the Cluster says otherwise.
func (o *Objects) missingInfrastructure(hasMachines bool) string {
	if o.state.hasInfrastructure || hasMachines && o.state.infrastructure == machine.Unreported {
		return ""
	}
	return "the cluster's infrastructure is not provisioned"
}

func missingCertificates(cp *Object) string {
	if status := cp.condition("CertificatesAvailable").Status; status != "" && status != "True" {
		return "the control plane's certificates are not available"
	}
	return ""
}

// pendingUpgrade holds back only an owner that is known to be recent. Before 1.10, the topology
// passes a version on only once the owner is stable, so each would wait for the other.
func (o *Objects) pendingUpgrade(cp, owner *Object) string {
	if o.cluster == nil || !owner.isRecent {
		return ""
	}
	current, wanted := cp.controlPlane.spec.Version, o.cluster.cluster.spec.Topology.Version
	// An upgrade over several minor versions goes in steps.
	if !differs(current, wanted) || current == o.cluster.Annotations[annotationUpgradeStep] {
		return ""
	}
	return "the cluster's upgrade to " + wanted + " has not reached the control plane"
}

func (o *Objects) unstable(cp *controlPlaneFields) string {
	switch {
	case !o.state.hasControlPlane && cp.status.Version == "" && len(cp.status.Versions) == 0:
		return "the control plane has not come up"
	case cp.isUpgrading():
		return "the control plane is upgrading to " + cp.spec.Version
	}
	return ""
}

func (f *controlPlaneFields) isUpgrading() bool {
	for _, running := range f.status.Versions {
		if isUpgrade(running.Version, f.spec.Version) {
			return true
		}
	}
	return len(f.status.Versions) == 0 && isUpgrade(f.status.Version, f.spec.Version)
}

// isUpgrade compares the numbers of two versions, then their builds if both have one,
// as v1.34.1+rke2r1 does. A version that cannot be read delays nothing.
func isUpgrade(from, to string) bool {
	var numbers [2][3]int
	for i, version := range []string{from, to} {
		n := &numbers[i]
		if _, err := fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d.%d", &n[0], &n[1], &n[2]); err != nil {
			return false
		}
	}
	_, oldBuild, _ := strings.Cut(from, "+")
	_, newBuild, _ := strings.Cut(to, "+")
	order := slices.Compare(numbers[0][:], numbers[1][:])
	return order < 0 || order == 0 && oldBuild != "" && newBuild != "" && oldBuild != newBuild
}
