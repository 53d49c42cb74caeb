package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/rollout"
)

func (r *reconciler) storeRecords(ctx context.Context, v *view) error {
	if !v.hasNewRecords() {
		return nil
	}
	annotations.AddAnnotations(v.kcp, v.Records.Owner)
	for _, annotation := range v.Records.Remove {
		delete(v.kcp.Annotations, annotation)
	}
	return r.client.Update(ctx, v.kcp)
}

func (v *view) hasNewRecords() bool {
	return len(v.Records.Owner)+len(v.Records.Remove) > 0 || v.converted && v.isActive()
}

// convertOldRecords puts an earlier version's records in anycapi's form, and reports whether there were any.
// A new copy of this controller does not need it.
func convertOldRecords(stored map[string]string) (converted bool, _ error) {
	const setbacks, initialized, lastWrite = "example.com/setbacks", "example.com/initialized", "example.com/last-write"
	if text, ok := stored[setbacks]; ok {
		if err := json.Unmarshal([]byte(text), new(rollout.Setbacks)); err != nil {
			return false, fmt.Errorf("annotation %s: %w", setbacks, err)
		}
		stored[anycapi.SetbacksAnnotation] = text
	}
	if _, ok := stored[initialized]; ok {
		stored[anycapi.InitializedAnnotation] = "true"
	}
	before := len(stored)
	maps.DeleteFunc(stored, func(key, _ string) bool { return key == setbacks || key == initialized || key == lastWrite })
	return len(stored) < before, nil
}
