package fromv1beta1_test

import (
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	controlplanev1beta1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	"sigs.k8s.io/randfill"

	"github.com/machinepolicy/machinepolicy/capi"
	"github.com/machinepolicy/machinepolicy/capi/fromv1beta1"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/selection"
)

// An old controller wrote only legacy conditions.
func Example() {
	old := &clusterv1beta1.Machine{Status: clusterv1beta1.MachineStatus{
		NodeRef:    &corev1.ObjectReference{Name: "node-1"},
		Conditions: clusterv1beta1.Conditions{{Type: "APIServerPodHealthy", Status: "False"}},
	}}

	m, err := fromv1beta1.Machine(old)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(capi.KubeadmConditions().Snapshot(m, "").Summary())
	// Output: API server unhealthy
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestInitializationFlagsAreCarriedOver(t *testing.T) {
	for _, flag := range []bool{false, true} {
		cluster := must(fromv1beta1.Cluster(&clusterv1beta1.Cluster{Status: clusterv1beta1.ClusterStatus{InfrastructureReady: flag, ControlPlaneReady: !flag}}))
		assert.Equal(t, &flag, cluster.Status.Initialization.InfrastructureProvisioned)
		assert.Equal(t, new(!flag), cluster.Status.Initialization.ControlPlaneInitialized)

		m := must(fromv1beta1.Machine(&clusterv1beta1.Machine{Status: clusterv1beta1.MachineStatus{InfrastructureReady: flag, BootstrapReady: !flag}}))
		assert.Equal(t, &flag, m.Status.Initialization.InfrastructureProvisioned)
		assert.Equal(t, new(!flag), m.Status.Initialization.BootstrapDataSecretCreated)

		kcp := must(fromv1beta1.KubeadmControlPlane(&controlplanev1beta1.KubeadmControlPlane{Status: controlplanev1beta1.KubeadmControlPlaneStatus{Initialized: flag}}))
		assert.Equal(t, &flag, kcp.Status.Initialization.ControlPlaneInitialized)
	}
}

func TestControlPlaneSpecSurvives(t *testing.T) {
	cluster := must(fromv1beta1.Cluster(&clusterv1beta1.Cluster{Status: clusterv1beta1.ClusterStatus{
		FailureDomains: clusterv1beta1.FailureDomains{"a": {ControlPlane: true}, "edge": {}},
	}}))
	kcp := must(fromv1beta1.KubeadmControlPlane(&controlplanev1beta1.KubeadmControlPlane{Spec: controlplanev1beta1.KubeadmControlPlaneSpec{
		Replicas:            new(int32(3)),
		RolloutStrategy:     &controlplanev1beta1.RolloutStrategy{RollingUpdate: &controlplanev1beta1.RollingUpdate{MaxSurge: new(intstr.FromInt32(0))}},
		RemediationStrategy: &controlplanev1beta1.RemediationStrategy{MaxRetry: new(int32(2)), RetryPeriod: metav1.Duration{Duration: time.Minute}},
	}}))
	plan := must(capi.Objects{Cluster: cluster}.KubeadmControlPlane(kcp))
	assert.Equal(t, []string{"a"}, plan.Domains)
	assert.True(t, plan.DeleteFirst)
	assert.Equal(t, health.RetryLimits{MaxRetries: new(2), RetryPeriod: time.Minute, MinHealthyPeriod: time.Hour}, plan.RetryLimits)
}

func TestWorkerSpecsSurvive(t *testing.T) {
	set := must(fromv1beta1.MachineSet(&clusterv1beta1.MachineSet{Spec: clusterv1beta1.MachineSetSpec{Replicas: new(int32(2)), DeletePolicy: "Newest"}}))
	rules := must(capi.Objects{}.MachineSet(set)).Policy.Rules()
	assert.Equal(t, selection.ReasonNewest, rules[len(rules)-1].Name())

	md := must(fromv1beta1.MachineDeployment(&clusterv1beta1.MachineDeployment{Spec: clusterv1beta1.MachineDeploymentSpec{
		Replicas: new(int32(10)),
		Strategy: &clusterv1beta1.MachineDeploymentStrategy{Remediation: &clusterv1beta1.RemediationStrategy{MaxInFlight: new(intstr.Parse("20%"))}},
	}}))
	plan := must(capi.Objects{}.MachineDeployment(md))
	assert.Equal(t, health.Count(2), plan.Budgets[0].Max)

	mhc := must(fromv1beta1.MachineHealthCheck(&clusterv1beta1.MachineHealthCheck{Spec: clusterv1beta1.MachineHealthCheckSpec{
		NodeStartupTimeout: &metav1.Duration{}, MaxUnhealthy: new(intstr.Parse("40%")),
		UnhealthyConditions: []clusterv1beta1.UnhealthyCondition{{Type: "Ready", Status: "False", Timeout: metav1.Duration{Duration: time.Minute}}},
	}}))
	hc := must(capi.Objects{}.MachineHealthCheck(mhc))
	assert.Equal(t, health.Check{NodeConditions: []health.Timeout{{Type: "Ready", Status: "False", After: time.Minute}}}, hc.Check)
	assert.Equal(t, health.Percent(40), hc.Repairs.Breakers[0].MaxUnhealthy)
}

func TestAnyObjectConvertsUnchanged(t *testing.T) {
	convertsUnchanged(t, fromv1beta1.Cluster)
	convertsUnchanged(t, fromv1beta1.KubeadmControlPlane)
	convertsUnchanged(t, fromv1beta1.Machine)
	convertsUnchanged(t, fromv1beta1.MachineSet)
	convertsUnchanged(t, fromv1beta1.MachineDeployment)
	convertsUnchanged(t, fromv1beta1.MachineHealthCheck)
}

func convertsUnchanged[In interface {
	*T
	DeepCopy() In
}, T, Out any](t *testing.T, convert func(In) (Out, error)) {
	_, err := convert(nil)
	require.ErrorContains(t, err, "is nil")

	filler := randfill.NewWithSeed(1).NilChance(0.3).NumElements(0, 2).MaxDepth(12)
	for range 200 {
		in := In(new(T))
		filler.Fill(in)
		before := in.DeepCopy()
		_, err := convert(in)
		require.NoError(t, err)
		require.Equal(t, before, in)
	}
}
