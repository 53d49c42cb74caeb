package rollout_test

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// An unhealthy machine gets one reboot. If it fails again within the hour, it is replaced.
func Example_rebootBeforeReplacing() {
	m := running("w1", "") // which a health check has found unhealthy
	var lastReboot health.Attempt

	for _, at := range []time.Time{now, now.Add(20 * time.Minute)} {
		retry, err := health.RetryLimits{MaxRetries: new(int)}.MayRepair(m.Name, lastReboot, at)
		if err != nil {
			log.Fatal(err)
		}
		// Reboot it if that is allowed. Otherwise mark it.
		if m.Repairing, m.AwaitingRepair = retry.Allowed, !retry.Allowed; retry.Allowed {
			lastReboot = retry.Attempt // store it on the machine
		}
		fmt.Println(rollout.Workers{Owned: []*machine.Snapshot{m}, Replicas: 1}.Next(at))
	}
	// Output:
	// Waiting for the in-place repair of w1 to finish. <nil>
	// Delete w1 (awaiting repair) as a repair. <nil>
}

// Two machines stay on the old version, because they are not reported as outdated.
func Example_keepSomeOnTheOldVersion() {
	owned := []*machine.Snapshot{running("w1", ""), running("w2", ""), running("w3", "")}

	old := filters.Select(owned, func(m *machine.Snapshot) bool { return m.Version != "v2" })
	slices.SortFunc(old, func(a, b *machine.Snapshot) int { return cmp.Compare(a.Name, b.Name) }) // the same two each time
	for _, m := range old[min(2, len(old)):] {
		m.Outdated = true
	}

	fmt.Println(rollout.Workers{Owned: owned, Replicas: 3}.Next(now))
	// Output: Delete w3 (outdated) to advance the rollout. <nil>
}

// When an outage ends, machines come back one by one. The last of them gets its five minutes afresh.
func Example_pauseAfterABreaker() {
	owned := []*machine.Snapshot{running("w1", ""), running("w2", ""), running("w3", "")}
	for _, m := range owned {
		m.Node, m.Since = machine.Unknown, now.Add(-time.Hour)
	}
	breakers := []health.Breaker{{Name: "outage", MaxUnhealthy: health.Count(1)}}
	var wasTripped bool // store both
	var calmSince time.Time

	reconcile := func(at time.Time) (rollout.Step, error) {
		plan := rollout.Workers{Owned: owned, Replicas: 3, Breakers: breakers, Check: &health.Check{FailingFor: 5 * time.Minute}}
		why, err := plan.Explain(at)
		if err != nil {
			return rollout.Step{}, err
		}
		tripped := slices.ContainsFunc(why.Ranking, func(r rollout.Rank) bool { return r.Reason == rollout.ReasonBreakerTripped })
		if tripped || wasTripped {
			calmSince = at
		}
		wasTripped, plan.Check.ObservedSince = tripped, calmSince
		return plan.Next(at)
	}

	fmt.Println(reconcile(now))
	owned[0].Node, owned[1].Node = machine.Healthy, machine.Healthy
	fmt.Println(reconcile(now.Add(time.Minute)))
	fmt.Println(reconcile(now.Add(6 * time.Minute)))
	// Output:
	// Nothing to do, but all is not well with w1 (node unknown), w2 (node unknown) and w3 (node unknown). <nil>
	// Nothing to do, but all is not well with w3 (node unknown). <nil>
	// Delete w3 (node unknown, judged unhealthy) as a repair. <nil>
}
