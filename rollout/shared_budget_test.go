package rollout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// Three pools, one per zone and each with its own policy, reconcile at the same
// moment from the same view, under budgets that overlap.
func TestPoolsAgreeOnSharedBudgets(t *testing.T) {
	words := rapid.SampledFrom([]string{"outdated", "awaiting", "node-down", "deleting", "age=1m", "protected", "exempt", "unobservable"})
	rapid.Check(t, func(t *rapid.T) {
		var text string
		for i, words := range rapid.SliceOfN(rapid.SliceOfN(words, 0, 3), 3, 9).Draw(t, "machines") {
			text += fmt.Sprintf("m%d in=%s %s; ", i, abc[i%3], strings.Join(words, " "))
		}
		all := sketch.Machines(text)
		budgets := drawFleetBudgets(t)

		var steps []rollout.Step
		for i, zone := range abc {
			owned := filters.Select(all, filters.InDomain(zone))
			plan := rolling(len(owned), 0, len(owned)) // no floor, so that whatever is admitted goes at once
			plan.Owned, plan.Domains, plan.Policy, plan.Budgets, plan.Peers = owned, []string{zone}, selection.Workers(selection.Age(i)), budgets, all
			step, err := plan.Next(now)
			require.NoError(t, err)
			steps = append(steps, step)
		}
		checkSlots(t, budgets, all, steps)

		// Nor may each pool think that another has the slot.
		isPlain := func(b health.Budget) bool { return !b.CountUnavailable }
		due := filters.And(filters.AwaitingRepair, filters.Not(filters.Or(filters.RepairExempt, filters.Unobservable, filters.HasLabel("protected"))))
		if isPlain(budgets[0]) && isPlain(budgets[len(budgets)-1]) && slices.ContainsFunc(all, due) && !slices.ContainsFunc(all, filters.Deleting) {
			require.True(t, slices.ContainsFunc(steps, func(s rollout.Step) bool { return s.Action == rollout.Delete }), "%v", steps)
		}
	})
}
