package health_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
)

func zone(m *machine.Snapshot) string { return m.FailureDomain }

// every returns windows that start at each multiple of period. Sketches are made at midnight.
func every(period, duration time.Duration) health.Window {
	return health.Window{Next: func(t time.Time) time.Time { return t.Truncate(period).Add(period) }, Duration: duration}
}

func TestBudgetKindsKeysAndWindows(t *testing.T) {
	one, rollouts := health.Count(1), []health.Kind{health.KindRollout, "Drifted"}
	runLedger(t, []ledgerCase{
		{"a budget limits its own kinds", health.Budget{Kinds: rollouts}, "m1; m2; m3", "Repair:m1 Rollout:m2 Drifted:m3", "Disrupt m1; defer m2 and m3.", 0},
		{"which share its slots", health.Budget{Kinds: rollouts, Max: one}, "m1; m2", "Drifted:m1 Rollout:m2", "Disrupt m1; defer m2.", 0},
		{"each key has its own", health.Budget{Per: zone, Max: one}, "a1 in=a; a2 in=a; b1 in=b", "Repair:a1 Repair:a2 Repair:b1", "Repair a1 and b1; defer a2.", 0},
		{"and its own total", health.Budget{Per: zone, Max: health.Percent(50)}, "a1 in=a; a2 in=a; b1 in=b", "Repair:a1 Repair:b1", "Repair a1; defer b1.", 0},

		{"an unavailable machine can use a slot", health.Budget{Max: one, CountUnavailable: true}, "m1 node-down; m2", "Repair:m2", "No repair starts; defer m2.", 0},
		{"but dead machines do not block their own repair", health.Budget{Max: one, CountUnavailable: true},
			"m1 node-down; m2 node-down", "Repair:m1 Repair:m2", "Repair m1; defer m2.", 0},
		{"nor use two slots", health.Budget{Max: health.Count(2), CountUnavailable: true}, "m1 node-down; m2", "Repair:m1 Repair:m2", "Repair m1 and m2.", 0},

		{"a window applies from its start", health.Budget{Window: every(24*time.Hour, 6*time.Hour)}, "m1", "Repair:m1", "No repair starts; defer m1.", 6 * time.Hour},
		{"windows that touch are one", health.Budget{Window: every(time.Hour, time.Hour)}, "m1", "Repair:m1", "No repair starts; defer m1.", 101 * time.Hour},
	})
}

func TestMoreKeysTakeNoMorePasses(t *testing.T) {
	lookups := func(keys int) (n int) {
		var machines []*machine.Snapshot
		var wanted []health.Disruption
		for i := range 100 {
			m := &machine.Snapshot{Name: fmt.Sprint("m", i), FailureDomain: fmt.Sprint("z", i%keys), Joined: true}
			machines, wanted = append(machines, m), append(wanted, health.Disruption{Machine: m, Kind: health.KindRepair})
		}
		counted := func(m *machine.Snapshot) string { n++; return zone(m) }
		a, err := health.Ledger{
			Machines: machines,
			Budgets:  []health.Budget{{Name: "zone", Per: counted, Max: health.Percent(100)}},
			Breakers: []health.Breaker{{Name: "zone", Per: counted}},
		}.Admit(wanted, now)
		require.NoError(t, err)
		require.Len(t, a.Started, 100)
		require.Len(t, a.Room, keys)
		return n
	}
	assert.Equal(t, lookups(1), lookups(50))
}

func TestWindowEndsOnTime(t *testing.T) {
	night := health.Ledger{Budgets: []health.Budget{{Name: "night", Per: zone, Window: every(24*time.Hour, 6*time.Hour)}}}
	a, err := disrupt(night, "m1 in=a", "Repair:m1", now.Add(6*time.Hour-1))
	require.NoError(t, err)
	assert.Equal(t, "The repair of m1 is deferred: budget night for a allows 0 at once, and has 0 under way; it applies until 2026-06-01T06:00:00Z.", a.Deferred[0].String())
	assert.Equal(t, map[string]int{"night/a": 0}, a.Room)

	a, err = disrupt(night, "m1 in=a", "Repair:m1", now.Add(6*time.Hour))
	require.NoError(t, err)
	assert.Equal(t, "Repair m1.", a.String())
	assert.Empty(t, a.Room)
	assert.Equal(t, now.Add(24*time.Hour), a.RecheckAt)
}

