package failuredomain_test

import (
	"fmt"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/machine"
)

var lopsided = failuredomain.Layout{
	Owned: []*machine.Snapshot{
		{Name: "m1", FailureDomain: "a"},
		{Name: "m2", FailureDomain: "a"},
		{Name: "m3", FailureDomain: "b"},
	},
	Domains: []string{"a", "b", "c"},
	Seed:    "my-cluster",
}

func ExampleLayout_Place() {
	layout := failuredomain.Layout{
		Owned: []*machine.Snapshot{
			{Name: "m1", FailureDomain: "a"},
			{Name: "m2", FailureDomain: "b"},
			{Name: "m3", FailureDomain: "c", Outdated: true},
		},
		Domains: []string{"a", "b", "c"},
		Seed:    "my-cluster",
	}
	fmt.Println(layout.Place())
	// Output: The next machine goes to c: it has the fewest up-to-date machines.
}

func ExampleLayout_PlaceN() {
	fmt.Println(lopsided.PlaceN(3))
	// Output: [c b c] <nil>
}

func ExampleLayout_Counts() {
	fmt.Println(lopsided.Counts())
	// Output: map[a:2 b:1 c:0]
}

func ExampleLayout_Skew() {
	fmt.Println(lopsided.Skew())
	// Output: 2
}

func ExampleLayout_Excess() {
	fmt.Println(lopsided.Excess(3))
	// Output: map[a:1] <nil>
}

func ExampleLayout_Fullest() {
	// Domain a is fuller, but holds no candidate.
	fmt.Println(lopsided.Fullest(lopsided.Owned[2:]))
	// Output: b true
}
