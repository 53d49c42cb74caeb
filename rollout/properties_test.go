package rollout_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// These properties hold of any plan, with its options drawn together.

var oddities = rapid.SampledFrom([]string{
	"outdated", "outdated", "outdated", "awaiting", "delete-requested", "protected", "repair-requested", "exempt", "unobservable",
	"deleting=1m", "updating updated=50m", "updated=2m", "repairing", "nodeless", "dead", "node-down", "api-down", "etcd-unknown", "degraded",
	"age=1m", "age=15m", "since=1m", "since=8m", "since=1h",
})

func drawMachines(t *rapid.T, prefix string, words *rapid.Generator[string], most int) []*machine.Snapshot {
	var text string
	for i, words := range rapid.SliceOfN(rapid.SliceOfN(words, 0, 3), 0, most).Draw(t, "machines") {
		text += fmt.Sprintf("%s%d in=%s %s; ", prefix, i, rapid.SampledFrom(abc).Draw(t, "domain"), strings.Join(words, " "))
	}
	return sketch.Machines(text)
}

// sometimes returns the value in one draw of four, and otherwise zero.
func sometimes[T any](t *rapid.T, label string, value T) (drawn T) {
	if rapid.IntRange(0, 3).Draw(t, label) == 3 {
		return value
	}
	return drawn
}

func drawPlan(t *rapid.T) (plan planner, owned []*machine.Snapshot) {
	owned = drawMachines(t, "m", oddities, 6)
	w := rolling(max(0, len(owned)-rapid.IntRange(-1, 3).Draw(t, "extra")), rapid.IntRange(0, 2).Draw(t, "surge"), rapid.IntRange(0, 2).Draw(t, "unavailable"))
	w.Owned, w.Domains, w.Capacity = owned, abc, sometimes(t, "full", room{"a": 1, "b": 1, "c": 2})
	w.Setbacks, w.MinReady = sometimes(t, "setback", rollout.Setbacks{"c": ago(time.Minute)}), sometimes(t, "warm-up", 10*time.Minute)
	w.Check, w.Rebalance, w.InPlace = sometimes(t, "check", fiveMinutes), sometimes(t, "rebalance", true), sometimes(t, "in place", filters.InDomain("a", "b"))
	w.Budgets = sometimes(t, "budget", []health.Budget{drawSlots(t, "drawn")})
	if rapid.Bool().Draw(t, "control plane") {
		return controlPlane{
			Owned: owned, Replicas: w.Replicas, Domains: abc, Capacity: w.Capacity, Setbacks: w.Setbacks, MinReady: w.MinReady,
			Check: w.Check, Rebalance: w.Rebalance, InPlace: w.InPlace, Budgets: w.Budgets, DeleteFirst: w.MaxSurge == health.Count(0),
			RetryLimits: health.RetryLimits{RetryPeriod: 30 * time.Minute}, LastAttempt: sometimes(t, "retry", health.Attempt{At: ago(16 * time.Minute)}),
		}, owned
	}
	w.OneDomainAtATime, w.SlowStart, w.CreateWhileDeleting = sometimes(t, "one domain", true), sometimes(t, "slow", true), sometimes(t, "eager", true)
	w.Breakers = sometimes(t, "breaker", []health.Breaker{{Name: "breaker", MaxUnhealthy: health.Count(1)}})
	return w, owned
}

func drawSlots(t *rapid.T, name string) health.Budget {
	return health.Budget{
		Name: name, Max: health.Count(rapid.IntRange(0, 2).Draw(t, "slots")), Kinds: rapid.SliceOfN(rapid.SampledFrom(everyKind), 0, 3).Draw(t, "kinds"),
		Per: sometimes(t, "per domain", func(m *machine.Snapshot) string { return m.FailureDomain }), Window: sometimes(t, "window", freeze()[0].Window),
		CountNotJoined: sometimes(t, "count joining", true), CountUnavailable: sometimes(t, "count unavailable", true),
	}
}

// forPlans draws many plans for each of rapid's checks, since most plans meet few options.
func forPlans(t *testing.T, property func(t *rapid.T, plan planner, owned []*machine.Snapshot, step rollout.Step)) {
	rapid.Check(t, func(t *rapid.T) {
		for range rapid.IntRange(1, upTo(60, 2000)).Draw(t, "plans") {
			plan, owned := drawPlan(t)
			step, err := plan.Next(now)
			require.NoError(t, err)
			property(t, plan, owned, step)
		}
	})
}