// A window of a day that opens every second has far more starts behind it than are ever looked at.
func TestRecheckIsNeverInThePast(t *testing.T) {
	a, err := disrupt(health.Ledger{Budgets: []health.Budget{{Name: "b", Window: every(time.Second, 24*time.Hour)}}}, "m1", "Repair:m1", now)
	require.NoError(t, err)
	assert.True(t, a.RecheckAt.After(now), a.RecheckAt)
}

func TestBadBudgets(t *testing.T) {
	at := func(t time.Time) func(time.Time) time.Time { return func(time.Time) time.Time { return t } }
	for _, c := range []struct {
		budget health.Budget
		want   string
	}{
		{health.Budget{Kinds: []health.Kind{""}}, `Kinds: "" is empty`},
		{health.Budget{Kinds: []health.Kind{"rollout"}}, `Kinds: "rollout" is misspelt: use KindRollout`},
		{health.Budget{Window: health.Window{Duration: time.Hour}}, "Window.Next is nil"},
		{health.Budget{Window: health.Window{Outside: true}}, "Window.Next is nil, but Window.Outside is set"},
		{health.Budget{Window: every(time.Hour, 0)}, "Window.Duration 0s is not above zero"},
		{health.Budget{Window: every(time.Hour, -time.Hour)}, "Window.Duration -1h0m0s is not above zero"},
		{health.Budget{Window: health.Window{Duration: time.Hour, Next: func(t time.Time) time.Time { return t }}}, "Window.Next does not advance"},
		{health.Budget{Window: health.Window{Duration: time.Hour, Next: at(time.Time{})}}, "Window.Next does not advance"},
		{health.Budget{Window: health.Window{Duration: time.Hour, Next: at(now)}}, "Window.Next does not advance"},
		{health.Budget{Window: health.Window{Duration: time.Hour, Next: at(now.Add(time.Hour))}}, "Window.Next does not advance"},
		{health.Budget{Per: zone, Scope: filters.Or(), Max: health.Count(-1)}, "Max: limit -1 is negative"},
	} {
		c.budget.Name = "b"
		a, err := disrupt(health.Ledger{Budgets: []health.Budget{c.budget}}, "m1", "Rollout:m1", now)
		assert.ErrorContains(t, err, `health: budget "b": `+c.want)
		assert.Empty(t, a.Started)
	}
	_, err := health.Repairs{Budgets: []health.Budget{{Name: "b", Window: every(time.Hour, time.Hour)}}}.Admit(nil)
	assert.ErrorContains(t, err, "Repairs.Now is zero")
}

func TestBreakerHaltsARollout(t *testing.T) {
	ledger := health.Ledger{Breakers: []health.Breaker{{Name: "zone", Per: zone, MinUnhealthy: health.Count(1), MaxUnhealthy: health.Count(1)}}}
	const machines = "a1 in=a; a2 in=a node-down; a3 in=a unobservable; b1 in=b; b2 in=b deleting; b3 in=b nodeless age=1m; b4 in=b nodeless; c1 in=c"
	a, err := disrupt(ledger, machines, "Rollout:a1 Repair:a2 ScaleDown:a3 Rollout:b1 Rollout:c1", now)
	require.NoError(t, err)
	assert.Equal(t, "a3 b1 c1", sketch.Names(a.Started...))
	assert.Equal(t, "The replacement of a1 is deferred: breaker zone for a counts 2 machines not healthy, and allows 0 to 1.", a.Deferred[0].String())
}

func TestBreakerCanRoundUp(t *testing.T) {
	repairs := breaker(health.Limit{}, health.Percent(20))
	repairs.Breakers[0].Rounding = health.RoundUp
	runRepairs(t, []repairCase{{"a fifth of three is one", usual, repairs, "m1; m2" + down + "; m3", "m2", "m2", ""}})
}

func TestDeferralNamesTheKind(t *testing.T) {
	assert.Equal(t, "The removal of no machine is deferred: it is exempt.", health.Deferral{Kind: health.KindScaleDown}.String())
	assert.Equal(t, `The "a\nb" disruption of no machine is deferred: it is exempt.`, health.Deferral{Kind: "a\nb"}.String())
}

