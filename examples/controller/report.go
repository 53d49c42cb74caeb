package main

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/rollout"
)

const (
	settledCondition         = "Settled" // True when nothing is left to do; its reason is the last step's
	reasonInvalid            = "Invalid"
	maxEventNote, maxMessage = 1024, 32768 // the API server refuses longer ones
)

func describe(v *view, leaveFailure error) (eventType, reason, message string) {
	if v.invalid != nil {
		return corev1.EventTypeWarning, reasonInvalid, v.invalid.Error()
	}
	eventType, message = corev1.EventTypeNormal, strings.TrimSpace(v.Step.String()+" "+v.Step.Remedy())
	if !strings.Contains(message, v.backoff.why) {
		message += " A create has failed: " + v.backoff.why
	}
	if leaveFailure != nil {
		message += " It cannot leave etcd yet: " + leaveFailure.Error()
	}
	if v.Step.Action == rollout.Blocked || v.backoff.why != "" || leaveFailure != nil {
		eventType = corev1.EventTypeWarning
	}
	return eventType, string(v.Step.Reason), message
}

// report updates the status, with an event if the condition has changed.
func (r *reconciler) report(ctx context.Context, v *view, leaveFailure error) error {
	status, before := &v.kcp.Status, v.kcp.Status.DeepCopy()
	eventType, reason, message := describe(v, leaveFailure)
	condition := metav1.Condition{Type: settledCondition, Status: metav1.ConditionFalse, Reason: reason, Message: shorten(message, maxMessage), ObservedGeneration: v.kcp.Generation}
	if reason == string(rollout.ReasonSettled) {
		condition.Status = metav1.ConditionTrue
	}
	if meta.SetStatusCondition(&status.Conditions, condition) {
		r.events.Eventf(v.kcp, nil, eventType, reason, "Reconcile", "%s", shorten(message, maxEventNote))
	}
	if metav1.HasAnnotation(v.kcp.ObjectMeta, anycapi.InitializedAnnotation) {
		status.Initialization.ControlPlaneInitialized = new(true)
	}
	// Cluster API prefers the list of versions, so one that another controller left must go.
	status.Version, status.Versions = v.owned.LowestVersion(), nil //nolint:staticcheck // the contract takes either field
	if equality.Semantic.DeepEqual(status, before) {
		return nil
	}
	return r.client.Status().Update(ctx, v.kcp)
}

func shorten(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}
