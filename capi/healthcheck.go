package capi

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/filters"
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

// MachineHealthCheck translates mhc. Its repairs respect the check's breaker, in
// which a range overrides a maximum, and the maxInFlight and deletion order of each
// Machine's deployment, which is found through [Objects.MachineSets]. The remediation
// template is not read: if mhc has one, the repairs it admits are for that to carry out.
//
// A Machine whose Node is not among [Objects.Nodes] has lost it. But if there are
// no Nodes at all, although a selected Machine has joined, every Machine is
// unobservable. So is a Machine whose cluster has no infrastructure yet, and a
// worker whose cluster has no control plane yet.
//
// It is an error if a field that is read is invalid.
func (o Objects) MachineHealthCheck(mhc *clusterv1.MachineHealthCheck) (HealthCheck, error) {
	if mhc == nil {
		return HealthCheck{}, errNilOwner
	}
	var r specReader
	selector, err := metav1.LabelSelectorAsSelector(&mhc.Spec.Selector)
	r.fail("spec.selector", err)
	hc := HealthCheck{Check: r.check(mhc.Spec.Checks), Paused: o.paused(mhc) || o.deleting(mhc)}
	hc.Check.ClusterReady, hc.Repairs.Breakers = readinessOf(o.Cluster).since, r.breakers(mhc.Spec.Remediation.TriggerIf)
	if r.err != nil {
		return HealthCheck{}, failed("MachineHealthCheck", mhc, r.err)
	}

	selected := where(o.Machines, func(m *clusterv1.Machine) bool {
		return m.Namespace == mhc.Namespace && m.Spec.ClusterName == mhc.Spec.ClusterName && selector.Matches(labels.Set(m.Labels))
	})
	hc.Machines = o.observe(selected)
	for _, s := range hc.Machines {
		s.RepairExempt = s.RepairExempt || hc.Paused
	}
	if err := o.addDeployments(&hc.Repairs, selected); err != nil {
		return HealthCheck{}, err
	}
	return hc, nil
}

func (r *specReader) check(spec clusterv1.MachineHealthCheckChecks) health.Check {
	check := health.Check{
		StartupTimeout: r.seconds("spec.checks.nodeStartupTimeoutSeconds", spec.NodeStartupTimeoutSeconds, clusterv1.DefaultNodeStartupTimeoutSeconds),
	}
	for i, c := range spec.UnhealthyNodeConditions {
		after := r.seconds(fmt.Sprintf("spec.checks.unhealthyNodeConditions[%d].timeoutSeconds", i), c.TimeoutSeconds, 0)
		check.NodeConditions = append(check.NodeConditions, health.Timeout{Type: string(c.Type), Status: string(c.Status), After: after})
	}
	for i, c := range spec.UnhealthyMachineConditions {
		after := r.seconds(fmt.Sprintf("spec.checks.unhealthyMachineConditions[%d].timeoutSeconds", i), c.TimeoutSeconds, 0)
		check.MachineConditions = append(check.MachineConditions, health.Timeout{Type: c.Type, Status: string(c.Status), After: after})
	}
	return check
}

func (r *specReader) breakers(spec clusterv1.MachineHealthCheckRemediationTriggerIf) []health.Breaker {
	const field = "spec.remediation.triggerIf."
	b := health.Breaker{Name: "unhealthyLessThanOrEqualTo", CountDeleting: true}
	b.Scope = filters.Not(filters.Or(filters.HasAnnotation(clusterv1.PausedAnnotation), filters.HasAnnotation(clusterv1.MachineSkipRemediationAnnotation)))
	b.MaxUnhealthy = r.limit(field+b.Name, spec.UnhealthyLessThanOrEqualTo, health.Percent(100))
	if spec.UnhealthyInRange != "" {
		var err error
		b.Name = "unhealthyInRange"
		b.MinUnhealthy, b.MaxUnhealthy, err = health.ParseRange(spec.UnhealthyInRange)
		r.fail(field+b.Name, err)
	}
	return []health.Breaker{b}
}

// observe returns snapshots with all that a health check reads.
func (o Objects) observe(machines []*clusterv1.Machine) []*machine.Snapshot {
	nodes := make(map[string]*corev1.Node, len(o.Nodes))
	for i := range o.Nodes {
		nodes[o.Nodes[i].Name] = &o.Nodes[i]
	}
	snapshots, ready := o.snapshots(machines, ""), readinessOf(o.Cluster)
	blind := len(nodes) == 0 && slices.ContainsFunc(snapshots, filters.Joined)
	for i, s := range snapshots {
		r := machineConditions(machines[i])
		s.Conditions = r.timed()
		s.Provisioned, _ = r.trueSince(clusterv1.MachineInfrastructureReadyCondition)
		s.Unobservable = s.Unobservable || blind || !ready.infrastructure || !ready.controlPlane && !isControlPlane(machines[i])
		node := nodes[s.NodeName]
		if node == nil {
			s.NodeDeleted = s.Joined && !blind
			continue
		}
		for _, c := range node.Status.Conditions {
			s.NodeConditions = append(s.NodeConditions, machine.Condition{Type: string(c.Type), Status: string(c.Status), Since: c.LastTransitionTime.Time})
		}
	}
	return snapshots
}
