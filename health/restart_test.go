package health_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
)

// everyMix visits every control plane of up to seven members, each in one of the states.
func everyMix(states []string, chosen []string, visit func([]string)) {
	if len(chosen) > 0 {
		visit(chosen)
	}
	for i, state := range states {
		if len(chosen) < 7 {
			everyMix(states[i:], append(chosen, state), visit)
		}
	}
}

// planeOf gives each state a machine, named after its place. A stray has only a member.
func planeOf(states []string) (c health.ControlPlane) {
	for i, state := range states {
		name := fmt.Sprint("m", i)
		c.Members = append(c.Members, health.Member{NodeName: name, Learner: state == "learner"})
		if state != "stray" {
			c.Owned = append(c.Owned, sketch.Machines(name+" "+strings.TrimSuffix(state, "learner"))...)
		}
	}
	return c
}

var memberStates = []string{"", "api-down", "dead", "updating", "deleting", "learner", "stray"}

func TestMayRestartAgreesWithANaiveCount(t *testing.T) {
	everyMix(memberStates, nil, func(states []string) {
		q, err := planeOf(states).Quorum(now)
		require.NoError(t, err)
		for i, state := range states {
			var voters, live, serving int
			for j, other := range states {
				if other != "learner" {
					voters++
				}
				if j != i && (other == "" || other == "api-down") {
					live++
				}
				if j != i && (other == "" || other == "learner") {
					serving++
				}
			}
			// A machine that is down already takes no server away, so one that is about to restart will do.
			isUp := state == "" || state == "updating" || state == "learner"
			want := state != "stray" && (serving > 0 || !isUp && slices.Contains(states, "updating")) && (2*live > voters || state == "learner")
			if got := q.MayRestart(fmt.Sprint("m", i)); got.Allowed != want {
				t.Fatalf("%q: %v", states, got)
			}
		}
	})
}

func TestMayLeaveAllowsWhatMayRemoveAllowed(t *testing.T) {
	everyMix(slices.DeleteFunc(slices.Clone(memberStates), func(s string) bool { return s == "api-down" }), nil, func(states []string) {
		for _, listed := range []bool{true, false} {
			c := planeOf(states)
			if !listed {
				c.Members = nil
			}
			for _, m := range filters.Select(c.Owned, filters.Not(filters.Deleting)) {
				before, err := c.Quorum(now)
				require.NoError(t, err)
				want := before.MayRemove(m.Name)
				m.DeletingSince = now
				after, err := c.Quorum(now)
				require.NoError(t, err)
				if got := after.MayLeave(m.Name); got.Reason != want.Reason {
					t.Fatalf("%q: %v, but before the drain: %v", states, got, want)
				}
				m.DeletingSince = time.Time{}
			}
		}
	})
}

func TestMayLeaveSeesWhatChangedInTheDrain(t *testing.T) {
	for machines, want := range map[string]health.Reason{
		"old deleting; new":           health.ReasonQuorumHolds,
		"old deleting; a; b dead":     health.ReasonQuorumAtRisk,
		"old deleting; a; b deleting": health.ReasonQuorumAtRisk,
		"old deleting dead; a; b":     health.ReasonQuorumHolds,
		"a; b":                        health.ReasonUnknownMachine,
	} {
		q, err := health.ControlPlane{Owned: sketch.Machines(machines)}.Quorum(now)
		require.NoError(t, err)
		assert.Equal(t, want, q.MayLeave("old").Reason, machines)
	}
}
