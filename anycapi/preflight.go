package anycapi

import (
	"cmp"
	"fmt"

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
		plan.CannotCreate = cmp.Or(plan.CannotCreate, o.pendingUpgrade(cp, cp.isRecent))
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
	// Served as v1beta1, a set shows no sign of its conversion. Its Cluster does.
	isRecent := pool.isRecent || o.cluster != nil && o.cluster.isRecent
	var reason string
	for _, cp := range o.controlPlanes {
		if o.holdsWorkers(cp, pool) {
			reason = max(reason, cmp.Or(o.pendingUpgrade(cp, isRecent), o.unstable(cp.controlPlane)))
		}
	}
	stopCreating(plan, reason)
}

func (o *Objects) holdsWorkers(cp, pool *Object) bool {
	if cp.Namespace != pool.Namespace {
		return false
	}
	if o.cluster != nil && o.cluster.cluster.spec.ControlPlaneRef.Name != "" {
		ref := o.cluster.cluster.spec.ControlPlaneRef
		return cp.Name == ref.Name && cp.Kind == cmp.Or(ref.Kind, cp.Kind)
	}
	return cp.ClusterName == "" || cp.ClusterName == pool.ClusterName
}

// stopCreating keeps the first reason that it is given.
func stopCreating(plan *rollout.Workers, reason string) {
	if reason != "" && plan.CannotCreate == "" {
		plan.CannotCreate, plan.Budgets = reason, append(plan.Budgets, freeze(reason, health.KindRepair))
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

// forgottenWorkers guards against creating again what the input only lacks. A set's status
// lags after every deletion, so for a set it is enough that one Machine is there.
func forgottenWorkers(pool *Object, listed int) string {
	if counted := int(pool.pool.status.Replicas); counted > listed && (pool.Kind == kindDeployment || listed == 0) {
		return fmt.Sprintf("the %s's status.replicas is %d, but the objects have %d of its Machines", pool.Kind, counted, listed)
	}
	return ""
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
func (o *Objects) pendingUpgrade(cp *Object, isRecent bool) string {
	if o.cluster == nil || !isRecent {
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
	running := cp.status.Versions
	if len(running) == 0 && cp.status.Version != "" {
		running = []runningVersion{{cp.status.Version}}
	}
	if len(running) == 0 && !o.state.hasControlPlane {
		return "the control plane has not come up"
	}
	if cp.spec.Version == "" {
		return "" // a provider need not have versions
	}
	for _, r := range running {
		if upgrades, err := isUpgrade(r.Version, cp.spec.Version); err != nil {
			return "the control plane's " + err.Error()
		} else if upgrades {
			return "the control plane is upgrading to " + cp.spec.Version
		}
	}
	return ""
}
