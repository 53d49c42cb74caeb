package health_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
)

// The expected answers of these scenarios are model-labelled.

var fiveMinutes = health.Check{FailingFor: 5 * time.Minute}

func TestNoTimeoutEndsBeforeAMachineHadItsTime(t *testing.T) {
	for _, c := range []struct {
		why     string
		check   health.Check
		machine string
		left    time.Duration
	}{
		{"a node that registered early", fiveMinutes, "m1 not-ready age=10m since=8m", 10 * time.Minute},
		{"under a StartupTimeout", health.Check{FailingFor: time.Minute, StartupTimeout: time.Hour}, "m1 not-ready age=30m since=25m", 30 * time.Minute},
		{"a failure after an update", fiveMinutes, "m1 node-down updated=10m since=15m", 10 * time.Minute},
		{"a node with a slow clock", usual, "m1 age=2m Ready=Unknown/45m", 3 * time.Minute},
	} {
		v := judge(t, c.check, c.machine).Verdicts[0]
		assert.Equal(t, health.Suspect, v.State, c.why)
		assert.Equal(t, now.Add(c.left), v.RecheckAt, c.why)
	}
}

func TestRepairsStopInAnOutageByDefault(t *testing.T) {
	const lost = " node-down since=1h"
	for machines, want := range map[string]string{
		"m1" + lost:                                 "m1",
		"m1" + lost + "; m2" + lost + "; m3":        "m1 m2",
		"m1" + lost + "; m2" + lost + "; m3" + lost: "",
		"m1" + lost + "; m2 node-down since=1m":     "",
		"m1" + lost + "; m2 outdated nodeless; m3 outdated node-deleted age=5m since=1m; m4": "m3",
	} {
		admission, err := health.Repairs{}.Admit(judge(t, fiveMinutes, machines).Verdicts)
		require.NoError(t, err)
		assert.Equal(t, want, sketch.Names(admission.Started...), machines)
	}
}

func TestAdmitGivesAnUpdateAnHour(t *testing.T) {
	admit := func(words string, at time.Time) health.Admission {
		admission, err := health.Repairs{Now: at}.Admit(judge(t, fiveMinutes, "m1 updating node-down since=1h "+words).Verdicts)
		require.NoError(t, err)
		return admission
	}
	early := admit("updated=50m", now)
	assert.Equal(t, "The repair of m1 is deferred: it is being updated.", early.Deferred[0].String())
	assert.Equal(t, now.Add(10*time.Minute), early.RecheckAt)
	assert.Len(t, admit("updated=1h", now).Started, 1)
	assert.Empty(t, admit("updated=1h", time.Time{}).Started, "it does not know the time")
	assert.Empty(t, admit("", now).Started, "nor when the update began")
}

func TestABreakerStopsEveryKindButAScaleDown(t *testing.T) {
	ledger := health.Ledger{Breakers: []health.Breaker{{Name: "storm"}}}
	a, err := disrupt(ledger, "m1 etcd-down; m2; m3; m4", "Repair:m1 Rollout:m2 Underutilized:m3 ScaleDown:m4", now)
	require.NoError(t, err)
	assert.Equal(t, "m4", sketch.Names(a.Started...))
}

func TestAMachineThatHasNotStartedUsesASlot(t *testing.T) {
	ledger := health.Ledger{Budgets: []health.Budget{{Name: "one", Max: health.Count(1), CountNotJoined: true}}}
	for machine, started := range map[string]int{"new node-down age=5m since=3m": 0, "new node-down age=20m since=18m": 1, "new node-deleted age=5m": 1} {
		a, err := disrupt(ledger, "m1; "+machine, "Rollout:m1", now)
		require.NoError(t, err)
		assert.Len(t, a.Started, started, machine)
	}
}

func TestOfSeveralBudgetsTheLongestSpeaks(t *testing.T) {
	hours := func(name string, n time.Duration) health.Budget {
		return health.Budget{Name: name, Window: health.Window{Duration: n * time.Hour, Next: func(t time.Time) time.Time { return t.Truncate(24 * time.Hour).Add(24 * time.Hour) }}}
	}
	busy := health.Budget{Name: "a-busy", Max: health.Count(1)}
	for want, budgets := range map[string][]health.Budget{
		"long":     {busy, hours("b-short", 1), hours("long", 6), hours("short", 1)},
		"for-ever": {busy, hours("b-long", 6), {Name: "for-ever"}, hours("long", 6)},
		"freeze":   {{Name: "freeze"}, {Name: "z-busy", Max: health.Count(1)}},
	} {
		a, err := disrupt(health.Ledger{Budgets: budgets}, "m1; m2 deleting", "Rollout:m1", now)
		require.NoError(t, err)
		assert.Equal(t, want, a.Deferred[0].By)
	}
}

func TestAMachineThatHasJustLostItsStatusGetsFiveMinutes(t *testing.T) {
	check := health.Check{StartupTimeout: 10 * time.Minute}
	for machine, want := range map[string]health.State{
		"m1 nodeless age=9h since=4m":   health.Suspect,
		"m1 nodeless age=9h since=5m":   health.Unhealthy,
		"new nodeless age=10m since=1m": health.Unhealthy,
	} {
		report, err := check.Judge(sketch.Machines(machine), now)
		require.NoError(t, err)
		assert.Equal(t, want, report.Verdicts[0].State, machine)
	}
}
