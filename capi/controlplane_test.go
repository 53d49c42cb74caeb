package capi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/capi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

type kubeadm = controlplanev1.KubeadmControlPlane

// midRollout has three machines, of which m1 is outdated.
func midRollout() (capi.Objects, *kubeadm) {
	kcp := newControlPlane(3)
	return capi.Objects{Cluster: newCluster(), Machines: []clusterv1.Machine{
		controlPlaneMachine(kcp, "m1", "a", "UpToDate=False"),
		controlPlaneMachine(kcp, "m2", "b", ""),
		controlPlaneMachine(kcp, "m3", "c", ""),
	}}, kcp
}

func TestKubeadmControlPlaneSteps(t *testing.T) {
	stranger := func(edit func(*clusterv1.Machine)) func(*capi.Objects, *kubeadm) {
		return func(o *capi.Objects, kcp *kubeadm) {
			o.Machines = append(o.Machines, controlPlaneMachine(kcp, "m4", "a", ""))
			edit(&o.Machines[3])
		}
	}
	failedFirstMachine := func(o *capi.Objects, _ *kubeadm) {
		o.Machines, o.Cluster.Status.Conditions = o.Machines[:1], nil
		o.Machines[0].Status = clusterv1.MachineStatus{Conditions: conditions("UpToDate=False")}
	}
	for _, tt := range []struct {
		story string
		edit  func(*capi.Objects, *kubeadm)
		want  rollout.Reason
	}{
		{"it surges by default", func(*capi.Objects, *kubeadm) {}, rollout.ReasonReplacement},
		{"the owner's status lags", func(_ *capi.Objects, k *kubeadm) { k.Status.Replicas = new(int32(4)) }, rollout.ReasonReplacement},
		{"no surge", func(_ *capi.Objects, k *kubeadm) {
			k.Spec.Rollout.Strategy.RollingUpdate.MaxSurge = new(intstr.FromString("0"))
		}, rollout.ReasonOutdated},
		{"a paused cluster", func(o *capi.Objects, _ *kubeadm) { o.Cluster.Spec.Paused = new(true) }, rollout.ReasonPaused},
		{"one paused by annotation", func(o *capi.Objects, _ *kubeadm) { o.Cluster.Annotations[clusterv1.PausedAnnotation] = "" }, rollout.ReasonPaused},
		{"a paused owner", func(_ *capi.Objects, k *kubeadm) { k.Annotations[clusterv1.PausedAnnotation] = "" }, rollout.ReasonPaused},
		{"a deleting cluster", func(o *capi.Objects, _ *kubeadm) { o.Cluster.DeletionTimestamp = &hourAgo }, rollout.ReasonOwnerDeleting},
		{"a deleting owner", func(_ *capi.Objects, k *kubeadm) { k.DeletionTimestamp = &hourAgo }, rollout.ReasonOwnerDeleting},
		{"a fourth machine", stranger(func(*clusterv1.Machine) {}), rollout.ReasonOutdated},
		{"one with no owner", stranger(func(m *clusterv1.Machine) { m.OwnerReferences = nil }), rollout.ReasonUnownedMachine},
		{"one merely referring to the owner", stranger(func(m *clusterv1.Machine) { m.OwnerReferences[0].Controller = nil }), rollout.ReasonUnownedMachine},
		{"one of an earlier owner", stranger(func(m *clusterv1.Machine) { m.OwnerReferences[0].UID = "old" }), rollout.ReasonUnownedMachine},
		{"one in another namespace", stranger(func(m *clusterv1.Machine) { m.Namespace = "other" }), rollout.ReasonReplacement},
		{"one of another cluster", stranger(func(m *clusterv1.Machine) { m.OwnerReferences, m.Spec.ClusterName = nil, "other" }), rollout.ReasonReplacement},
		{"a worker", stranger(func(m *clusterv1.Machine) { m.OwnerReferences, m.Labels = nil, nil }), rollout.ReasonReplacement},
		{"an unowned machine with no Cluster given", func(o *capi.Objects, _ *kubeadm) {
			o.Cluster, o.Machines[1].OwnerReferences = nil, nil
		}, rollout.ReasonUnownedMachine},
		{"only unowned machines", func(o *capi.Objects, k *kubeadm) {
			o.Cluster, k.UID, k.Labels[clusterv1.ClusterNameLabel] = nil, "new", "demo"
		}, rollout.ReasonUnownedMachine},
		{"a first machine that never came up", failedFirstMachine, rollout.ReasonOutdated},
		{"the owner says that one did", func(o *capi.Objects, k *kubeadm) {
			failedFirstMachine(o, k)
			k.Status.Initialization.ControlPlaneInitialized = new(true)
		}, rollout.ReasonNothingServing},
		{"the cluster says that one did", func(o *capi.Objects, k *kubeadm) {
			failedFirstMachine(o, k)
			o.Cluster.Status.Initialization.ControlPlaneInitialized = new(true)
		}, rollout.ReasonNothingServing},
	} {
		t.Run(tt.story, func(t *testing.T) {
			objects, kcp := midRollout()
			tt.edit(&objects, kcp)
			plan, err := objects.KubeadmControlPlane(kcp)
			require.NoError(t, err)
			step, err := plan.Next(now)
			require.NoError(t, err)
			assert.Equal(t, tt.want, step.Reason, step)
		})
	}
}

