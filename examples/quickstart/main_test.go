package main

import (
	"testing"
	"time"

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
	// Delete w2 (outdated, node unhealthy, judged unhealthy) as a repair.
}

// poolOf turns what the simulator shows into your own types.
func poolOf(seen rollout.Workers) pool {
	p := pool{image: "new", replicas: seen.Replicas, racks: seen.Domains, setbacks: seen.Setbacks, watching: seen.Check.ObservedSince}
	for _, m := range seen.Owned {
		p.servers, p.offline = append(p.servers, serverOf(m)), m.Unobservable
	}
	return p
}

func TestLoopUnderFaults(t *testing.T) {
	next := func(seen rollout.Workers, now time.Time) (rollout.Step, error) {
		return poolOf(seen).plan().Next(now)
	}
	// Our servers have no readiness gates, and nobody reboots them or asks for anything.
	cannotHappen := rollouttest.Without(simulate.ComponentDown, simulate.SpecJoinsBroken, simulate.Reboot, simulate.RepairRequest, simulate.DeleteRequest)
	rollouttest.CheckWorkers(t, next, rollouttest.Like(pool{}.plan()), cannotHappen)
}

func serverOf(m *machine.Snapshot) server {
	s := server{host: m.Name, rack: m.FailureDomain, image: "new", booted: m.Created, since: m.Since, deleted: m.DeletingSince}
	if m.Outdated {
		s.image = "old"
	}
	if m.Joined {
		s.ready = map[machine.Status]string{machine.Healthy: "True", machine.Unhealthy: "False", machine.Unknown: "Unknown"}[m.Node]
	}
	return s
}
