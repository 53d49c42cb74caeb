package capi

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/machine"
)

// Conditions says which conditions of a Machine feed which status of its
// snapshot. Of several the worst wins, so a status is healthy only if all its
// conditions are present and True. The zero value means [KubeadmConditions].
type Conditions struct {
	_ [0]func()

	APIServer, Etcd, Components, Node, HealthCheck []string
}

// KubeadmConditions returns the conditions that a KubeadmControlPlane reports.
// The etcd pod counts as a component: a member may vote while its pod cannot be seen.
func KubeadmConditions() Conditions {
	return Conditions{
		APIServer: []string{controlplanev1.KubeadmControlPlaneMachineAPIServerPodHealthyCondition},
		Etcd:      []string{etcdMemberHealthy},
		Components: []string{
			controlplanev1.KubeadmControlPlaneMachineControllerManagerPodHealthyCondition,
			controlplanev1.KubeadmControlPlaneMachineSchedulerPodHealthyCondition,
			etcdPodHealthy,
		},
		Node:        []string{clusterv1.MachineNodeHealthyCondition},
		HealthCheck: []string{clusterv1.MachineHealthCheckSucceededCondition},
	}
}

// AgentConditions returns the conditions for RKE2 and k3s. These report no API
// server condition, and RKE2's EtcdMemberHealthy is True whenever the node
// exists, so AgentHealthy feeds both statuses.
func AgentConditions() Conditions {
	c := KubeadmConditions()
	c.APIServer, c.Etcd, c.Components = []string{"AgentHealthy"}, []string{"AgentHealthy", etcdMemberHealthy}, nil
	return c
}

const (
	etcdMemberHealthy = controlplanev1.KubeadmControlPlaneMachineEtcdMemberHealthyCondition
	etcdPodHealthy    = controlplanev1.KubeadmControlPlaneMachineEtcdPodHealthyCondition
)

var kubeadm = KubeadmConditions()

func (c Conditions) orDefault() Conditions {
	if len(c.APIServer)+len(c.Etcd)+len(c.Components)+len(c.Node)+len(c.HealthCheck) == 0 {
		return kubeadm
	}
	return c
}

// reported is an object's conditions. Old controllers write only legacy ones, and
// one object can have both kinds of writer, so the fallback is per condition.
type reported struct {
	current []metav1.Condition
	legacy  clusterv1.Conditions
}

func machineConditions(m *clusterv1.Machine) reported {
	return reported{m.Status.Conditions, m.GetV1Beta1Conditions()}
}

func clusterConditions(c *clusterv1.Cluster) reported {
	return reported{c.Status.Conditions, c.GetV1Beta1Conditions()}
}

// get returns the named condition, or a zero one.
func (r *reported) get(conditionType string) (status metav1.ConditionStatus, reason string, since time.Time) {
	for i := range r.current {
		if c := &r.current[i]; c.Type == conditionType {
			return c.Status, c.Reason, c.LastTransitionTime.Time
		}
	}
	for i := range r.legacy {
		if c := &r.legacy[i]; string(c.Type) == conditionType {
			return metav1.ConditionStatus(c.Status), c.Reason, c.LastTransitionTime.Time
		}
	}
	return "", "", time.Time{}
}

func (r *reported) isFalse(conditionType string) bool {
	status, _, _ := r.get(conditionType)
	return status == metav1.ConditionFalse
}

// trueSince returns when the condition became True, and whether it is.
func (r *reported) trueSince(conditionType string) (time.Time, bool) {
	if status, _, since := r.get(conditionType); status == metav1.ConditionTrue {
		return since, true
	}
	return time.Time{}, false
}

func (r *reported) status(conditionTypes []string) machine.Status {
	if len(conditionTypes) == 0 {
		return machine.Unreported
	}
	worst := machine.Healthy
	for _, conditionType := range conditionTypes {
		status, reason, _ := r.get(conditionType)
		// A pod that is still starting is reported False, but has not failed.
		if status == metav1.ConditionFalse && (reason == controlplanev1.KubeadmControlPlaneMachinePodProvisioningReason ||
			reason == controlplanev1.PodProvisioningV1Beta1Reason) {
			status = metav1.ConditionUnknown
		}
		worst = machine.Worst(worst, machine.ParseStatus(status))
	}
	return worst
}

// timed returns every condition, for a health check to judge.
func (r *reported) timed() []machine.Condition {
	var all []machine.Condition
	for _, c := range r.current {
		all = append(all, machine.Condition{Type: c.Type, Status: string(c.Status), Since: c.LastTransitionTime.Time})
	}
	for _, c := range r.legacy {
		if meta.FindStatusCondition(r.current, string(c.Type)) == nil {
			all = append(all, machine.Condition{Type: string(c.Type), Status: string(c.Status), Since: c.LastTransitionTime.Time})
		}
	}
	return all
}
