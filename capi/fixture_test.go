package capi_test

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/machine"
)

var (
	now     = time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)
	hourAgo = metav1.NewTime(now.Add(-time.Hour))
)

func metadata(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: "default", Name: name, UID: types.UID("uid-" + name), CreationTimestamp: hourAgo,
		Labels: map[string]string{}, Annotations: map[string]string{},
	}
}

func controlledBy(kind string, owner metav1.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, clusterv1.GroupVersion.WithKind(kind))}
}

// conditions reads words such as "UpToDate=False" and "UpToDate=False/Updating". Each has held for an hour.
func conditions(text string) []metav1.Condition {
	var all []metav1.Condition
	for word := range strings.FieldsSeq(text) {
		conditionType, value, _ := strings.Cut(word, "=")
		status, reason, _ := strings.Cut(value, "/")
		all = append(all, metav1.Condition{Type: conditionType, Status: metav1.ConditionStatus(status), Reason: reason, LastTransitionTime: hourAgo})
	}
	return all
}

func legacyConditions(text string) clusterv1.Conditions {
	var all clusterv1.Conditions
	for _, c := range conditions(text) {
		all = append(all, clusterv1.Condition{
			Type: clusterv1.ConditionType(c.Type), Status: corev1.ConditionStatus(c.Status), Reason: c.Reason, LastTransitionTime: hourAgo,
		})
	}
	return all
}

const (
	kubeadmSound = " APIServerPodHealthy=True ControllerManagerPodHealthy=True SchedulerPodHealthy=True" +
		" EtcdPodHealthy=True EtcdMemberHealthy=True NodeHealthy=True"
	awaitingRepair = "HealthCheckSucceeded=False OwnerRemediated=False"
)

// newMachine returns a Machine with a node of its own name. Of two conditions of one type, the first counts.
func newMachine(name, conditionText string) clusterv1.Machine {
	return clusterv1.Machine{
		ObjectMeta: metadata(name),
		Spec:       clusterv1.MachineSpec{ClusterName: "demo", Version: "v1.34.1"},
		Status:     clusterv1.MachineStatus{NodeRef: clusterv1.MachineNodeReference{Name: name}, Conditions: conditions(conditionText)},
	}
}

func newCluster() *clusterv1.Cluster {
	return &clusterv1.Cluster{ObjectMeta: metadata("demo"), Status: clusterv1.ClusterStatus{
		Conditions: conditions("InfrastructureReady=True ControlPlaneInitialized=True"),
		FailureDomains: []clusterv1.FailureDomain{
			{Name: "a", ControlPlane: new(true)}, {Name: "b", ControlPlane: new(true)}, {Name: "c", ControlPlane: new(true)},
			{Name: "edge", ControlPlane: new(false)}, {Name: "spare"},
		},
	}}
}

func newControlPlane(replicas int32) *controlplanev1.KubeadmControlPlane {
	return &controlplanev1.KubeadmControlPlane{
		ObjectMeta: metadata("cp"),
		Spec:       controlplanev1.KubeadmControlPlaneSpec{Replicas: &replicas, Version: "v1.34.1"},
	}
}

func controlPlaneMachine(kcp metav1.Object, name, domain, conditionText string) clusterv1.Machine {
	m := newMachine(name, conditionText+kubeadmSound)
	m.OwnerReferences, m.Spec.FailureDomain = controlledBy("KubeadmControlPlane", kcp), domain
	m.Labels[clusterv1.MachineControlPlaneLabel] = ""
	return m
}

var template = clusterv1.MachineTemplateSpec{Spec: clusterv1.MachineSpec{ClusterName: "demo", Version: "v1.34.1"}}

func newDeployment(name string, replicas int32) clusterv1.MachineDeployment {
	return clusterv1.MachineDeployment{
		ObjectMeta: metadata(name),
		Spec:       clusterv1.MachineDeploymentSpec{ClusterName: "demo", Replicas: &replicas, Template: template},
	}
}

func newSet(md *clusterv1.MachineDeployment, name string, replicas int32) clusterv1.MachineSet {
	set := clusterv1.MachineSet{
		ObjectMeta: metadata(name),
		Spec:       clusterv1.MachineSetSpec{ClusterName: "demo", Replicas: &replicas, Template: template},
	}
	if md != nil {
		set.OwnerReferences = controlledBy("MachineDeployment", md)
	}
	return set
}

func worker(set *clusterv1.MachineSet, name, conditionText string) clusterv1.Machine {
	m := newMachine(name, conditionText)
	m.OwnerReferences, m.Labels["pool"] = controlledBy("MachineSet", set), "workers"
	return m
}

func newNode(name string, ready corev1.ConditionStatus) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: hourAgo}}},
	}
}

func newHealthCheck() *clusterv1.MachineHealthCheck {
	return &clusterv1.MachineHealthCheck{ObjectMeta: metadata("mhc"), Spec: clusterv1.MachineHealthCheckSpec{
		ClusterName: "demo",
		Selector:    metav1.LabelSelector{MatchLabels: map[string]string{"pool": "workers"}},
		Checks: clusterv1.MachineHealthCheckChecks{UnhealthyNodeConditions: []clusterv1.UnhealthyNodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionFalse, TimeoutSeconds: new(int32(300))},
		}},
	}}
}

func names(machines []*machine.Snapshot) string {
	var names []string
	for _, m := range machines {
		names = append(names, m.Name)
	}
	return strings.Join(names, " ")
}
