package main

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
)

const (
	apiServer = "APIServerPodHealthy"
	etcd      = "EtcdMemberHealthy"
)

// play does the part of the other controllers: new machines come up, and deleted
// ones go. It reports whether anything changed.
func (w *world) play() (changed bool) {
	for _, m := range w.machines() {
		isDeleting := !m.DeletionTimestamp.IsZero()
		switch {
		case isDeleting && !metav1.HasAnnotation(m.ObjectMeta, etcdHook):
			require.NotContains(w, w.etcd.names(), m.Name, "the hook must stay until the member has left")
			w.setFinalizers(&m, `null`)
		case isDeleting && !conditions.Has(&m, clusterv1.MachineDeletingCondition):
			w.setDeleting(m.Name, clusterv1.MachineDeletingWaitingForPreTerminateHookReason)
		case isDeleting:
			continue
		case !m.Status.NodeRef.IsDefined() && m.Spec.FailureDomain != w.deadDomain && slices.Contains(w.infrastructure(), m.Name):
			w.setFinalizers(&m, `["example.com/test"]`)
			w.etcd.add(m.Name)
			w.setConditions(m.Name, map[string]bool{apiServer: m.Spec.Version != badVersion, etcd: true, "EtcdPodHealthy": true})
		default:
			continue
		}
		changed = true
	}
	return changed
}

func (w *world) setFinalizers(m *clusterv1.Machine, list string) {
	w.patch(m, `{"metadata": {"finalizers": %s}}`, list)
}

func (w *world) editStatus(name string, change func(*clusterv1.Machine)) {
	require.NoError(w, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		m := w.machine(name)
		change(m)
		return w.client.Status().Update(w.Context(), m)
	}))
}

// setDeleting says how far a deletion has got.
func (w *world) setDeleting(name, reason string) {
	w.editStatus(name, func(m *clusterv1.Machine) {
		conditions.Set(m, metav1.Condition{Type: clusterv1.MachineDeletingCondition, Status: metav1.ConditionTrue, Reason: reason})
	})
}

// setConditions also gives the machine a node.
func (w *world) setConditions(name string, values map[string]bool) {
	w.patchConditions(name, name, values)
}

func (w *world) patchConditions(name, node string, values map[string]bool) {
	if isLive, ok := values[etcd]; ok {
		w.etcd.setLive(name, isLive)
	}
	pastTheGrace := metav1.NewTime(time.Now().Add(-time.Hour))
	w.editStatus(name, func(m *clusterv1.Machine) {
		m.Status.NodeRef.Name = node
		for conditionType, isTrue := range values {
			c := metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: "Observed", LastTransitionTime: pastTheGrace}
			if isTrue {
				c.Status = metav1.ConditionTrue
			}
			meta.SetStatusCondition(&m.Status.Conditions, c)
		}
	})
}

// failHealthCheck does what a MachineHealthCheck does to a dead machine.
func (w *world) failHealthCheck(name string) {
	time.Sleep(time.Second) // stored times are whole seconds, and no machine fails in the second of its birth
	w.setConditions(name, map[string]bool{
		apiServer: false, etcd: false, clusterv1.MachineHealthCheckSucceededCondition: false, clusterv1.MachineOwnerRemediatedCondition: false,
	})
}
