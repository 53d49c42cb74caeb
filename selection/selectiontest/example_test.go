package selectiontest_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/failure"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
	"github.com/machinepolicy/machinepolicy/selection/selectiontest"
)

// inTest stands in for the test function that an example cannot be.
func inTest(test func(t testing.TB)) {
	failures := failure.Record(test)
	fmt.Println("failures:", len(failures), strings.Join(failures, "\n"))
}

func ExampleCheckPolicy() {
	inTest(func(t testing.TB) {
		policy, err := selection.ControlPlane().Before(selection.ReasonSpread,
			selection.First("Legacy", filters.InDomain("c")))
		if err != nil {
			t.Fatalf("%v", err)
		}
		selectiontest.CheckPolicy(t, policy)
		selectiontest.CheckPolicy(t, policy, selectiontest.DeletingFirst, selectiontest.APIServerFirst)
	})
	// Output: failures: 0
}

func ExampleVary() {
	inTest(func(t testing.TB) {
		policy, err := selection.Workers(selection.Oldest).After(selection.ReasonOutdated,
			selection.First("Spot", filters.HasLabel("spot")))
		if err != nil {
			t.Fatalf("%v", err)
		}
		someSpot := selectiontest.Vary(func(t *rapid.T, m *machine.Snapshot) {
			if rapid.Bool().Draw(t, "spot") {
				m.Labels = map[string]string{"spot": ""}
			}
		})
		selectiontest.CheckPolicy(t, policy, someSpot)
		selectiontest.CheckPolicy(t, policy, someSpot, selectiontest.DeletingFirst)
	})
	// Output: failures: 0
}

func ExampleCheckVictim() {
	inTest(func(t testing.TB) {
		// Of machines created in the same second, this picks whichever is listed first.
		oldest := func(pool selection.Pool) (victim *machine.Snapshot) {
			for _, m := range pool.Candidates {
				if victim == nil || m.Created.Before(victim.Created) {
					victim = m
				}
			}
			return victim
		}
		selectiontest.CheckVictim(t, oldest, selectiontest.NeverNil, selectiontest.OldestFirst)
	})
	// Output: failures: 0
}

func ExampleCheckScaleDown() {
	inTest(func(t testing.TB) {
		selectiontest.CheckScaleDown(t, selection.Workers(selection.Newest).ScaleDown)
	})
	// Output: failures: 0
}

func ExampleCheckPlacement() {
	inTest(func(t testing.TB) {
		place := func(l failuredomain.Layout) string { return l.Place().Domain }
		selectiontest.CheckPlacement(t, place)
		selectiontest.CheckPlacement(t, place, selectiontest.FairTies)
	})
	// Output: failures: 0
}

func ExamplePool() {
	inTest(func(t testing.TB) {
		rapid.Check(t, func(t *rapid.T) {
			pool := selectiontest.Pool().Draw(t, "pool")
			if len(pool.Owned) > 0 && len(selection.Eligible(pool.Owned)) == 0 {
				t.Fatalf("no machine is eligible")
			}
		})
	})
	// Output: failures: 0
}

func ExampleSnapshot() {
	inTest(func(t testing.TB) {
		rapid.Check(t, func(t *rapid.T) {
			if m := selectiontest.Snapshot().Draw(t, "machine"); m.Available() && m.Deleting {
				t.Fatalf("%s is available while it is deleting", m.Name)
			}
		})
	})
	// Output: failures: 0
}
