package main

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/rollout"
)

const (
	// settledCondition is True when nothing is left to do. Its reason is the last step's.
	settledCondition = "Settled"
	reasonInvalid    = "Invalid"

	maxEventNote = 1024 // the API server refuses a longer one
)

func (r *reconciler) reportStep(ctx context.Context, v *view, step rollout.Step) error {
	eventType := corev1.EventTypeNormal
	if step.Action == rollout.Blocked {
		eventType = corev1.EventTypeWarning
	}
	return r.report(ctx, v, eventType, string(step.Reason), strings.TrimSpace(step.String()+" "+step.Remedy()))
}

func (r *reconciler) reportInvalid(ctx context.Context, v *view, err error) error {
	return r.report(ctx, v, corev1.EventTypeWarning, reasonInvalid, err.Error())
}

// report updates the status, with an event if the condition has changed.
func (r *reconciler) report(ctx context.Context, v *view, eventType, reason, message string) error {
	status := &v.kcp.Status
	condition := metav1.Condition{Type: settledCondition, Status: metav1.ConditionFalse, Reason: reason, Message: message, ObservedGeneration: v.kcp.Generation}
	if reason == string(rollout.ReasonSettled) {
		condition.Status = metav1.ConditionTrue
	}
	changed := meta.SetStatusCondition(&status.Conditions, condition)
	if changed {
		r.events.Eventf(v.kcp, nil, eventType, reason, "Reconcile", "%s", strings.ToValidUTF8(message[:min(len(message), maxEventNote)], ""))
	}
	// Once set, this stays set: from then on the last machine is never deleted.
	hasJoined := func(m clusterv1.Machine) bool {
		return metav1.IsControlledBy(&m, v.kcp) && m.Status.NodeRef.IsDefined()
	}
	if !ptr.Deref(status.Initialization.ControlPlaneInitialized, false) && slices.ContainsFunc(v.Machines, hasJoined) {
		status.Initialization.ControlPlaneInitialized, changed = new(true), true
	}
	if !changed {
		return nil
	}
	return r.client.Status().Update(ctx, v.kcp)
}
