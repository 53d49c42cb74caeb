package capi

import (
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Conditions says which conditions of a Machine feed which status of its
// snapshot. Of several the worst wins, so a status is healthy only if all its
// conditions are present and True. The zero value means [KubeadmConditions].
type Conditions struct {
	_ [0]func()

	APIServer, Etcd, Components, Node, HealthCheck []string
}

// KubeadmConditions returns the conditions that a KubeadmControlPlane reports.
// EtcdMemberHealthy stays True on a host that is off, so the etcd pod must be healthy too.
func KubeadmConditions() Conditions {
	return Conditions{
		APIServer: []string{controlplanev1.KubeadmControlPlaneMachineAPIServerPodHealthyCondition},
		Etcd:      []string{etcdMemberHealthy, etcdPodHealthy},
		Components: []string{
			controlplanev1.KubeadmControlPlaneMachineControllerManagerPodHealthyCondition,
			controlplanev1.KubeadmControlPlaneMachineSchedulerPodHealthyCondition,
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
