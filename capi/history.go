package capi

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/health"
)

// record is the retry record as Cluster API stores it.
type record struct {
	Machine    string      `json:"machine"`
	Timestamp  metav1.Time `json:"timestamp"`
	RetryCount int         `json:"retryCount"`
}

// FormatAttempt returns a repair's record in Cluster API's format, which keeps
// whole seconds. Before the delete, store it on the control plane under
// [controlplanev1.RemediationInProgressAnnotation]. Move it from there to the next
// Machine created, under [controlplanev1.RemediationForAnnotation], where
// [Objects.ControlPlane] finds it.
func FormatAttempt(a health.Attempt) string {
	text, _ := json.Marshal(record{a.Machine, metav1.NewTime(a.At), a.Retries}) // no field can fail to encode
	return string(text)
}

func historyOf(machines []*clusterv1.Machine) (map[string]health.Attempt, error) {
	history := map[string]health.Attempt{}
	for _, m := range machines {
		text, ok := m.Annotations[controlplanev1.RemediationForAnnotation]
		if !ok {
			continue
		}
		var r record
		if err := json.Unmarshal([]byte(text), &r); err != nil {
			return nil, failed("Machine", m, fmt.Errorf("annotation %s: %q: %w", controlplanev1.RemediationForAnnotation, text, err))
		}
		history[m.Name] = health.Attempt{Machine: r.Machine, At: r.Timestamp.UTC(), Retries: r.RetryCount}
	}
	return history, nil
}