func timeless(step rollout.Step) string {
	step.RecheckAt = time.Time{}
	return outcome(step)
}

func TestABudgetWithRoomToSpareChangesNothing(t *testing.T) {
	forPlans(t, func(t *rapid.T, plan planner, _ []*machine.Snapshot, step rollout.Step) {
		idle := drawSlots(t, "idle")
		idle.Max = health.Count(100)
		switch p := plan.(type) {
		case controlPlane:
			p.Budgets = append(p.Budgets, idle)
			plan = p
		case workers:
			p.Budgets = append(p.Budgets, idle)
			plan = p
		}
		again, err := plan.Next(now)
		require.NoError(t, err)
		require.Equal(t, timeless(step), timeless(again))
	})
}

func TestTheStepDoesNotChangeBeforeRecheckAt(t *testing.T) {
	forPlans(t, func(t *rapid.T, plan planner, _ []*machine.Snapshot, step rollout.Step) {
		if acts(step) {
			return
		}
		until := cmp.Or(step.RecheckAt, now.Add(100*time.Hour))
		require.True(t, until.After(now))
		later, err := plan.Next(until.Add(-time.Nanosecond))
		require.NoError(t, err)
		require.Equal(t, timeless(step), timeless(later))
	})
}

var timeInWords = regexp.MustCompile(`\d{4}-\S+Z`)

func TestATimeInASentenceIsItsHoldsOwn(t *testing.T) {
	forPlans(t, func(t *rapid.T, plan planner, _ []*machine.Snapshot, step rollout.Step) {
		text := timeInWords.FindString(step.String())
		if text == "" {
			return
		}
		at, err := time.Parse(time.RFC3339, text)
		require.NoError(t, err)
		own := map[rollout.Reason]func(*machine.Snapshot) time.Time{
			rollout.ReasonJoining:     func(m *machine.Snapshot) time.Time { return started(m).Add(20 * time.Minute) },
			rollout.ReasonWarmingUp:   func(m *machine.Snapshot) time.Time { return warmUpEnd(plan, m) },
			rollout.ReasonGrace:       func(m *machine.Snapshot) time.Time { return latest(started(m), m.Since).Add(5 * time.Minute) },
			rollout.ReasonRetryPeriod: func(*machine.Snapshot) time.Time { return now.Add(14 * time.Minute) },
			rollout.ReasonUpdateStuck: func(m *machine.Snapshot) time.Time { return m.UpdatedAt.Add(time.Hour) },
			rollout.ReasonWindow:      func(*machine.Snapshot) time.Time { return now.Add(6 * time.Hour) },
		}[step.Reason]
		first := slices.MinFunc(step.Subjects, func(a, b *machine.Snapshot) int { return own(a).Compare(own(b)) })
		require.Equal(t, own(first), at, step)
	})
}

func warmUpEnd(plan planner, m *machine.Snapshot) time.Time {
	c, isControlPlane := plan.(controlPlane)
	switch {
	case !isControlPlane:
		return latest(started(m), m.Since).Add(10 * time.Minute)
	case m.Since.IsZero():
		return latest(started(m), m.Created.Add(20*time.Minute)).Add(cmp.Or(c.MinReady, 5*time.Minute))
	}
	return latest(started(m), m.Since).Add(cmp.Or(c.MinReady, 5*time.Minute))
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func started(m *machine.Snapshot) time.Time {
	if m.Updating {
		return m.Created
	}
	return latest(m.Created, m.UpdatedAt)
}

func TestEveryStepIsExplained(t *testing.T) {
	forPlans(t, func(t *rapid.T, plan planner, owned []*machine.Snapshot, step rollout.Step) {
		checkExplanation(t, plan, owned, now)
		require.NotContains(t, step.String(), "Nothing was decided")
		if step.Reason == rollout.ReasonBrokenMachine {
			require.NotEmpty(t, step.Subjects)
		}
		shuffled, err := owning(plan, rapid.Permutation(owned).Draw(t, "order")).Next(now)
		require.NoError(t, err)
		require.Equal(t, outcome(step)+step.String(), outcome(shuffled)+shuffled.String())
	})
}
