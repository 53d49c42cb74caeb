package anycapi

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
)

// record is the retry record as kubeadm, RKE2 and k3s store it.
type record struct {
	Machine    string     `json:"machine"`
	Timestamp  *time.Time `json:"timestamp"`
	RetryCount int        `json:"retryCount"`
}

// formatAttempt returns a repair's record in Cluster API's format, which keeps whole seconds.
func formatAttempt(a health.Attempt) string {
	r := record{Machine: a.Machine, RetryCount: a.Retries}
	if at := a.At.UTC().Truncate(time.Second); !a.At.IsZero() {
		r.Timestamp = &at
	}
	text, _ := json.Marshal(r) // it fails only after the year 9999
	return string(text)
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
		return health.Attempt{}, fmt.Errorf("%q: not in Cluster API's format; store what Objects.Records gives", text)
	}
	a := health.Attempt{Machine: r.Machine, Retries: r.RetryCount}
	if r.Timestamp != nil {
		a.At = r.Timestamp.UTC()
	}
	return a, nil
}
