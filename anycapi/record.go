package anycapi

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
)

// The annotations in which Cluster API's providers store a retry record.
const (
	LastAttemptAnnotation = "controlplane.cluster.x-k8s.io/remediation-in-progress" // on the control plane
	HistoryAnnotation     = "controlplane.cluster.x-k8s.io/remediation-for"         // on a Machine
)

// record is the retry record as kubeadm, RKE2 and k3s store it.
type record struct {
	Machine    string     `json:"machine"`
	Timestamp  *time.Time `json:"timestamp"`
	RetryCount int        `json:"retryCount"`
}

// FormatAttempt returns a repair's record in Cluster API's format, which keeps whole seconds.
// [Objects.ControlPlane] reads it back from two annotations:
//
//   - Before the delete, store it on the control plane, under [LastAttemptAnnotation].
//   - Copy it from there to each Machine that you create, under [HistoryAnnotation].
//
// An old record does no harm, so neither needs to be removed.
func FormatAttempt(a health.Attempt) string {
	r := record{Machine: a.Machine, RetryCount: a.Retries}
	if at := a.At.UTC().Truncate(time.Second); !a.At.IsZero() {
		r.Timestamp = &at
	}
	text, _ := json.Marshal(r) // it fails only after the year 9999
	return string(text)
}

// ParseAttempt reads what [FormatAttempt] writes.
func ParseAttempt(text string) (health.Attempt, error) {
	a, err := parseAttempt(text)
	if err != nil {
		return a, failf("retry record %w", err)
	}
	return a, nil
}

func parseAttempt(text string) (health.Attempt, error) {
	var r struct {
		record
		At, Retries json.RawMessage // an Attempt's own fields, which would be lost
	}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return health.Attempt{}, fmt.Errorf("%q: %w", text, inField("", err))
	}
	if r.At != nil || r.Retries != nil {
		return health.Attempt{}, fmt.Errorf("%q: not in Cluster API's format; write it with FormatAttempt", text)
	}
	a := health.Attempt{Machine: r.Machine, Retries: r.RetryCount}
	if r.Timestamp != nil {
		a.At = r.Timestamp.UTC()
	}
	return a, nil
}

func recordsOf(cp *Object, owned []*Object) (last health.Attempt, history map[string]health.Attempt, err error) {
	history = map[string]health.Attempt{}
	for _, m := range owned {
		if has(m.Annotations, HistoryAnnotation) {
			if history[m.Name], err = m.record(HistoryAnnotation); err != nil {
				return last, nil, err
			}
		}
	}
	if has(cp.Annotations, LastAttemptAnnotation) {
		last, err = cp.record(LastAttemptAnnotation)
	}
	return last, history, err
}

func (o *Object) record(annotation string) (health.Attempt, error) {
	a, err := parseAttempt(o.Annotations[annotation])
	if err != nil {
		return a, o.fail(fmt.Errorf("annotation %s: %w", annotation, err))
	}
	return a, nil
}
