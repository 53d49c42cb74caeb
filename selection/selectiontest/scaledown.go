package selectiontest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// CheckScaleDown checks a function that returns the new deletions that bring a
// pool down to replicas, in any order. Every input is valid, so an error from
// it fails the test.
//
// It checks [OnlyCandidates], [ExactCount], [InputsUnchanged], [Deterministic]
// and [Resumable], or just those of them that are named.
func CheckScaleDown(t testing.TB, scaleDown func(pool selection.Pool, replicas int) ([]*machine.Snapshot, error), options ...Option) {
	t.Helper()
	run(t, scaler(scaleDown).properties(), options)
}

type scaler func(selection.Pool, int) ([]*machine.Snapshot, error)

func (scale scaler) properties() []property {
	return slices.Concat(
		[]property{
			{invariant: OnlyCandidates, check: scale.judged(onlyNewCandidates)},
			{invariant: ExactCount, check: scale.judged(exactCount)},
		},
		pure(func(t trial, pool selection.Pool) (string, error) {
			picked, err := scale.sorted(pool, t.replicas)
			return fmt.Sprintf("%v for %d replicas", picked, t.replicas), err
		}),
		[]property{{invariant: Resumable, check: scale.judged(scale.resumable)}},
	)
}

func (scale scaler) sorted(pool selection.Pool, replicas int) ([]string, error) {
	victims, err := scale(pool, replicas)
	return slices.Sorted(slices.Values(names(victims...))), err
}

// judged calls scale and hands the names it picked to judge.
func (scale scaler) judged(judge func(t trial, picked []string) error) func(trial) error {
	return func(t trial) error {
		picked, err := scale.sorted(t.pool(), t.replicas)
		if err == nil {
			err = judge(t, picked)
		}
		if err != nil {
			return fmt.Errorf("for %d replicas, picked %v: %w", t.replicas, picked, err)
		}
		return nil
	}
}

func onlyNewCandidates(t trial, picked []string) error {
	allowed := names(filters.Select(t.pool().Candidates, filters.Not(filters.Deleting))...)
	for i, name := range picked {
		if !slices.Contains(allowed, name) || slices.Contains(picked[:i], name) {
			return fmt.Errorf("%s is repeated, deleting or not a candidate", name)
		}
	}
	return nil
}

func exactCount(t trial, picked []string) error {
	pool, staying := t.pool(), filters.Not(filters.Deleting)
	surplus := max(0, filters.Count(pool.Owned, staying)-t.replicas)
	if want := min(surplus, filters.Count(pool.Candidates, staying)); len(picked) != want {
		return fmt.Errorf("want %d", want)
	}
	return nil
}

func (scale scaler) resumable(t trial, picked []string) error {
	var seen, rest []string
	later := t.edit(func(r *row) bool {
		name := r.machine.Name
		switch {
		case !slices.Contains(picked, name):
		case r.progress == unseen:
			rest = append(rest, name)
		case r.progress == seenDeleting:
			seen, r.machine.Deleting = append(seen, name+" deleting"), true
		default:
			seen = append(seen, name+" gone")
			return false
		}
		return true
	})
	slices.Sort(rest)
	next, err := scale.sorted(later.pool(), t.replicas)
	if err == nil && !slices.Equal(next, rest) {
		return fmt.Errorf("then, seeing %q, picked %v; want %v", seen, next, rest)
	}
	return err
}