func TestNoBudgetIsOverdrawnForAnyKind(t *testing.T) {
	kinds := rapid.SampledFrom([]health.Kind{health.KindRepair, health.KindRollout, health.KindScaleDown, "Own"})
	rapid.Check(t, func(t *rapid.T) {
		perKey, perScope := health.Ledger{Machines: fleets().Draw(t, "machines")}, health.Ledger{}
		for i := range rapid.IntRange(1, 3).Draw(t, "budgets") {
			b := health.Budget{
				Name: fmt.Sprint(i), Max: health.Count(rapid.IntRange(0, 3).Draw(t, "max")),
				Kinds: rapid.SliceOfN(kinds, 1, 2).Draw(t, "kinds"), CountUnavailable: rapid.Bool().Draw(t, "count unavailable"),
			}
			for _, key := range []string{"", "a", "b"} {
				scoped := b
				scoped.Name, scoped.Scope = b.Name+"/"+key, filters.InDomain(key)
				perScope.Budgets = append(perScope.Budgets, scoped)
			}
			b.Per = zone
			perKey.Budgets = append(perKey.Budgets, b)
		}
		var wanted []health.Disruption
		for _, m := range filters.Select(perKey.Machines, filters.Not(filters.Or(filters.Deleting, filters.Repairing))) {
			wanted = append(wanted, health.Disruption{Machine: m, Kind: kinds.Draw(t, "kind")})
		}
		perScope.Machines = perKey.Machines
		got, err := perKey.Admit(wanted, now)
		require.NoError(t, err)
		twin, err := perScope.Admit(wanted, now)
		require.NoError(t, err)
		require.Equal(t, twin.Started, got.Started, "a budget per key is one budget for each key")

		for _, b := range perScope.Budgets {
			var started []*machine.Snapshot
			for _, d := range wanted {
				if slices.Contains(got.Started, d.Machine) && slices.Contains(b.Kinds, d.Kind) && b.Scope(d.Machine) {
					started = append(started, d.Machine)
				}
			}
			slots, _ := b.Max.Of(0, health.RoundDown)
			busy := filters.Count(perKey.Machines, filters.And(b.Scope, filters.Or(filters.Deleting, filters.Repairing)))
			require.LessOrEqual(t, len(started), max(0, slots-busy), b.Name)
			if available := filters.Count(started, filters.Available); b.CountUnavailable && available > 0 {
				require.LessOrEqual(t, available+filters.Count(perKey.Machines, filters.And(b.Scope, filters.Not(filters.Available))), slots, b.Name)
			}
		}
	})
}

func TestTimersStartAfreshAfterAnOutage(t *testing.T) {
	check := usual
	check.ObservedSince = now.Add(-time.Minute)
	for machine, left := range map[string]time.Duration{"m Ready=Unknown/1h": 4 * time.Minute, "m Ready=Unknown/0s": 5 * time.Minute, "m nodeless": 9 * time.Minute} {
		v := judge(t, check, machine).Verdicts[0]
		assert.Equal(t, health.Suspect, v.State, machine)
		assert.Equal(t, now.Add(left), v.RecheckAt, machine)
	}
}

func TestLimitSurvivesJSON(t *testing.T) {
	for text, limit := range map[string]health.Limit{
		`0`: {}, `3`: health.Count(3), `"20%"`: health.Percent(20),
		`"20% (at least 1)"`: health.Percent(20).AtLeastOne(), `"0 (at least 1)"`: health.Count(0).AtLeastOne(),
	} {
		data, err := json.Marshal(limit)
		require.NoError(t, err)
		assert.Equal(t, text, string(data))
		got := health.Percent(7).AtLeastOne()
		require.NoError(t, json.Unmarshal(data, &got))
		assert.Equal(t, limit, got)
	}
	for text, want := range map[string]health.Limit{`"3"`: health.Count(3), `null`: health.Count(7), `{}`: health.Count(7)} {
		got := health.Count(7)
		require.NoError(t, json.Unmarshal([]byte(text), &got))
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{`-1`, `1.5`, `"abc"`, `""`, `true`, `[3]`, `{"value":3}`} {
		assert.ErrorContains(t, json.Unmarshal([]byte(text), new(health.Limit)), "is not a count or a percentage", text)
	}
	_, err := json.Marshal(health.Count(-1))
	assert.ErrorContains(t, err, "limit -1 is negative")
}
