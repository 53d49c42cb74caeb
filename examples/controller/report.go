package main

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/rollout"
)

const (
	// settledCondition is True when nothing is left to do. Its reason is the last step's.
	settledCondition = "Settled"
	reasonInvalid    = "Invalid"

	// The API server refuses longer ones.
	maxEventNote, maxMessage = 1024, 32768
)

func (r *reconciler) reportStep(ctx context.Context, v *view, createFailure string) error {
	eventType, message := corev1.EventTypeNormal, strings.TrimSpace(v.step.String()+" "+v.step.Remedy())
	if !strings.Contains(message, createFailure) {
		message += " A create has failed: " + createFailure
	}
	if v.step.Action == rollout.Blocked || createFailure != "" {
		eventType = corev1.EventTypeWarning
	}
	return r.report(ctx, v, eventType, string(v.step.Reason), message)
}

func (r *reconciler) reportInvalid(ctx context.Context, v *view) error {
	return r.report(ctx, v, corev1.EventTypeWarning, reasonInvalid, v.invalid.Error())
}

// report updates the status, with an event if the condition has changed.
func (r *reconciler) report(ctx context.Context, v *view, eventType, reason, message string) error {
	status := &v.kcp.Status
	condition := metav1.Condition{Type: settledCondition, Status: metav1.ConditionFalse, Reason: reason, Message: shorten(message, maxMessage), ObservedGeneration: v.kcp.Generation}
	if reason == string(rollout.ReasonSettled) {
		condition.Status = metav1.ConditionTrue
	}
	changed := meta.SetStatusCondition(&status.Conditions, condition)
	if changed {
		r.events.Eventf(v.kcp, nil, eventType, reason, "Reconcile", "%s", shorten(message, maxEventNote))
	}
	if metav1.HasAnnotation(v.kcp.ObjectMeta, anycapi.InitializedAnnotation) && !ptr.Deref(status.Initialization.ControlPlaneInitialized, false) {
		status.Initialization.ControlPlaneInitialized, changed = new(true), true
	}
	if !changed {
		return nil
	}
	return r.client.Status().Update(ctx, v.kcp)
}

func shorten(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}
