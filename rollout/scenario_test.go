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

// expect checks the step for the sketched machines, and what holds of every step:
// order and nil entries do not matter, and the input is left alone.
func expect(t *testing.T, machines, want string, next func([]*machine.Snapshot) (rollout.Step, error)) {
	t.Helper()
	owned := sketch.Machines(machines)
	step, err := next(owned)
	require.NoError(t, err)
	assert.Equal(t, want, outcome(step), step.String())
	assert.Equal(t, sketch.Machines(machines), owned, "the input changed")
	assert.Equal(t, step.Reason == rollout.ReasonRepair, step.Repair)
	assert.Equal(t, step.Action == rollout.Blocked || step.Reason == rollout.ReasonJoining, step.Remedy() != "")

	owned = append(owned, nil)
	slices.Reverse(owned)
	again, err := next(owned)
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
			expect(t, c.machines, c.want, func(owned []*machine.Snapshot) (rollout.Step, error) {
				c.plan.Owned = owned
				return c.plan.Next(now)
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
			expect(t, c.machines, c.want, func(owned []*machine.Snapshot) (rollout.Step, error) {
				c.plan.Owned = owned
				return c.plan.Next(now)
			})
		})
	}
}

func ago(d time.Duration) time.Time { return now.Add(-d) }
