package health_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
)

var now = sketch.Now

// usual allows a node five minutes of not being ready, and ten to appear.
var usual = health.Check{
	StartupTimeout: 10 * time.Minute,
	NodeConditions: []health.Timeout{
		{Type: "Ready", Status: "Unknown", After: 5 * time.Minute},
		{Type: "Ready", Status: "False", After: 5 * time.Minute},
	},
}

func judge(t require.TestingT, check health.Check, machines string) health.Report {
	report, err := check.Judge(sketch.Machines(machines), now)
	require.NoError(t, err)
	return report
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		machine  string
		reason   health.Reason
		recheck  time.Duration
		sentence string
	}{
		{"m Ready=True/1h Other=False/1h", health.ReasonHealthy, 0, "m is healthy."},
		{"m Ready=False/4m", health.ReasonNodeCondition, time.Minute, "m is suspect: node condition Ready is False (deadline 2026-06-01T00:01:00Z)."},
		{"m Ready=Unknown/5m exempt deleting", health.ReasonNodeCondition, 0, "m is unhealthy: node condition Ready is Unknown (deadline 2026-06-01T00:00:00Z)."},
		{"m nodeless age=9m", health.ReasonNotJoined, time.Minute, "m is suspect: it has no node (deadline 2026-06-01T00:01:00Z)."},
		{"m nodeless age=10m", health.ReasonNotJoined, 0, "m is unhealthy: it has no node (deadline 2026-06-01T00:00:00Z)."},
		{"m node-deleted repair-requested Ready=False/3m", health.ReasonRepairRequested, 2 * time.Minute, "m is unhealthy: a repair was asked for and its node was deleted."},
		{"m unobservable repair-requested Ready=False/1h", health.ReasonUnobservable, 0, "m was not judged: the check could not look."},
	} {
		report := judge(t, usual, c.machine)
		v := report.Verdicts[0]
		assert.Equal(t, c.sentence, v.String())
		assert.Equal(t, c.reason, v.Reason, c.machine)
		assert.Equal(t, c.recheck, max(0, report.RecheckAt.Sub(now)), c.machine)
	}
	assert.Equal(t, "unobservable State(9) Odd", fmt.Sprint(health.Verdict{}.State, " ", health.State(9), " ", health.Cause{Reason: "Odd"}))
}

func TestStartupCountsFromTheLatestTime(t *testing.T) {
	for latest := range 3 {
		times := []time.Time{now.Add(-time.Hour), now.Add(-time.Hour), now.Add(-time.Hour)}
		times[latest] = now
		check := health.Check{StartupTimeout: time.Minute, ClusterReady: times[0]}
		report, err := check.Judge([]*machine.Snapshot{{Name: "m", Created: times[1], Provisioned: times[2]}}, now)
		require.NoError(t, err)
		assert.Equal(t, now.Add(time.Minute), report.RecheckAt)
	}
}

func TestMachineConditions(t *testing.T) {
	check := health.Check{MachineConditions: []health.Timeout{
		{Type: "Etcd", Status: "False", After: time.Hour},
		{Type: "Etcd", Status: "False", After: time.Minute},
		{Type: "Etcd", Status: "False", After: 2 * time.Hour},
	}}
	report, err := check.Judge([]*machine.Snapshot{
		{Name: "timed", Joined: true, Conditions: []machine.Condition{{Type: "Etcd", Status: "False", Since: now.Add(-time.Minute)}}},
		{Name: "untimed", Joined: true, Conditions: []machine.Condition{{Type: "Etcd", Status: "False"}}},
	}, now)
	require.NoError(t, err)
	assert.Equal(t, "timed is unhealthy: condition Etcd is False (deadline 2026-06-01T00:00:00Z).", report.Verdicts[0].String())
	assert.Equal(t, "untimed is suspect: condition Etcd is False.", report.Verdicts[1].String())
}

func TestCheckBadInput(t *testing.T) {
	for want, check := range map[string]health.Check{
		"health: StartupTimeout -1s is negative":  {StartupTimeout: -time.Second},
		`NodeConditions[0].Type "" is empty`:      {NodeConditions: []health.Timeout{{Status: "True"}}},
		`NodeConditions[0].Status "false" is not`: {NodeConditions: []health.Timeout{{Type: "Ready", Status: "false"}}},
		"MachineConditions[0].After -1ns is":      {MachineConditions: []health.Timeout{{Type: "A", Status: "True", After: -1}}},
	} {
		_, err := check.Judge(nil, now)
		assert.ErrorContains(t, err, want)
	}
	_, err := usual.Judge(sketch.Machines("m; m"), now)
	assert.ErrorContains(t, err, `"m" appears twice`)
	_, err = usual.Judge([]*machine.Snapshot{{Name: "m"}}, now)
	assert.ErrorContains(t, err, "Created is the zero time")
}

