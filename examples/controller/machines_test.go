package main

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	apiServer = "APIServerPodHealthy"
	etcd      = "EtcdMemberHealthy"
)

// play does the part of the other controllers: new machines come up, and deleted
// ones go. It reports whether anything changed.
func (w *world) play() (changed bool) {
	machines := w.machines()
	for _, m := range machines {
		switch {
		case !m.DeletionTimestamp.IsZero():
			isSuccessor := func(o clusterv1.Machine) bool {
				return o.Name == m.Annotations[etcdHook] && o.DeletionTimestamp.IsZero()
			}
			require.True(w, slices.ContainsFunc(machines, isSuccessor), "%s must name a successor that stays, not %q", m.Name, m.Annotations[etcdHook])
			w.setFinalizers(&m, `null`)
		case !m.Status.NodeRef.IsDefined() && m.Spec.FailureDomain != w.deadDomain && slices.Contains(w.infrastructure(), m.Name):
			w.setFinalizers(&m, `["example.com/test"]`)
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

// setConditions also gives the machine a node.
func (w *world) setConditions(name string, conditions map[string]bool) {
	w.patchConditions(name, name, conditions)
}

func (w *world) patchConditions(name, node string, conditions map[string]bool) {
	m := new(clusterv1.Machine)
	require.NoError(w, w.client.Get(w.Context(), client.ObjectKey{Name: name}, m))
	patch, pastTheGrace := client.MergeFrom(m.DeepCopy()), metav1.NewTime(time.Now().Add(-time.Hour))
	m.Status.NodeRef.Name = node
	for conditionType, isTrue := range conditions {
		c := metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: "Observed", LastTransitionTime: pastTheGrace}
		if isTrue {
			c.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&m.Status.Conditions, c)
	}
	require.NoError(w, w.client.Status().Patch(w.Context(), m, patch))
}

// failHealthCheck does what a MachineHealthCheck does to a dead machine.
func (w *world) failHealthCheck(name string) {
	time.Sleep(time.Second) // stored times are whole seconds, and no machine fails in the second of its birth
	w.setConditions(name, map[string]bool{
		apiServer: false, etcd: false, clusterv1.MachineHealthCheckSucceededCondition: false, clusterv1.MachineOwnerRemediatedCondition: false,
	})
}
