package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/capi"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// What the controller must remember is in annotations of the control plane.
// A move or a restore keeps those, and drops every status.
const (
	setbacksAnnotation    = "example.com/setbacks"
	initializedAnnotation = "example.com/initialized"
)

func (v *view) setbacks() (setbacks rollout.Setbacks, err error) {
	if text, ok := v.kcp.Annotations[setbacksAnnotation]; ok {
		if err := json.Unmarshal([]byte(text), &setbacks); err != nil {
			return nil, fmt.Errorf("annotation %s: %w", setbacksAnnotation, err)
		}
	}
	return setbacks, nil
}

func (v *view) setRecords(step rollout.Step) error {
	if step.Repair {
		metav1.SetMetaDataAnnotation(&v.kcp.ObjectMeta, controlplanev1.RemediationInProgressAnnotation, capi.FormatAttempt(step.Attempt))
	}
	if len(step.Setbacks) == 0 {
		delete(v.kcp.Annotations, setbacksAnnotation)
		return nil
	}
	text, err := json.Marshal(step.Setbacks)
	metav1.SetMetaDataAnnotation(&v.kcp.ObjectMeta, setbacksAnnotation, string(text))
	return err
}

func (v *view) wasInitialized() bool {
	return metav1.HasAnnotation(v.kcp.ObjectMeta, initializedAnnotation)
}

// noteInitialized records that a machine has joined. From then on the last machine is never deleted.
func (r *reconciler) noteInitialized(ctx context.Context, v *view) error {
	hasJoined := func(m clusterv1.Machine) bool {
		return metav1.IsControlledBy(&m, v.kcp) && m.Status.NodeRef.IsDefined()
	}
	if v.wasInitialized() || !slices.ContainsFunc(v.Machines, hasJoined) {
		return nil
	}
	metav1.SetMetaDataAnnotation(&v.kcp.ObjectMeta, initializedAnnotation, "")
	return r.client.Update(ctx, v.kcp)
}
