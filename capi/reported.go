package capi

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/machine"
)

// reported is an object's conditions. Old controllers write only legacy ones, and
// one object can have both kinds of writer, so the fallback is per condition.
type reported struct {
	current []metav1.Condition
	legacy  clusterv1.Conditions
}

func machineConditions(m *clusterv1.Machine) reported {
	return reported{m.Status.Conditions, m.GetV1Beta1Conditions()}
}

func clusterConditions(c *clusterv1.Cluster) reported {
	return reported{c.Status.Conditions, c.GetV1Beta1Conditions()}
}

// get returns the named condition, or a zero one.
func (r *reported) get(conditionType string) (status metav1.ConditionStatus, reason string, since time.Time) {
	for i := range r.current {
		if c := &r.current[i]; c.Type == conditionType {
			return c.Status, c.Reason, c.LastTransitionTime.Time
		}
	}
	for i := range r.legacy {
		if c := &r.legacy[i]; string(c.Type) == conditionType {
			return metav1.ConditionStatus(c.Status), c.Reason, c.LastTransitionTime.Time
		}
	}
	return "", "", time.Time{}
}

func (r *reported) isFalse(conditionType string) bool {
	status, _, _ := r.get(conditionType)
	return status == metav1.ConditionFalse
}

// trueSince returns when the condition became True, and whether it is.
func (r *reported) trueSince(conditionType string) (time.Time, bool) {
	if status, _, since := r.get(conditionType); status == metav1.ConditionTrue {
		return since, true
	}
	return time.Time{}, false
}

// timed returns every condition, for a health check to judge.
func (r *reported) timed() []machine.Condition {
	var all []machine.Condition
	for _, c := range r.current {
		all = append(all, machine.Condition{Type: c.Type, Status: string(c.Status), Since: c.LastTransitionTime.Time})
	}
	for _, c := range r.legacy {
		if meta.FindStatusCondition(r.current, string(c.Type)) == nil {
			all = append(all, machine.Condition{Type: string(c.Type), Status: string(c.Status), Since: c.LastTransitionTime.Time})
		}
	}
	return all
}
