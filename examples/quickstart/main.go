// Quickstart picks a victim among machines of your own type, with no Kubernetes.
package main

import (
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A server stands for whatever your controller calls a machine.
type server struct {
	host, rack, image string
	booted            time.Time
	apiServerUp       bool
}

func (s server) snapshot(wantedImage string) *machine.Snapshot {
	m := &machine.Snapshot{
		Name:          s.host,
		FailureDomain: s.rack,
		Created:       s.booted,
		Joined:        true,
		Outdated:      s.image != wantedImage,
		APIServer:     machine.Unhealthy,
	}
	if s.apiServerUp {
		m.APIServer = machine.Healthy
	}
	return m
}

func main() {
	march := func(day int) time.Time { return time.Date(2026, time.March, day, 0, 0, 0, 0, time.UTC) }
	servers := []server{
		{host: "cp-1", rack: "a", image: "v1", booted: march(1), apiServerUp: true},
		{host: "cp-2", rack: "b", image: "v1", booted: march(2), apiServerUp: true},
		{host: "cp-3", rack: "c", image: "v1", booted: march(3), apiServerUp: false},
		{host: "cp-4", rack: "b", image: "v2", booted: march(9), apiServerUp: true},
	}

	var owned []*machine.Snapshot
	for _, s := range servers {
		owned = append(owned, s.snapshot("v2"))
	}
	pool := selection.Pool{Owned: owned, Candidates: selection.Eligible(owned), Domains: []string{"a", "b", "c"}}

	why := selection.ControlPlane().Explain(pool)
	fmt.Printf("victim: %s (%s)\n", why.Victim.Name, why.Reason)
	for _, rank := range why.Ranking {
		fmt.Println(rank)
	}
}
