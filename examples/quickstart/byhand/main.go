// Byhand picks a victim among Cluster API Machines without package capi, as a
// build that holds Cluster API 1.13 or older must.
package main

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

func snapshot(m *clusterv1.Machine) *machine.Snapshot {
	status := func(conditionType string) machine.Status {
		switch c := meta.FindStatusCondition(m.Status.Conditions, conditionType); {
		case c == nil:
			return machine.Unreported
		case c.Status == metav1.ConditionFalse && c.Reason == "Provisioning":
			return machine.Unknown // the pod is still starting
		default:
			return machine.ParseStatus(c.Status)
		}
	}
	upToDate := meta.FindStatusCondition(m.Status.Conditions, "UpToDate")
	stale := upToDate != nil && upToDate.Status == metav1.ConditionFalse
	return &machine.Snapshot{
		Name:            m.Name,
		NodeName:        m.Status.NodeRef.Name,
		FailureDomain:   m.Spec.FailureDomain,
		Created:         m.CreationTimestamp.Time,
		Joined:          m.Status.NodeRef.IsDefined(),
		Deleting:        !m.DeletionTimestamp.IsZero(),
		Outdated:        stale && upToDate.Reason != "Updating",
		Updating:        status("Updating") == machine.Healthy,
		DeleteRequested: metav1.HasAnnotation(m.ObjectMeta, clusterv1.DeleteMachineAnnotation),
		RepairRequested: metav1.HasAnnotation(m.ObjectMeta, clusterv1.RemediateMachineAnnotation),
		RepairExempt: metav1.HasAnnotation(m.ObjectMeta, clusterv1.PausedAnnotation) ||
			metav1.HasAnnotation(m.ObjectMeta, clusterv1.MachineSkipRemediationAnnotation),
		AwaitingRepair: status("HealthCheckSucceeded") == machine.Unhealthy && status("OwnerRemediated") == machine.Unhealthy,
		APIServer:      status("APIServerPodHealthy"),
		Etcd:           machine.Worst(status("EtcdMemberHealthy"), status("EtcdPodHealthy")),
		Components:     machine.Worst(status("ControllerManagerPodHealthy"), status("SchedulerPodHealthy")),
		Node:           status("NodeHealthy"),
		HealthCheck:    status("HealthCheckSucceeded"),
	}
}

func main() {
	var owned []*machine.Snapshot
	for name, apiServer := range map[string]metav1.ConditionStatus{"cp-1": "True", "cp-2": "False"} {
		m := &clusterv1.Machine{}
		m.Name, m.Status.NodeRef.Name = name, name
		m.Status.Conditions = []metav1.Condition{{Type: "APIServerPodHealthy", Status: apiServer}}
		owned = append(owned, snapshot(m))
	}
	why := selection.ControlPlane().Explain(selection.Pool{Owned: owned, Candidates: selection.Eligible(owned)})
	fmt.Printf("victim: %s (%s)\n", why.Victim.Name, why.Reason)
}
