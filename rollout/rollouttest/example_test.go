package rollouttest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/failure"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/rollouttest"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// inTest stands in for the test function that an example cannot be.
func inTest(test func(t testing.TB)) {
	failures := failure.Record(test)
	fmt.Println("failures:", len(failures), strings.Join(failures, "\n"))
}

func ExampleCheckControlPlane() {
	inTest(func(t testing.TB) {
		// This controller has a rule of its own: it waits ten minutes before it takes a failure for real.
		step := func(plan rollout.ControlPlane, now time.Time) (rollout.Step, error) {
			plan.Grace = 10 * time.Minute
			return plan.Next(now)
		}
		rollouttest.CheckControlPlane(t, step)
	})
	// Output: failures: 0
}

// A controller with stacked etcd, a surge, no member list, and no capacities or freezes.
func ExampleLike() {
	inTest(func(t testing.TB) {
		ours := rollout.ControlPlane{JoinTimeout: 3 * time.Minute}
		step := func(seen rollout.ControlPlane, now time.Time) (rollout.Step, error) {
			plan := ours
			plan.Owned, plan.Replicas, plan.Domains, plan.Setbacks = seen.Owned, seen.Replicas, seen.Domains, seen.Setbacks
			return plan.Next(now)
		}
		rollouttest.CheckControlPlane(t, step, rollouttest.Like(ours))
	})
	// Output: failures: 0
}

func ExampleCheckWorkers() {
	inTest(func(t testing.TB) {
		rollouttest.CheckWorkers(t, rollout.Workers.Next)
	})
	// Output: failures: 0
}

func ExampleWithout() {
	inTest(func(t testing.TB) {
		// This controller runs in a cloud that is never full, so it reads no capacities.
		step := func(plan rollout.Workers, now time.Time) (rollout.Step, error) {
			plan.Capacity = nil
			return plan.Next(now)
		}
		rollouttest.CheckWorkers(t, step, rollouttest.Without(simulate.NoSpareHost))
	})
	// Output: failures: 0
}

func ExampleWithoutHealthCheck() {
	inTest(func(t testing.TB) {
		rollouttest.CheckWorkers(t, rollout.Workers.Next, rollouttest.WithoutHealthCheck())
	})
	// Output: failures: 0
}

func ExampleVary() {
	inTest(func(t testing.TB) {
		surgeOfOne := rollouttest.Vary(func(_ *rapid.T, plan *rollout.Workers) {
			plan.MaxSurge, plan.MaxUnavailable = health.Count(1), health.Count(0)
		})
		rollouttest.CheckWorkers(t, rollout.Workers.Next, surgeOfOne)
	})
	// Output: failures: 0
}

func ExampleStrict() {
	inTest(func(t testing.TB) {
		rollouttest.CheckWorkers(t, rollout.Workers.Next, rollouttest.Strict())
	})
	// Output: failures: 0
}
