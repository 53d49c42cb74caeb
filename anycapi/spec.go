package anycapi

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
)

// A specReader reads fields of a spec, and gathers the errors of those that are invalid.
// A method leaves its target alone if the field is not set. So a caller sets the default,
// and then reads the field under each name that it has.
type specReader struct {
	err         error
	isMalformed bool            // some field is no number at all
	freezes     []health.Budget // for the plan; see confine
}

// confine is for limits, which an API server does not always keep in range. If read finds one that
// is out of range, that is no error. It stops only the kind of disruption that it would have limited.
func (r *specReader) confine(kind health.Kind, read func(*specReader)) {
	var inner specReader
	switch read(&inner); {
	case inner.isMalformed:
		r.err = errors.Join(r.err, inner.err)
	case inner.err != nil:
		r.freezes = append(r.freezes, freeze(strings.ReplaceAll(inner.err.Error(), "\n", "; "), kind))
	}
}

// freeze returns a budget with no slot. A step that it defers prints its name, and so the cause.
func freeze(cause string, kinds ...health.Kind) health.Budget {
	return health.Budget{Name: "freeze (" + cause + ")", Kinds: kinds, Max: health.Count(0)}
}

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

func (r *specReader) seconds(target *time.Duration, field string, n *int32) {
	if n != nil {
		*target = time.Duration(r.count(field, *n)) * time.Second
	}
}

func (r *specReader) duration(target *time.Duration, field string, text *string) {
	if text == nil {
		return
	}
	d, err := time.ParseDuration(*text)
	if r.isMalformed = r.isMalformed || err != nil; d < 0 {
		err = fmt.Errorf("%v is negative", d)
	}
	*target = d
	r.fail(field, err)
}

func (r *specReader) limit(target *health.Limit, field string, v intOrString) {
	if !v.isSet {
		return
	}
	magnitude, isNegative := strings.CutPrefix(v.text, "-")
	if _, err := health.ParseLimit(magnitude); isNegative && err == nil {
		r.fail(field, fmt.Errorf("%s is negative", v.text))
		return
	}
	limit, err := health.ParseLimit(v.text)
	*target, r.isMalformed = limit, r.isMalformed || err != nil
	r.fail(field, err)
}
