package simulate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

type (
	controlPlane = rollout.ControlPlane
	workers      = rollout.Workers
	fault        = simulate.Fault
)

var (
	now = sketch.Now
	abc = []string{"a", "b", "c"}

	usualCheck = &health.Check{StartupTimeout: 10 * time.Minute, NodeConditions: []health.Timeout{{Type: "Ready", Status: "Unknown", After: 5 * time.Minute}}}
)

const (
	three    = "m1 in=a; m2 in=b; m3 in=c"
	threeOld = "m1 in=a outdated; m2 in=b outdated; m3 in=c outdated"
)

func under(faults ...fault) simulate.World { return simulate.World{Start: now, Faults: faults} }

func checked(faults ...fault) simulate.World {
	return simulate.World{Start: now, Faults: faults, Check: usualCheck}
}

func plane(replicas int, machines string) controlPlane {
	return controlPlane{Replicas: replicas, Owned: sketch.Machines(machines), Domains: abc}
}

func pool(replicas, surge, unavailable int, machines string) workers {
	return workers{Replicas: replicas, MaxSurge: health.Count(surge), MaxUnavailable: health.Count(unavailable), Owned: sketch.Machines(machines), Domains: abc}
}

func with[P any](plan P, change func(*P)) P {
	change(&plan)
	return plan
}

// forecast runs the library's own rules.
func forecast[P controlPlane | workers](w simulate.World, plan P) (simulate.Trace, error) {
	if c, ok := any(plan).(controlPlane); ok {
		return w.ControlPlane(c, controlPlane.Next)
	}
	return w.Workers(any(plan).(workers), workers.Next)
}

// story returns a run's creates, updates and deletes and its last reason, such as "+a@0 ~m1@5 -m2@10 Settled", in minutes.
func story[P controlPlane | workers](t *testing.T, w simulate.World, plan P) string {
	t.Helper()
	trace, err := forecast(w, plan)
	require.NoError(t, err, trace)
	var words []string
	for _, moment := range trace.Steps {
		at := moment.At.Sub(now).Minutes()
		for _, domain := range moment.Step.Domains {
			words = append(words, fmt.Sprintf("+%s@%v", domain, at))
		}
		for _, m := range moment.Step.Machines {
			words = append(words, fmt.Sprintf("-%s@%v", m.Name, at))
		}
		if moment.Step.Action == rollout.Update {
			words = append(words, fmt.Sprintf("~%s@%v", sketch.Names(moment.Step.Subjects...), at))
		}
	}
	return strings.Join(append(words, string(trace.Steps[len(trace.Steps)-1].Step.Reason)), " ")
}

func oneRepair(w *workers) { w.Budgets = []health.Budget{budget(1)} }
