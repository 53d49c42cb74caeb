package health_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
)

// disrupt asks for words such as "Repair:m1".
func disrupt(l health.Ledger, machines, words string, at time.Time) (health.Admission, error) {
	l.Machines = append(sketch.Machines(machines), nil)
	wanted := []health.Disruption{{}}
	for _, word := range strings.Fields(words) {
		kind, name, _ := strings.Cut(word, ":")
		for _, m := range l.Machines {
			if m != nil && m.Name == name {
				wanted = append(wanted, health.Disruption{Machine: m, Kind: health.Kind(kind)})
			}
		}
	}
	return l.Admit(wanted, at)
}

type ledgerCase struct {
	why              string
	budget           health.Budget
	machines, wanted string
	want             string
	recheck          time.Duration
}

func runLedger(t *testing.T, cases []ledgerCase) {
	for _, c := range cases {
		t.Run(c.why, func(t *testing.T) {
			c.budget.Name = "b"
			a, err := disrupt(health.Ledger{Budgets: []health.Budget{c.budget}}, c.machines, c.wanted, now)
			require.NoError(t, err)
			assert.Equal(t, c.want, a.String())
			assert.Equal(t, c.recheck, max(0, a.RecheckAt.Sub(now)))
		})
	}
}

func TestLedger(t *testing.T) {
	one := health.Budget{Max: health.Count(1)}
	untilJoined := health.Budget{Max: health.Count(1), CountNotJoined: true}
	runLedger(t, []ledgerCase{
		{"slots go in the order given", one, "m1; m2", "Repair:m2 Repair:m1", "Repair m2; defer m1.", 0},
		{"a budget limits every kind by default", health.Budget{}, "m1; m2", "Rollout:m1 Repair:m2", "No disruption starts; defer m1 and m2.", 0},
		{"a machine uses one slot", one, "m1; m2", "Repair:m1 Repair:m1 Repair:m2", "Repair m1; defer m2.", 0},
		{"a joining machine uses one until the timeout", untilJoined, "m1 nodeless age=5m; m2", "Repair:m2", "No repair starts; defer m2.", 15 * time.Minute},
		{"but does not stand in its own way", untilJoined, "m1 nodeless age=5m", "Repair:m1", "Repair m1.", 0},
		{"nor in any once it is overdue", untilJoined, "m1 nodeless age=20m; m2", "Repair:m2", "Repair m2.", 0},
		{"or has failed its check", untilJoined, "m1 nodeless check-failed age=5m; m2", "Repair:m2", "Repair m2.", 0},
	})
}

func TestMissingMachinesUseSlots(t *testing.T) {
	machines := sketch.Machines("m1; m2")
	wanted := []health.Disruption{{Machine: machines[0], Kind: health.KindRepair, Missing: 1}, {Machine: machines[1], Kind: health.KindRepair, Missing: 1}}
	for countNotJoined, want := range map[bool]string{true: "m1", false: "m1 m2"} {
		a, err := health.Ledger{Machines: machines, Budgets: []health.Budget{{Name: "b", Max: health.Count(2), CountNotJoined: countNotJoined}}}.Admit(wanted, now)
		require.NoError(t, err)
		assert.Equal(t, want, sketch.Names(a.Started...))
	}
}

func TestLedgerBadInput(t *testing.T) {
	m := sketch.Machines("m1")
	for want, d := range map[string]health.Disruption{
		`"x": the machine is not among Machines`: {Machine: &machine.Snapshot{Name: "x"}, Kind: health.KindRepair},
		`"m1": Kind "" is empty`:                 {Machine: m[0]},
		`"m1": Missing -1 is negative`:           {Machine: m[0], Kind: health.KindRepair, Missing: -1},
	} {
		a, err := health.Ledger{Machines: m}.Admit([]health.Disruption{d}, now)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, a.Started)
	}
	_, err := health.Ledger{JoinTimeout: -1}.Admit(nil, now)
	assert.EqualError(t, err, "health: JoinTimeout -1ns is negative")
	_, err = health.Ledger{}.Admit(nil, time.Time{})
	assert.EqualError(t, err, "health: now is the zero time")
}
