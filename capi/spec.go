package capi

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/machinepolicy/machinepolicy/health"
)

// A specReader reads fields of a spec, and gathers the errors of those that are invalid.
type specReader struct{ err error }

func (r *specReader) fail(field string, err error) {
	if err != nil {
		r.err = errors.Join(r.err, fmt.Errorf("%s: %w", field, err))
	}
}

func (r *specReader) count(field string, n int32) int {
	if n < 0 {
		r.fail(field, fmt.Errorf("%d is negative", n))
	}
	return int(n)
}

// replicas has no default: the API server fills one in, and a guess could delete machines.
func (r *specReader) replicas(n *int32) int {
	if n == nil {
		r.fail("spec.replicas", errors.New("not set"))
		return 0
	}
	return r.count("spec.replicas", *n)
}

func (r *specReader) seconds(field string, n *int32, unset int32) time.Duration {
	if n == nil {
		n = &unset
	}
	return time.Duration(r.count(field, *n)) * time.Second
}

func (r *specReader) limit(field string, v *intstr.IntOrString, unset health.Limit) health.Limit {
	if v == nil {
		return unset
	}
	limit, err := health.ParseLimit(v.String())
	r.fail(field, err)
	return limit
}
