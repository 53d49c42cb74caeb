package capi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/machine"
)

// feeds is [Conditions], made ready for many machines.
type feeds struct {
	apiServer, etcd, components, node, healthCheck feed
}

// A feed is the conditions behind one status.
type feed struct {
	types []string
	set   typeSet
}

func (c Conditions) feeds() feeds {
	c = c.orDefault()
	return feeds{feedOf(c.APIServer), feedOf(c.Etcd), feedOf(c.Components), feedOf(c.Node), feedOf(c.HealthCheck)}
}

func feedOf(types []string) feed {
	f := feed{types: types}
	for _, conditionType := range types {
		f.set |= setOf(conditionType)
	}
	return f
}

func (f *feed) status(r *reported, knownTrue typeSet) machine.Status {
	switch {
	case f.set == 0:
		return machine.Unreported
	case f.set&^knownTrue == 0:
		return machine.Healthy
	}
	return f.worst(r)
}

func (f *feed) worst(r *reported) machine.Status {
	worst := machine.Healthy
	for _, conditionType := range f.types {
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

// A typeSet is a set of condition types. Collecting the True ones in one pass
// spares a healthy machine a search for each.
type typeSet uint8

const (
	healthCheckType typeSet = 1 << 6
	otherTypes      typeSet = 1 << 7 // these share a bit, and so are never known to be True
)

func setOf(conditionType string) typeSet {
	switch conditionType {
	case controlplanev1.KubeadmControlPlaneMachineAPIServerPodHealthyCondition:
		return 1 << 0
	case controlplanev1.KubeadmControlPlaneMachineControllerManagerPodHealthyCondition:
		return 1 << 1
	case controlplanev1.KubeadmControlPlaneMachineSchedulerPodHealthyCondition:
		return 1 << 2
	case etcdMemberHealthy:
		return 1 << 3
	case etcdPodHealthy:
		return 1 << 4
	case clusterv1.MachineNodeHealthyCondition:
		return 1 << 5
	case clusterv1.MachineHealthCheckSucceededCondition:
		return healthCheckType
	}
	return otherTypes
}

func trueTypes(conditions []metav1.Condition) typeSet {
	var present, doubtful typeSet
	for i := range conditions {
		set := setOf(conditions[i].Type)
		present |= set
		if set != otherTypes && conditions[i].Status != metav1.ConditionTrue {
			doubtful |= set
		}
	}
	return present &^ doubtful &^ otherTypes
}
