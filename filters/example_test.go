package filters_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

var machines = []*machine.Snapshot{
	{Name: "m1", FailureDomain: "a", Version: "v1.33.4", Created: now.Add(-48 * time.Hour), Outdated: true, Labels: map[string]string{"tier": "db"}},
	{Name: "m2", FailureDomain: "b", Version: "v1.33.4", Created: now.Add(-time.Hour), Outdated: true, APIServer: machine.Unhealthy},
	{Name: "m3", FailureDomain: "b", Version: "v1.34.1", Created: now.Add(-time.Minute), Joined: true, APIServer: machine.Healthy, Etcd: machine.Healthy},
}

func show(f filters.Func) {
	var names []string
	for _, m := range filters.Select(machines, f) {
		names = append(names, m.Name)
	}
	fmt.Println(names)
}

// Predicates plug into the standard slices functions.
func Example() {
	fmt.Println(slices.ContainsFunc(machines, filters.Deleting))
	fmt.Println(slices.IndexFunc(machines, filters.InDomain("b")))
	// Output:
	// false
	// 1
}

func Example_statuses() {
	show(filters.APIServer(machine.Unhealthy, machine.Unknown))
	show(filters.Sound(machine.StackedEtcd))
	// Output:
	// [m2]
	// [m3]
}

func Example_metadata() {
	show(filters.AtVersion("v1.33.4"))
	show(filters.LabelIs("tier", "db"))
	show(filters.YoungerThan(20*time.Minute, now))
	// Output:
	// [m1 m2]
	// [m1]
	// [m3]
}

func ExampleSelect() {
	for _, m := range filters.Select(machines, filters.Outdated) {
		fmt.Println(m.Name)
	}
	// Output:
	// m1
	// m2
}

func ExampleCount() {
	fmt.Println(filters.Count(machines, filters.InDomain("b")))
	// Output: 2
}

func ExampleAnd() {
	show(filters.And(filters.Outdated, filters.InDomain("b")))
	// Output: [m2]
}

func ExampleOr() {
	show(filters.Or(filters.Joined, filters.OlderThan(24*time.Hour, now)))
	// Output: [m1 m3]
}

func ExampleNot() {
	show(filters.Not(filters.HasLabel("tier")))
	// Output: [m2 m3]
}
