package selection_test

import (
	"fmt"
	"log"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

func Example() {
	owned := []*machine.Snapshot{
		{Name: "m1", FailureDomain: "a", Joined: true, Outdated: true},
		{Name: "m2", FailureDomain: "b", Joined: true, Outdated: true, APIServer: machine.Unhealthy},
		{Name: "m3", FailureDomain: "a", Joined: true},
	}
	pool := selection.Pool{Owned: owned, Candidates: selection.Eligible(owned), Domains: []string{"a", "b"}}

	fmt.Println(selection.ControlPlane().Victim(pool).Name)
	fmt.Println(selection.ControlPlane().Explain(pool))
	// Output:
	// m2
	// m2 goes before m1: its API server is unhealthy.
}

// fleet returns five sound machines, the oldest first: three in domain a, two in b.
func fleet() selection.Pool {
	owned := []*machine.Snapshot{
		healthy("a1", "a", 5), healthy("a2", "a", 4), healthy("a3", "a", 3),
		healthy("b1", "b", 2), healthy("b2", "b", 1),
	}
	return selection.Pool{Owned: owned, Candidates: owned, Domains: []string{"a", "b"}}
}

func ExampleEligible() {
	owned := []*machine.Snapshot{{Name: "m1"}, {Name: "m2", Outdated: true}, {Name: "m3", DeleteRequested: true}}
	fmt.Println(names(selection.Eligible(owned)))
	// Output: [m2 m3]
}

func ExampleControlPlane() {
	pool := fleet()
	pool.Owned[4].Etcd = machine.Unknown
	fmt.Println(selection.ControlPlane().Explain(pool))
	// Output: b2 goes before a1: its etcd member is unhealthy or unknown.
}

func ExampleWorkers() {
	fmt.Println(selection.Workers(selection.Oldest).Victim(fleet()).Name)
	fmt.Println(selection.Workers(selection.Newest).Victim(fleet()).Name)
	// Output:
	// a1
	// a3
}

func ExamplePolicy_Victim() {
	pool := fleet()
	// Hard protection: nothing in domain a is a candidate.
	pool.Candidates = filters.Select(pool.Owned, filters.Not(filters.InDomain("a")))
	// Soft protection: b1 goes after every machine that is otherwise as fit.
	pool.Owned[3].Cost = 100
	fmt.Println(selection.ControlPlane().Victim(pool).Name)
	// Output: b2
}

func ExamplePolicy_Victims() {
	// Domains are recounted after each pick, so a is not emptied first.
	fmt.Println(names(selection.Workers(selection.Oldest).Victims(fleet(), 3)))
	// Output: [a1 a2 b1]
}

func ExamplePolicy_ScaleDown() {
	pool := fleet()
	pool.Owned[0].Deleting = true // covers one of the two to lose
	victims, err := selection.Workers(selection.Oldest).ScaleDown(pool, 3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(names(victims))
	// Output: [a2]
}

func ExamplePolicy_Misplaced() {
	pool := fleet()
	pool.Domains = []string{"a", "b", "c"} // c is new
	misplaced, err := selection.ControlPlane().Misplaced(pool, 5)
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range misplaced {
		m.Outdated = true // a rollout now moves it
	}
	fmt.Println(names(misplaced))
	// Output: [a1]
}

func ExamplePolicy_Explain() {
	for _, rank := range selection.Workers(selection.Oldest).Explain(fleet()).Ranking {
		fmt.Println(rank.Machine.Name, rank.Reason)
	}
	// Output:
	// a1 Oldest
	// a2 Oldest
	// b1 Spread
	// a3 Oldest
	// b2 LastCandidate
}

func ExamplePolicy_ForRepair() {
	pool := fleet()
	pool.Owned[4].RepairRequested = true
	fmt.Println(selection.Workers(selection.Oldest).ForRepair().Explain(pool))
	// Output: b2 goes before a1: it was asked to be repaired.
}

func ExamplePolicy_Before() {
	policy, err := selection.Workers(selection.Oldest).Before(selection.ReasonSpread,
		selection.First("SpotInstance", filters.LabelIs("capacity", "spot")))
	if err != nil {
		log.Fatal(err)
	}
	pool := fleet()
	pool.Owned[4].Labels = map[string]string{"capacity": "spot"}
	fmt.Println(policy.Explain(pool))
	// Output: b2 goes before a1: rule SpotInstance says so.
}

func ExamplePolicy_After() {
	policy, err := selection.ControlPlane().After(selection.ReasonOutdated,
		selection.Last("EtcdLeader", filters.HasLabel("leader")))
	if err != nil {
		log.Fatal(err)
	}
	pool := fleet()
	pool.Owned[0].Labels = map[string]string{"leader": ""}
	fmt.Println(policy.Victim(pool).Name)
	// Output: a2
}

func ExampleNew() {
	pods := map[string]int{"a1": 30, "a2": 12, "a3": 12, "b1": 4, "b2": 9}
	price := map[string]float64{"a3": 0.4}
	policy, err := selection.New(
		selection.First(selection.ReasonDeleting, filters.Deleting),
		selection.Spread(),
		selection.Lowest("FewestPods", func(m *machine.Snapshot) int { return pods[m.Name] }),
		selection.Highest("Priciest", func(m *machine.Snapshot) float64 { return price[m.Name] }),
		selection.Compare("Older", func(a, b *machine.Snapshot) int { return a.Created.Compare(b.Created) }),
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(names(policy.Victims(fleet(), 3)))
	// Output: [a3 b1 a2]
}
