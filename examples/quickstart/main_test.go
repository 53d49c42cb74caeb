package main

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/rollouttest"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

func Example() {
	main()
	// Output:
	// victim: w2 (Unhealthy)
	// w2 goes before w1: its node is unhealthy or it failed a health check.
	// Create 1 machine in b toward replacing w1, w2 and w3.
	// Delete w2 (outdated, awaiting repair, node unhealthy) as a repair.
}

// poolOf turns what the simulator shows into your own types.
func poolOf(seen rollout.Workers) pool {
	p := pool{image: "new", replicas: seen.Replicas, racks: seen.Domains, setbacks: seen.Setbacks}
	for _, m := range seen.Owned {
		s := server{host: m.Name, rack: m.FailureDomain, image: "new", booted: m.Created, since: m.Since, deleting: m.Deleting, marked: m.AwaitingRepair}
		if m.Outdated {
			s.image = "old"
		}
		if m.Joined {
			s.ready = map[machine.Status]string{machine.Healthy: "True", machine.Unhealthy: "False", machine.Unknown: "Unknown"}[m.Node]
		}
		p.servers, p.offline = append(p.servers, s), m.Unobservable
	}
	return p
}

func TestLoopUnderFaults(t *testing.T) {
	next := func(seen rollout.Workers, now time.Time) (rollout.Step, error) {
		return poolOf(seen).next(now)
	}
	ourLimits := rollouttest.Vary(func(_ *rapid.T, plan *rollout.Workers) {
		plan.MaxSurge, plan.MaxUnavailable, plan.Budgets = health.Count(1), health.Count(0), budgets
	})
	// We have no readiness gates, warm-up, reboots, capacities, freezes or autoscaler.
	notOurs := rollouttest.Without(
		simulate.ComponentDown, simulate.SpecJoinsBroken, simulate.SpecCrashes,
		simulate.Reboot, simulate.NoSpareHost, simulate.Freeze, simulate.DeleteRequest,
	)
	rollouttest.CheckWorkers(t, next, ourLimits, notOurs)
}
