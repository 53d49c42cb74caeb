package capi

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// ControlPlane returns the plan for the control plane of any provider, given the
// replicas and Kubernetes version in its spec. Set [Objects.Conditions] to those
// that the provider reports.
//
// The plan has the owner's Machines with their repair history, the cluster's
// control-plane domains, and any control-plane Machine of the cluster that the
// owner does not control. It has stacked etcd, a surge, and no member list.
//
// It is an error if a Machine's repair record cannot be read.
func (o Objects) ControlPlane(owner metav1.Object, replicas int32, version string) (rollout.ControlPlane, error) {
	if isNil(owner) {
		return rollout.ControlPlane{}, errNilOwner
	}
	owned := o.machinesOf(owner)
	history, err := historyOf(owned)
	if err != nil {
		return rollout.ControlPlane{}, err
	}
	cluster := o.clusterName(owner, owned)
	unowned := where(o.Machines, func(m *clusterv1.Machine) bool {
		return m.Namespace == owner.GetNamespace() && m.Spec.ClusterName == cluster && isControlPlane(m) && !controls(owner, m)
	})
	return rollout.ControlPlane{
		Owned:            o.snapshots(owned, version),
		Replicas:         int(replicas),
		Domains:          ControlPlaneDomains(o.Cluster),
		Seed:             cluster,
		Policy:           selection.ControlPlane(),
		History:          history,
		NeverInitialized: !readinessOf(o.Cluster).controlPlane,
		Unowned:          o.snapshots(unowned, version),
		Paused:           o.paused(owner),
		Deleting:         o.deleting(owner),
	}, nil
}

// KubeadmControlPlane is [Objects.ControlPlane] with the rest of kcp's spec: its
// maxSurge, its retry limits, and whether etcd is external.
// It is an error if one of those is invalid, or replicas is negative or not set.
func (o Objects) KubeadmControlPlane(kcp *controlplanev1.KubeadmControlPlane) (rollout.ControlPlane, error) {
	if kcp == nil {
		return rollout.ControlPlane{}, errNilOwner
	}
	topology := machine.StackedEtcd
	if kcp.Spec.KubeadmConfigSpec.ClusterConfiguration.Etcd.External.IsDefined() {
		topology, o.Conditions = machine.ExternalEtcd, o.Conditions.withoutEtcd()
	}
	plan, err := o.ControlPlane(kcp, 0, kcp.Spec.Version)
	if err != nil {
		return plan, err
	}
	var r specReader
	plan.Replicas, plan.Topology = r.replicas(kcp.Spec.Replicas), topology
	plan.DeleteFirst, plan.RetryLimits = r.deleteFirst(kcp.Spec.Rollout.Strategy), r.retryLimits(kcp.Spec.Remediation)
	if isTrue(kcp.Status.Initialization.ControlPlaneInitialized) {
		plan.NeverInitialized = false
	}
	if r.err != nil {
		return rollout.ControlPlane{}, failed("KubeadmControlPlane", kcp, r.err)
	}
	return plan, nil
}

func (r *specReader) deleteFirst(strategy controlplanev1.KubeadmControlPlaneRolloutStrategy) bool {
	const field = "spec.rollout.strategy.rollingUpdate.maxSurge"
	surge := r.limit(field, strategy.RollingUpdate.MaxSurge, health.Count(1))
	if surge != health.Count(0) && surge != health.Count(1) {
		r.fail(field, fmt.Errorf("%v is not 0 or 1", surge))
	}
	return surge == health.Count(0)
}

func (r *specReader) retryLimits(spec controlplanev1.KubeadmControlPlaneRemediationSpec) health.RetryLimits {
	minHealthy := r.seconds("spec.remediation.minHealthyPeriodSeconds", spec.MinHealthyPeriodSeconds, controlplanev1.DefaultMinHealthyPeriodSeconds)
	limits := health.RetryLimits{
		RetryPeriod:      r.seconds("spec.remediation.retryPeriodSeconds", spec.RetryPeriodSeconds, 0),
		MinHealthyPeriod: cmp.Or(minHealthy, time.Nanosecond), // an explicit zero must not become the default
	}
	if spec.MaxRetry != nil {
		limits.MaxRetries = new(r.count("spec.remediation.maxRetry", *spec.MaxRetry))
	}
	return limits
}

func (c Conditions) withoutEtcd() Conditions {
	c = c.orDefault()
	c.Etcd, c.Components = nil, slices.DeleteFunc(slices.Clone(c.Components), func(t string) bool { return t == etcdPodHealthy })
	return c
}

func (o Objects) clusterName(owner metav1.Object, owned []*clusterv1.Machine) string {
	switch {
	case o.Cluster != nil:
		return o.Cluster.Name
	case len(owned) > 0:
		return owned[0].Spec.ClusterName
	}
	return owner.GetLabels()[clusterv1.ClusterNameLabel]
}

func isControlPlane(m *clusterv1.Machine) bool {
	return has(m.Labels, clusterv1.MachineControlPlaneLabel)
}
