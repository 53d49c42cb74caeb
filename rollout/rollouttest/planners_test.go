package rollouttest_test

import (
	"flag"
	"os"
	"testing"

	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/rollouttest"
)

// TestMain cuts each passing suite to a fifth, unless the long tests are asked for.
func TestMain(m *testing.M) {
	if os.Getenv("MACHINEPOLICY_EXHAUSTIVE") == "" {
		_ = flag.Set("rapid.checks", "20") // the command line is read later, and wins
	}
	m.Run()
}

func TestOurControlPlaneSurvivesEveryFault(t *testing.T) {
	rollouttest.CheckControlPlane(t, rollout.ControlPlane.Next)
}

func TestOurWorkersSurviveEveryFault(t *testing.T) {
	rollouttest.CheckWorkers(t, rollout.Workers.Next)
}

func BenchmarkDefaultSuite(b *testing.B) {
	for name, check := range map[string]func(testing.TB){"controlplane": controlPlane(rollout.ControlPlane.Next), "workers": workers(rollout.Workers.Next)} {
		b.Run(name, func(b *testing.B) {
			for range b.N {
				check(b)
			}
		})
	}
}
