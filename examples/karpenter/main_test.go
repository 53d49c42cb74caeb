package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

func Example() {
	main()
	// Output:
	// Monday, Drifted: No disruption starts; defer n01, n02, n03 and n04.
	//   The Drifted disruption of n01 is deferred: budget budgets[1] allows 0 at once, and has 0 under way; it applies until 2026-06-01T17:00:00Z.
	// Monday, Empty: Disrupt n01, n02 and n03; defer n04.
	//   The Empty disruption of n04 is deferred: budget budgets[0] allows 3 at once, and has 0 under way and 3 kept for n01, n02 and n03.
	// Saturday, Drifted: Disrupt n01, n02 and n03; defer n04.
	//   The Drifted disruption of n04 is deferred: budget budgets[0] allows 3 at once, and has 0 under way and 3 kept for n01, n02 and n03.
}

// The expected numbers below are those of Karpenter's own tests, at commit 226646810 of
// kubernetes-sigs/karpenter: pkg/apis/v1/nodepool_budgets_test.go and pkg/controllers/disruption/suite_test.go.

var thursday = time.Date(2000, time.June, 15, 12, 30, 30, 0, time.UTC)

// allowed returns how many ready nodes may be disrupted.
func allowed(t *testing.T, specs []budgetSpec, nodes []*machine.Snapshot, reason health.Kind, now time.Time) int {
	admission, err := admit(specs, nodes, filters.Select(nodes, filters.Available), reason, now)
	require.NoError(t, err)
	return len(admission.Started)
}

func TestTightestBudgetOfEachReasonWins(t *testing.T) {
	const always, never = "* * * * *", "@yearly"
	for _, c := range []struct {
		why                           string
		general, byReason, zero       string // schedules
		drifted, empty, underutilized int
	}{
		{"a budget of zero", always, always, always, 0, 0, 0},
		{"none applies", never, never, never, 100, 100, 100},
		{"those by reason do not apply", always, never, "@weekly", 10, 10, 10},
		{"all but the zero apply", always, always, "@weekly", 5, 4, 10},
	} {
		specs := []budgetSpec{
			{"10", nil, c.general, time.Hour}, {"100", nil, c.general, time.Hour}, {"100%", nil, c.general, time.Hour},
			{"15", []health.Kind{drifted, underutilized}, c.byReason, time.Hour},
			{"5", []health.Kind{drifted}, c.byReason, time.Hour},
			{"4", []health.Kind{empty}, c.byReason, time.Hour},
			{"0", []health.Kind{drifted, empty, underutilized}, c.zero, time.Hour},
		}
		for reason, want := range map[health.Kind]int{drifted: c.drifted, empty: c.empty, underutilized: c.underutilized} {
			assert.Equal(t, want, allowed(t, specs, readyNodes(100), reason, thursday), "%s, %s", c.why, reason)
		}
	}
}

func TestWhenAScheduleApplies(t *testing.T) {
	sunday := time.Date(2024, time.January, 7, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		schedule string
		duration time.Duration
		at       time.Time
		applies  bool
	}{
		{"@daily", 30 * time.Minute, time.Date(2000, time.May, 31, 0, 0, 0, 0, time.FixedZone("east", 3600)), false},
		{"@yearly", 24 * time.Hour, time.Date(1000, time.January, 1, 12, 0, 0, 0, time.UTC), true},
		{"@daily", 48 * time.Hour, sunday, true},
		{"30 6 * * SUN", 6 * time.Hour, sunday, false},
	} {
		frozen := allowed(t, []budgetSpec{{"0", nil, c.schedule, c.duration}}, readyNodes(1), drifted, c.at) == 0
		assert.Equal(t, c.applies, frozen, c.schedule)
	}
}

func TestNodesThatUseUpRoom(t *testing.T) {
	room := func(limit string, change func([]*machine.Snapshot) []*machine.Snapshot) int {
		admission, err := admit([]budgetSpec{{nodes: limit}}, change(readyNodes(10)), nil, drifted, thursday)
		require.NoError(t, err)
		return admission.Room["budgets[0]"]
	}
	first := func(n int, change func(*machine.Snapshot)) func([]*machine.Snapshot) []*machine.Snapshot {
		return func(nodes []*machine.Snapshot) []*machine.Snapshot {
			for _, m := range nodes[:n] {
				change(m)
			}
			return nodes
		}
	}
	deleting, notReady := func(m *machine.Snapshot) { m.Deleting = true }, func(m *machine.Snapshot) { m.Node = machine.Unhealthy }

	assert.Equal(t, 10, room("100%", func(nodes []*machine.Snapshot) []*machine.Snapshot {
		return append(nodes, &machine.Snapshot{Name: "not initialized"})
	}))
	assert.Equal(t, 8, room("100%", first(2, deleting)))
	assert.Equal(t, 8, room("100%", first(2, notReady)))
	assert.Zero(t, room("10%", first(10, deleting)), "never negative")
	assert.Equal(t, 1, room("5%", first(0, nil)), "rounded up")
}

func TestInvalidBudgetAllowsNothing(t *testing.T) {
	for _, spec := range []budgetSpec{{"1000a%", nil, "", 0}, {"1", nil, "@wrongly", time.Hour}, {"1", nil, "0 0 30 2 *", time.Hour}} {
		admission, err := admit([]budgetSpec{spec}, readyNodes(1), readyNodes(1), drifted, thursday)
		assert.ErrorContains(t, err, "budgets[0]")
		assert.Empty(t, admission.Started)
	}
}
