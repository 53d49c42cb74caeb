package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/capi"
)

func Example() {
	main()
	// Output: victim: cp-2 (APIServerUnhealthy)
}

func TestSnapshotAgreesWithCapi(t *testing.T) {
	types := rapid.SampledFrom([]string{
		"UpToDate", "APIServerPodHealthy", "EtcdMemberHealthy", "EtcdPodHealthy", "ControllerManagerPodHealthy",
		"SchedulerPodHealthy", "NodeHealthy", "HealthCheckSucceeded", "OwnerRemediated",
	})
	annotations := rapid.SampledFrom([]string{
		clusterv1.DeleteMachineAnnotation, clusterv1.RemediateMachineAnnotation, clusterv1.PausedAnnotation, clusterv1.MachineSkipRemediationAnnotation,
	})
	rapid.Check(t, func(t *rapid.T) {
		m := &clusterv1.Machine{}
		m.Name, m.Spec.FailureDomain, m.CreationTimestamp = "m", "a", metav1.NewTime(time.Unix(1, 0))
		m.Status.NodeRef.Name = rapid.SampledFrom([]string{"", "node"}).Draw(t, "node")
		m.DeletionTimestamp = rapid.Ptr(rapid.Just(m.CreationTimestamp), true).Draw(t, "deleted")
		m.Annotations = rapid.MapOf(annotations, rapid.Just("")).Draw(t, "annotations")
		for _, conditionType := range rapid.SliceOfDistinct(types, rapid.ID).Draw(t, "types") {
			c := metav1.Condition{Type: conditionType, Status: rapid.SampledFrom([]metav1.ConditionStatus{"True", "False", "Unknown"}).Draw(t, "status")}
			if conditionType != "HealthCheckSucceeded" && conditionType != "OwnerRemediated" { // these never give either reason
				c.Reason = rapid.SampledFrom([]string{"", "Provisioning", "Updating"}).Draw(t, "reason")
			}
			m.Status.Conditions = append(m.Status.Conditions, c)
		}
		want := capi.Conditions{}.Snapshot(m, "")
		want.Annotations = nil
		require.Equal(t, want, snapshot(m))
	})
}
