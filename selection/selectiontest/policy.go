package selectiontest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// CheckPolicy runs [CheckVictim] and [CheckScaleDown] on a policy, and checks
// its batches for [Prefix] and [Recount]. With invariants named, it checks just
// those; they may come from either suite.
func CheckPolicy(t testing.TB, policy selection.Policy, options ...Option) {
	t.Helper()
	run(t, slices.Concat(
		picker(policy.Victim).properties(),
		scaler(policy.ScaleDown).properties(),
		[]property{
			{invariant: Prefix, check: func(t trial) error { return prefix(policy, t) }},
			{invariant: Recount, check: func(t trial) error { return recount(policy, t) }},
		},
	), options)
}

func prefix(policy selection.Policy, t trial) error {
	candidates := len(t.pool().Candidates)
	longest := names(policy.Victims(t.pool(), candidates+1)...)
	for n := range candidates + 1 {
		if batch := names(policy.Victims(t.pool(), n)...); len(longest) != candidates || !slices.Equal(batch, longest[:n]) {
			return fmt.Errorf("the batch of %d is %v, but the whole order is %v", n, batch, longest)
		}
	}
	return nil
}

func recount(policy selection.Policy, t trial) error {
	var oneByOne []string
	for pool := t.pool(); len(pool.Candidates) > 0; {
		victim := policy.Victim(pool)
		isVictim := func(m *machine.Snapshot) bool { return m == victim }
		pool.Owned, pool.Candidates = slices.DeleteFunc(pool.Owned, isVictim), slices.DeleteFunc(pool.Candidates, isVictim)
		oneByOne = append(oneByOne, victim.Name)
	}
	if batch := names(policy.Victims(t.pool(), len(oneByOne))...); !slices.Equal(batch, oneByOne) {
		return fmt.Errorf("the batch is %v, but picking one by one gives %v", batch, oneByOne)
	}
	return nil
}
