package rollout_test

import (
	"fmt"
	"log"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// running returns a sound machine that is a day old.
func running(name, domain string) *machine.Snapshot {
	return &machine.Snapshot{
		Name: name, NodeName: name, FailureDomain: domain, Created: now.Add(-24 * time.Hour),
		Joined: true, APIServer: machine.Healthy, Etcd: machine.Healthy,
	}
}

// A health check finds a dead machine, a budget admits its repair, and the rollout replaces it.
func Example() {
	owned := []*machine.Snapshot{running("m1", "a"), running("m2", "b"), running("m3", "c")}
	owned[2].APIServer, owned[2].Etcd = machine.Unknown, machine.Unknown
	owned[2].NodeConditions = []machine.Condition{{Type: "Ready", Status: "Unknown", Since: now.Add(-time.Hour)}}

	check := health.Check{NodeConditions: []health.Timeout{{Type: "Ready", Status: "Unknown", After: 5 * time.Minute}}}
	report, err := check.Judge(owned, now)
	if err != nil {
		log.Fatal(err)
	}
	admission, err := health.Repairs{Budgets: []health.Budget{{Name: "one", Max: health.Count(1)}}}.Admit(report.Verdicts)
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range admission.Started {
		m.AwaitingRepair = true // a controller also stores this on its own object
	}

	step, err := rollout.ControlPlane{Owned: owned, Replicas: 3}.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(step)
	// Output: Delete m3 (awaiting repair, API server unknown, etcd member unknown) as a repair.
}

func ExampleControlPlane_Next() {
	owned := []*machine.Snapshot{running("m1", "a"), running("m2", "b"), running("m3", "c")}
	owned[1].Outdated = true

	plan := rollout.ControlPlane{Owned: owned, Replicas: 3, Domains: []string{"a", "b", "c"}, Seed: "my-cluster"}
	step, err := plan.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(step.Action, step.Domains, "-", step)

	plan.Owned = append(plan.Owned, running("m4", "b"))
	if step, err = plan.Next(now); err != nil {
		log.Fatal(err)
	}
	fmt.Println(step.Action, step.Machines[0].Name, "-", step)
	// Output:
	// create [b] - Create 1 machine in b toward replacing m2.
	// delete m2 - Delete m2 (outdated) to advance the rollout.
}

func ExampleStep_Remedy() {
	owned := []*machine.Snapshot{running("old", ""), running("new", "")}
	owned[0].Outdated, owned[1].APIServer = true, machine.Unhealthy

	step, err := rollout.ControlPlane{Owned: owned, Replicas: 1}.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(step)
	fmt.Println(step.Remedy())
	// Output:
	// Blocked by new (API server unhealthy), which nothing is repairing.
	// Fix new, have a health check mark it for repair, or correct the spec if that is the cause.
}

func ExampleWorkers_Next() {
	var owned []*machine.Snapshot
	for i := range 4 {
		m := running(fmt.Sprint("w", i), "a")
		m.Outdated, owned = true, append(owned, m)
	}
	step, err := rollout.Workers{Owned: owned, Replicas: 4, MaxUnavailable: health.Percent(50)}.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(step)
	// Output: Delete w0 (outdated) and w1 (outdated) to advance the rollout.
}

// Pools that share a budget pass each other's machines as peers.
func ExampleWorkers_Next_sharedBudget() {
	fleet := []*machine.Snapshot{running("a1", "a"), running("b1", "b")}
	for _, m := range fleet {
		m.Node, m.AwaitingRepair = machine.Unhealthy, true
	}
	for _, zone := range []string{"a", "b"} {
		step, err := rollout.Workers{
			Owned:    filters.Select(fleet, filters.InDomain(zone)),
			Replicas: 1,
			Budgets:  []health.Budget{{Name: "fleet", Max: health.Count(1)}},
			Peers:    fleet,
		}.Next(now)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(step)
	}
	// Output:
	// Delete a1 (awaiting repair, node unhealthy) as a repair.
	// The repair of b1 is deferred: budget fleet allows 1 at once, and has 1 under way.
}
