package rollout_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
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

func ExampleWorkers_Next_fixed() {
	owned := needingReboot(running("w1", "a"), running("w2", "b"), running("w3", "c"))
	plan := rollout.Workers{Owned: owned, Fixed: true}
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