func TestExternalEtcdIgnoresEtcdConditions(t *testing.T) {
	objects, kcp := midRollout()
	objects.Machines[0] = controlPlaneMachine(kcp, "m1", "a", "EtcdMemberHealthy=False EtcdPodHealthy=Unknown")
	kcp.Spec.KubeadmConfigSpec.ClusterConfiguration.Etcd.External.Endpoints = []string{"https://etcd.example:2379"}
	plan, err := objects.KubeadmControlPlane(kcp)
	require.NoError(t, err)
	assert.Equal(t, machine.ExternalEtcd, plan.Topology)
	assert.Empty(t, plan.Owned[0].Summary())
	assert.Equal(t, "etcd member unknown", capi.Conditions{}.Snapshot(new(newMachine("m", "EtcdPodHealthy=Unknown")), "").Summary(), "the default is not changed")
}

func TestRetryRecord(t *testing.T) {
	const stored = `{"machine":"m0","timestamp":"2026-06-01T11:00:00Z","retryCount":2}`
	attempt := health.Attempt{Machine: "m0", At: hourAgo.Time, Retries: 2}
	assert.JSONEq(t, stored, capi.FormatAttempt(attempt))

	objects, kcp := midRollout()
	objects.Machines[1].Annotations[controlplanev1.RemediationForAnnotation] = stored
	kcp.Spec.Remediation = controlplanev1.KubeadmControlPlaneRemediationSpec{MaxRetry: new(int32(2)), RetryPeriodSeconds: new(int32(60))}
	plan, err := objects.KubeadmControlPlane(kcp)
	require.NoError(t, err)
	assert.Equal(t, map[string]health.Attempt{"m2": attempt}, plan.History)
	assert.Equal(t, health.RetryLimits{MaxRetries: new(2), RetryPeriod: time.Minute, MinHealthyPeriod: time.Hour}, plan.RetryLimits)

	kcp.Spec.Remediation.MinHealthyPeriodSeconds = new(int32(0))
	plan, err = objects.KubeadmControlPlane(kcp)
	require.NoError(t, err)
	retry, err := plan.RetryLimits.MayRepair("m2", attempt, attempt.At.Add(time.Second))
	require.NoError(t, err)
	assert.Equal(t, health.ReasonFirstAttempt, retry.Reason, "an explicit zero is not the default")
}

func TestKubeadmControlPlaneErrors(t *testing.T) {
	const owner = `capi: KubeadmControlPlane "default/cp": `
	for want, edit := range map[string]func(*capi.Objects, *kubeadm){
		owner + "spec.replicas: not set":        func(_ *capi.Objects, k *kubeadm) { k.Spec.Replicas = nil },
		owner + "spec.replicas: -1 is negative": func(_ *capi.Objects, k *kubeadm) { *k.Spec.Replicas = -1 },
		`Machine "default/m1": annotation controlplane.cluster.x-k8s.io/remediation-for: "abc"`: func(o *capi.Objects, _ *kubeadm) {
			o.Machines[0].Annotations[controlplanev1.RemediationForAnnotation] = "abc"
		},
	} {
		objects, kcp := midRollout()
		edit(&objects, kcp)
		plan, err := objects.KubeadmControlPlane(kcp)
		require.ErrorContains(t, err, want)
		assert.Empty(t, plan.Owned)
	}
}

func TestAnyOwnersStatusIsRead(t *testing.T) {
	kcp := newControlPlane(3)
	kcp.Status.Replicas = new(int32(3))
	acme := &unstructured.Unstructured{Object: map[string]any{"kind": "Acme", "spec": "its own shape", "status": map[string]any{"replicas": 3}}}
	for _, owner := range []metav1.Object{kcp, acme} {
		plan, err := capi.Objects{Cluster: newCluster()}.ControlPlane(owner, 3, "v1.34.1")
		require.NoError(t, err)
		step, err := plan.Next(now)
		require.NoError(t, err)
		assert.Equal(t, rollout.ReasonCannotCreate, step.Reason, "a first machine would start a second cluster")
	}
}

func TestNilOwnersAreErrors(t *testing.T) {
	var o capi.Objects
	_, kcp := o.KubeadmControlPlane(nil)
	_, untyped := o.ControlPlane(nil, 3, "")
	_, typed := o.ControlPlane((*kubeadm)(nil), 3, "")
	_, set := o.MachineSet(nil)
	_, md := o.MachineDeployment(nil)
	_, mhc := o.MachineHealthCheck(nil)
	for _, err := range []error{kcp, untyped, typed, set, md, mhc} {
		require.EqualError(t, err, "capi: the owner is nil")
	}
}
