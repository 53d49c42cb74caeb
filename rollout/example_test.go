package rollout_test

import (
	"encoding/json"
	"fmt"
	"log"
	"time"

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

// The plan judges its own machines. It repairs w3 once that has failed for five minutes.
func Example() {
	owned := []*machine.Snapshot{running("w1", "a"), running("w2", "b"), running("w3", "c")}
	owned[2].Node, owned[2].Since = machine.Unknown, now.Add(-time.Hour)

	check := &health.Check{FailingFor: 5 * time.Minute}
	step, err := rollout.Workers{Owned: owned, Replicas: 3, Check: check}.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(step)
	// Output: Delete w3 (node unknown, judged unhealthy) as a repair.
}

// A health check in another controller marks the machines. Both get the same budgets.
func Example_separateCheck() {
	owned := []*machine.Snapshot{running("w1", "a"), running("w2", "b"), running("w3", "c")}
	owned[2].Node = machine.Unknown
	owned[2].NodeConditions = []machine.Condition{{Type: "Ready", Status: "Unknown", Since: now.Add(-time.Hour)}}

	check := health.Check{NodeConditions: []health.Timeout{{Type: "Ready", Status: "Unknown", After: 5 * time.Minute}}}
	budgets := []health.Budget{{Name: "pool", Max: health.Count(1)}}

	report, err := check.Judge(owned, now)
	if err != nil {
		log.Fatal(err)
	}
	admission, err := health.Repairs{Budgets: budgets, Now: now}.Admit(report.Verdicts)
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range admission.Started {
		m.AwaitingRepair = true // store this mark on your own object too
	}
	step, err := rollout.Workers{Owned: owned, Replicas: 3, Budgets: budgets}.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(step)
	// Output: Delete w3 (awaiting repair, node unknown) as a repair.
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
	// Fix new, have a health check ask for a repair, or correct the spec if that is the cause.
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

// The servers come first, but a repair comes before any rollout.
func ExampleFleet() {
	servers := rollout.ControlPlane{Replicas: 3, DeleteFirst: true}
	servers.Owned = []*machine.Snapshot{running("m1", "a"), running("m2", "b"), running("m3", "c")}
	workers := rollout.Workers{Owned: []*machine.Snapshot{running("w1", "a")}, Replicas: 1}
	servers.Owned[0].Outdated, workers.Owned[0].AwaitingRepair = true, true

	budgets := []health.Budget{{Name: "cluster", Max: health.Count(1)}}
	steps, err := rollout.Fleet{Pools: []rollout.Plan{servers, workers}, Budgets: budgets}.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(steps[0])
	fmt.Println(steps[1])
	// Output:
	// The replacement of m1 is deferred: budget cluster allows 1 at once, and has 0 under way and 1 kept for w1.
	// Delete w1 (awaiting repair) as a repair.
}

// A controller can write each sentence on its machine.
func ExampleControlPlane_Explain() {
	owned := []*machine.Snapshot{running("m1", "a"), running("m2", "b"), running("m3", "c"), running("m4", "a")}
	owned[0].Outdated, owned[1].Outdated = true, true

	why, err := rollout.ControlPlane{Owned: owned, Replicas: 3}.Explain(now)
	if err != nil {
		log.Fatal(err)
	}
	for _, rank := range why.Ranking {
		fmt.Println(rank.Reason, "-", rank)
	}
	// Output:
	// Outdated - m1 goes before m2: its failure domain has more machines.
	// NotFirst - m2 stays: another step comes first.
	// NotDue - m3 stays: nothing calls for its deletion.
	// NotDue - m4 stays: nothing calls for its deletion.
}

func ExampleWorkers_Explain() {
	owned := []*machine.Snapshot{running("w1", ""), running("w2", "")}
	owned[0].Outdated, owned[1].Outdated = true, true

	why, err := rollout.Workers{Owned: owned, Replicas: 2}.Explain(now)
	if err != nil {
		log.Fatal(err)
	}
	for _, rank := range why.Ranking {
		fmt.Println(rank.Reason, "-", rank)
	}
	// Output:
	// Outdated - w1 goes before w2: they tie, and its name sorts first.
	// Needed - w2 stays: the pool cannot spare it until a replacement works.
}

// Rollouts go on only from 02:00 until 06:00. Repairs go on at any time.
func ExampleWorkers_Next_maintenanceWindow() {
	owned := []*machine.Snapshot{running("w1", "")}
	owned[0].Outdated = true

	atTwo := func(after time.Time) time.Time {
		return after.Add(-2 * time.Hour).Truncate(24 * time.Hour).Add(26 * time.Hour)
	}
	freeze := health.Budget{
		Name: "daytime", Kinds: []health.Kind{health.KindRollout}, Max: health.Count(0),
		Window: health.Window{Next: atTwo, Duration: 4 * time.Hour, Outside: true},
	}
	step, err := rollout.Workers{Owned: owned, Replicas: 1, Budgets: []health.Budget{freeze}}.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(step.Action, "for", step.RecheckAt.Sub(now))
	// Output: wait for 2h0m0s
}

// A machine never joins in zone c, so its replacement goes elsewhere.
func ExampleSetbacks() {
	failed := &machine.Snapshot{Name: "w2", FailureDomain: "c", Created: now.Add(-time.Hour), AwaitingRepair: true}
	plan := rollout.Workers{Owned: []*machine.Snapshot{running("w1", "a"), failed}, Replicas: 2, Domains: []string{"a", "c"}}
	step, err := plan.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	annotation, err := json.Marshal(step.Setbacks)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(step, string(annotation))

	plan.Owned = plan.Owned[:1] // at a later reconcile
	if err := json.Unmarshal(annotation, &plan.Setbacks); err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Next(now))
	// Output:
	// Delete w2 (awaiting repair, not joined) as a repair. {"c":"2026-06-01T00:00:00Z"}
	// Create 1 machine in a: the pool has 1 and wants 2. <nil>
}
