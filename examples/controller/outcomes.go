package main

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"

	"github.com/machinepolicy/machinepolicy/anycapi"
)

// writeOutcomes tells each Machine that a health check has marked what becomes of it.
func (r *reconciler) writeOutcomes(ctx context.Context, v *view) error {
	for name, outcome := range v.Outcomes {
		m := v.owned[name]
		mark := metav1.Condition{Type: clusterv1.MachineOwnerRemediatedCondition, Status: metav1.ConditionFalse, Reason: string(outcome), Message: v.Why(name), ObservedGeneration: m.Generation}
		if outcome == anycapi.Recovered {
			conditions.Delete(m, mark.Type)
			legacy.Delete(m, clusterv1.MachineOwnerRemediatedV1Beta1Condition)
		} else if !meta.SetStatusCondition(&m.Status.Conditions, mark) {
			continue
		}
		if err := r.client.Status().Update(ctx, m); err != nil {
			return err
		}
	}
	return nil
}
