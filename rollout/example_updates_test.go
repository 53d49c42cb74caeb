package rollout_test

import (
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

func needingReboot(machines ...*machine.Snapshot) []*machine.Snapshot {
	for _, m := range machines {
		m.Outdated = true
	}
	return machines
}

func ExampleWorkers_Next_inPlace() {
	owned := needingReboot(running("w1", "a"), running("w2", "b"), running("w3", "c"))
	plan := rollout.Workers{Owned: owned, Replicas: len(owned), InPlace: filters.Outdated, CannotCreate: "a fixed fleet"}
	trace, err := simulate.World{Start: now}.Workers(plan, rollout.Workers.Next)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(trace)
	// Output:
	// DOMAIN  MACHINE  0m  5m  10m  15m
	// a       w1       u   #   #    #
	// b       w2       o   u   #    #
	// c       w3       o   o   u    #
	// (o outdated, # up to date, u updating)
	//
	// 0m   update w1 (Outdated)
	// 5m   update w2 (Outdated)
	// 10m  update w3 (Outdated)
	// 15m  none (Settled)
}

// A fixed fleet of Kubernetes nodes reboots one zone at a time. The servers follow the workers, with etcd's leader last.
func Example_rebootNodes() {
	workers := needingReboot(running("w1", "a"), running("w2", "a"), running("w3", "b"), running("w4", "b"))
	servers := needingReboot(running("s1", "a"), running("s2", "b"), running("s3", "c"))
	servers[0].Cost = 1 // it leads etcd

	for _, plan := range []rollout.Plan{
		rollout.Workers{
			Owned: workers, Replicas: len(workers), InPlace: filters.Outdated, CannotCreate: "a fixed fleet",
			MaxUnavailable: health.Percent(50), OneDomainAtATime: true,
		},
		rollout.ControlPlane{
			Owned: servers, Replicas: len(servers), InPlace: filters.Outdated, CannotCreate: "a fixed fleet",
			DeleteFirst: true, MinReady: 5 * time.Minute,
		},
	} {
		for at := now; ; at = at.Add(time.Minute) {
			step, err := plan.Next(at)
			if err != nil {
				log.Fatal(err)
			}
			if step.Action == rollout.Update {
				fmt.Println(step)
				// Drain and reboot each node. Report it as Updating until it is back.
				for _, m := range step.Subjects {
					m.Outdated, m.UpdatedAt = false, at
				}
			} else if step.Action != rollout.Wait {
				break
			}
		}
	}
	// Output:
	// Update w1 (outdated) and w2 (outdated) in place.
	// Update w3 (outdated) and w4 (outdated) in place.
	// Update s2 (outdated) in place.
	// Update s3 (outdated) in place.
	// Update s1 (outdated) in place.
}

// Only a remote hook can tell whether a machine can be updated. Ask it about the step's machines alone.
func Example_askTheUpdater() {
	hookAgrees := func(m *machine.Snapshot) bool { return m.Name != "w1" }
	plan := rollout.Workers{Owned: needingReboot(running("w1", ""), running("w2", "")), Replicas: 2}

	refused := map[string]bool{}
	plan.InPlace = func(m *machine.Snapshot) bool { return !refused[m.Name] }
	step, err := plan.Next(now)
	for step.Action == rollout.Update {
		i := slices.IndexFunc(step.Subjects, filters.Not(hookAgrees))
		if i < 0 {
			break
		}
		refused[step.Subjects[i].Name] = true
		step, err = plan.Next(now)
	}

	fmt.Println(step, err)
	// Output: Delete w1 (outdated) to advance the rollout. <nil>
}
