package simulate_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// onePerZone returns m1, m2 and m3: healthy, a day old, and in zones a, b and c.
func onePerZone(outdated bool) (owned []*machine.Snapshot) {
	for i, zone := range []string{"a", "b", "c"} {
		owned = append(owned, &machine.Snapshot{
			Name: fmt.Sprint("m", i+1), FailureDomain: zone, Created: now.Add(-24 * time.Hour),
			Joined: true, Outdated: outdated, APIServer: machine.Healthy, Etcd: machine.Healthy,
		})
	}
	return owned
}

// What happens if zone c dies?
func ExampleWorld_ControlPlane() {
	plan := rollout.ControlPlane{Owned: onePerZone(false), Replicas: 3, Domains: []string{"a", "b", "c"}}
	check := health.Check{StartupTimeout: 10 * time.Minute, NodeConditions: []health.Timeout{{Type: "Ready", Status: "Unknown", After: 5 * time.Minute}}}

	world := simulate.World{Start: now, Check: &check, Faults: []simulate.Fault{{Kind: simulate.DomainDown, Domain: "c"}}}
	trace, err := world.ControlPlane(plan, rollout.ControlPlane.Next)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(trace)
	// Output:
	// DOMAIN  MACHINE  0m  5m  7m  17m  19m  24m  1h17m  1h27m  1h29m
	// a       m1       #   #   #   #    #    #    #      #      #
	//         new-2                     .    #    #      #      #
	// b       m2       #   #   #   #    #    #    #      #      #
	// c       m3       !   x
	//         new-1            .   x
	//         new-3                               .      x
	// (. not joined, # up to date, x deleting, ! broken)
	//
	// 0m     fault: DomainDown c
	// 0m     none (Degraded: m3)
	// 5m     delete m3 (Repair)
	// 7m     create new-1 in c (ScaleUp)
	// 17m    delete new-1 (Repair)
	// 19m    create new-2 in a (ScaleUp)
	// 24m    none (Settled)
	// 1h17m  create new-3 in c (Replacement)
	// 1h27m  delete new-3 (Repair)
	// 1h29m  none (Settled)
}

// What will this rollout do?
func ExampleWorld_Workers() {
	plan := rollout.Workers{Owned: onePerZone(true), Replicas: 3, Domains: []string{"a", "b", "c"}, MaxSurge: health.Count(2)}
	trace, err := simulate.World{Start: now}.Workers(plan, rollout.Workers.Next)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(trace)
	// Output:
	// DOMAIN  MACHINE  0m  5m  7m  12m  14m
	// a       m1       o   x
	//         new-1    .   #   #   #    #
	// b       m2       o   x
	//         new-2    .   #   #   #    #
	// c       m3       o   o   o   x
	//         new-3            .   #    #
	// (o outdated, . not joined, # up to date, x deleting)
	//
	// 0m   create new-1 and new-2 in a and b (Replacement)
	// 5m   delete m1 and m2 (Outdated)
	// 7m   create new-3 in c (Replacement)
	// 12m  delete m3 (Outdated)
	// 14m  none (Settled)
}

// A step function that deletes every machine it cannot see meets a lost connection.
func ExampleViolation() {
	hasty := func(plan rollout.Workers, now time.Time) (rollout.Step, error) {
		if plan.Owned[0].Unobservable {
			return rollout.Step{Action: rollout.Delete, Machines: plan.Owned}, nil
		}
		return plan.Next(now)
	}
	world := simulate.World{Start: now, Faults: []simulate.Fault{{Kind: simulate.Blind, At: time.Hour, For: time.Minute}}}
	_, err := world.Workers(rollout.Workers{Owned: onePerZone(false), Replicas: 3}, hasty)

	var violation *simulate.Violation
	if errors.As(err, &violation) {
		fmt.Println(violation.Law)
		fmt.Println(violation)
	}
	// Output:
	// Doubt
	// law Doubt is broken at 1h: m1 only seems lost, and deleting it leaves 0 that may work, where the floor is 2
}

// What if an update in place hangs?
func ExampleWorld_updates() {
	plan := rollout.Workers{Owned: onePerZone(true), Replicas: 3, InPlace: filters.Outdated}
	world := simulate.World{Start: now, Faults: []simulate.Fault{{Kind: simulate.UpdateHangs, Machine: "m2"}}}
	trace, err := world.Workers(plan, rollout.Workers.Next)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(trace)
	// Output:
	// DOMAIN  MACHINE  0m  5m
	// a       m1       u   #
	// b       m2       o   u
	// c       m3       o   o
	// (o outdated, # up to date, u updating)
	//
	// 0m    fault: UpdateHangs m2
	// 0m    update m1 (Outdated)
	// 5m    update m2 (Outdated)
	// 1h5m  blocked (UpdateStuck: m2)
}
