// Withcapi picks a victim among Cluster API Machines, translated by package capi.
package main

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/capi"
	"github.com/machinepolicy/machinepolicy/selection"
)

func main() {
	machines := []clusterv1.Machine{running("cp-1", metav1.ConditionTrue), running("cp-2", metav1.ConditionFalse)}

	owned := capi.KubeadmConditions().Snapshots(machines, "v1.34.1")
	why := selection.ControlPlane().Explain(selection.Pool{Owned: owned, Candidates: selection.Eligible(owned)})
	fmt.Printf("victim: %s (%s)\n", why.Victim.Name, why.Reason)
}

func running(name string, apiServer metav1.ConditionStatus) (m clusterv1.Machine) {
	m.Name, m.Status.NodeRef.Name = name, name
	m.Status.Conditions = []metav1.Condition{{Type: "APIServerPodHealthy", Status: apiServer}}
	return m
}
