package rollout_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

var abc = []string{"a", "b", "c"}

// outcome words a step as "action Reason names", such as "delete Outdated m1",
// "create ScaleUp a" or "wait Joining m4 +15m0s". A blank domain is "-".
func outcome(s rollout.Step) string {
	words := []string{s.Action.String(), string(s.Reason)}
	for _, domain := range s.Domains {
		words = append(words, cmp.Or(domain, "-"))
	}
	if s.Action != rollout.Create {
		words = append(words, sketch.Names(slices.Concat(s.Machines, s.Subjects)...))
	}
	if !s.RecheckAt.IsZero() {
		words = append(words, fmt.Sprint("+", s.RecheckAt.Sub(now)))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

type planner = rollout.Plan

func owning(plan planner, owned []*machine.Snapshot) planner {
	if c, ok := plan.(controlPlane); ok {
		return with(c, func(c *controlPlane) { c.Owned = owned })
	}
	return with(plan.(workers), func(w *workers) { w.Owned = owned })
}

func acts(step rollout.Step) bool {
	return step.Action == rollout.Create || step.Action == rollout.Delete || step.Action == rollout.Update
}

// disrupted returns the machines that a step deletes or updates.
func disrupted(step rollout.Step) []*machine.Snapshot {
	if step.Action == rollout.Update {
		return step.Subjects
	}
	return step.Machines
}

// expect checks the step for the sketched machines, and what holds of every step: order
// and nil entries do not matter, the input is left alone, and the explanation matches.
func expect(t *testing.T, machines, want string, plan func([]*machine.Snapshot) planner) {
	t.Helper()
	owned := sketch.Machines(machines)
	step, err := plan(owned).Next(now)
	require.NoError(t, err)
	assert.Equal(t, want, outcome(step), step.String())
	assert.Equal(t, step.Reason == rollout.ReasonRepair, step.Repair)
	isUntimed := step.Reason == rollout.ReasonDeleting && slices.ContainsFunc(step.Subjects, func(m *machine.Snapshot) bool { return m.DeletingSince.IsZero() })
	mayNeverEnd := []rollout.Reason{rollout.ReasonJoining, rollout.ReasonUpdating, rollout.ReasonRepairing}
	assert.Equal(t, step.Action == rollout.Blocked || slices.Contains(mayNeverEnd, step.Reason) || isUntimed, step.Remedy() != "")
	checkExplanation(t, plan(owned), owned, now)
	assert.Equal(t, sketch.Machines(machines), owned, "the input changed")

	if !acts(step) {
		sooner, err := plan(owned).Next(cmp.Or(step.RecheckAt, now.Add(1000*time.Hour)).Add(-time.Nanosecond))
		require.NoError(t, err)
		assert.Equal(t, step.Action, sooner.Action, "the step changed before the time it gave")
	}

	owned = append(owned, nil)
	slices.Reverse(owned)
	again, err := plan(owned).Next(now)
	require.NoError(t, err)
	assert.Equal(t, outcome(step), outcome(again))
	assert.Equal(t, step.String(), again.String())
}

type controlPlane = rollout.ControlPlane

type controlPlaneCase struct {
	why      string
	plan     controlPlane
	machines string
	want     string
}

func runControlPlane(t *testing.T, cases []controlPlaneCase) {
	for _, c := range cases {
		t.Run(c.why, func(t *testing.T) {
			expect(t, c.machines, c.want, func(owned []*machine.Snapshot) planner {
				c.plan.Owned = owned
				return c.plan
			})
		})
	}
}

type workers = rollout.Workers

type workersCase struct {
	why      string
	plan     workers
	machines string
	want     string
}

func runWorkers(t *testing.T, cases []workersCase) {
	for _, c := range cases {
		t.Run(c.why, func(t *testing.T) {
			expect(t, c.machines, c.want, func(owned []*machine.Snapshot) planner {
				c.plan.Owned = owned
				return c.plan
			})
		})
	}
}

func ago(d time.Duration) time.Time { return now.Add(-d) }

func with[P planner](plan P, change func(*P)) P {
	change(&plan)
	return plan
}
