package main

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/rollout"
)

func (r *reconciler) storeRecords(ctx context.Context, v *view) error {
	if !v.hasNewRecords() {
		return nil
	}
	for annotation, value := range v.records.Owner {
		metav1.SetMetaDataAnnotation(&v.kcp.ObjectMeta, annotation, value)
	}
	for _, annotation := range v.records.Remove {
		delete(v.kcp.Annotations, annotation)
	}
	return r.client.Update(ctx, v.kcp)
}

func (v *view) hasNewRecords() bool {
	return len(v.records.Owner)+len(v.records.Remove) > 0 || v.converted && v.isActive()
}

// An earlier version stored these on the control plane. A new copy of this controller does not need them.
const (
	oldSetbacks    = "example.com/setbacks"
	oldInitialized = "example.com/initialized"
	oldLastWrite   = "example.com/last-write"
)

// convertOldRecords puts them in anycapi's form, and reports whether there were any.
func convertOldRecords(annotations map[string]string) (converted bool, _ error) {
	if text, ok := annotations[oldSetbacks]; ok {
		if err := json.Unmarshal([]byte(text), new(rollout.Setbacks)); err != nil {
			return false, fmt.Errorf("annotation %s: %w", oldSetbacks, err)
		}
		annotations[anycapi.SetbacksAnnotation] = text
	}
	if _, ok := annotations[oldInitialized]; ok {
		annotations[anycapi.InitializedAnnotation] = "true"
	}
	before := len(annotations)
	for _, old := range []string{oldSetbacks, oldInitialized, oldLastWrite} {
		delete(annotations, old)
	}
	return len(annotations) < before, nil
}