// fleets generates machines in every state that a check or a budget tells apart.
func fleets() *rapid.Generator[[]*machine.Snapshot] {
	words := rapid.SampledFrom([]string{
		"Ready=False/9m", "Ready=Unknown/2m", "Ready=False/4m", "nodeless age=3m", "nodeless age=1h", "in=a", "in=b",
		"awaiting", "deleting", "exempt", "repairing", "repair-requested", "node-deleted", "unobservable", "node-down",
	})
	return rapid.Map(rapid.SliceOfN(rapid.SliceOfN(words, 0, 4), 0, 10), func(machines [][]string) []*machine.Snapshot {
		text := ""
		for i, words := range machines {
			text += fmt.Sprint("m", i, " ", strings.Join(words, " "), ";")
		}
		return sketch.Machines(text)
	})
}

func TestNoVerdictChangesBeforeTheReportedTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		machines := fleets().Draw(t, "machines")
		at := func(when time.Time) health.Report {
			report, err := usual.Judge(machines, when)
			require.NoError(t, err)
			return report
		}
		report := at(now)
		if report.RecheckAt.IsZero() {
			require.Equal(t, report, at(now.Add(1000*time.Hour)))
			return
		}
		require.Equal(t, report, at(report.RecheckAt.Add(-time.Nanosecond)))
		require.NotEqual(t, report.Verdicts, at(report.RecheckAt).Verdicts)
	})
}

func TestJudgeIgnoresOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		machines := fleets().Draw(t, "machines")
		sentences := func(check health.Check) string {
			report, err := check.Judge(machines, now)
			require.NoError(t, err)
			return fmt.Sprint(report.Verdicts, report.RecheckAt)
		}
		want := sentences(usual)
		for _, m := range machines {
			slices.Reverse(m.NodeConditions)
		}
		machines = rapid.Permutation(append(machines, nil)).Draw(t, "order")
		reversed := usual
		reversed.NodeConditions = []health.Timeout{usual.NodeConditions[1], usual.NodeConditions[0]}
		require.Equal(t, want, sentences(reversed))
	})
}

func TestFailingFor(t *testing.T) {
	check := health.Check{FailingFor: 5 * time.Minute}
	for words, want := range map[string]health.State{
		"since=1h":                           health.Healthy,
		"node-unknown since=4m":              health.Suspect,
		"node-unknown since=5m":              health.Unhealthy,
		"node-unknown":                       health.Suspect,
		"api-down since=5m":                  health.Unhealthy,
		"etcd-down since=5m":                 health.Unhealthy,
		"degraded since=5m":                  health.Unhealthy,
		"not-ready since=5m":                 health.Unhealthy,
		"check-failed since=5m":              health.Healthy,
		"etcd-unknown since=5m":              health.Healthy,
		"etcd-unknown node-unknown since=5m": health.Unhealthy,
		"nodeless node-unknown since=5m":     health.Suspect,
	} {
		assert.Equal(t, want, judge(t, check, "m1 "+words).Verdicts[0].State, words)
	}
	lost := func(c health.Check, words string) health.State {
		c.StartupTimeout = 10 * time.Minute
		return judge(t, c, "m1 nodeless "+words).Verdicts[0].State
	}
	assert.Equal(t, health.Suspect, lost(check, "since=4m"), "an old machine that has just lost its join")
	assert.Equal(t, health.Suspect, lost(check, "age=10m since=1m"), "a young one too")
	assert.Equal(t, health.Unhealthy, lost(check, "since=5m"))
	assert.Equal(t, health.Unhealthy, lost(check, ""), "one that never joined has no Since")
	assert.Equal(t, health.Unhealthy, lost(health.Check{FailingFor: time.Hour}, "age=10m since=10m"), "or has its creation there")
	assert.Equal(t, health.Suspect, lost(health.Check{FailingFor: time.Minute, ObservedSince: now}, "since=1h"), "that timeout is not cut short")
	assert.Equal(t, health.Suspect, lost(health.Check{}, "since=-1m"), "without FailingFor, it gets five minutes")

	check.ObservedSince = now.Add(-time.Minute)
	assert.Equal(t, "m1 is suspect: its statuses fail (deadline 2026-06-01T00:04:00Z).", judge(t, check, "m1 node-down since=1h").Verdicts[0].String())
}
