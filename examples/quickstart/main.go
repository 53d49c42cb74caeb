// Quickstart runs a pool of workers of your own type, with no Kubernetes.
// It picks a victim, and asks for safe steps until a broken server is repaired.
package main

import (
	"fmt"
	"log"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A server stands for whatever your controller calls a machine.
type server struct {
	host, rack, image string
	booted            time.Time
	ready             string    // its node's Ready condition; blank until it first has a node
	since             time.Time // when ready last changed
	deleted           time.Time // when its deletion began, if it has
}

// A pool is what your controller sees at one reconcile.
type pool struct {
	servers  []server
	image    string // that every server should run
	replicas int
	racks    []string
	watching time.Time        // when the controller started, or its last outage ended
	offline  bool             // the nodes cannot be listed now
	setbacks rollout.Setbacks // stored from the last step
}

func (p pool) snapshots() (owned []*machine.Snapshot) {
	for _, s := range p.servers {
		owned = append(owned, &machine.Snapshot{
			Name: s.host, FailureDomain: s.rack, Created: s.booted,
			Joined: s.ready != "", Outdated: s.image != p.image, DeletingSince: s.deleted,
			Node: machine.ParseStatus(s.ready), Since: s.since, Unobservable: p.offline,
		})
	}
	return owned
}

func (p pool) victim() selection.Explanation {
	owned := p.snapshots()
	return selection.Workers(selection.Oldest).Explain(selection.Pool{
		Owned: owned, Candidates: selection.Eligible(owned), Domains: p.racks,
	})
}

func (p pool) plan() rollout.Workers {
	return rollout.Workers{
		Owned: p.snapshots(), Replicas: p.replicas, Domains: p.racks, Seed: "my-cluster", Setbacks: p.setbacks,
		Check:    &health.Check{FailingFor: 5 * time.Minute, ObservedSince: p.watching},
		MaxSurge: health.Count(1), JoinTimeout: 20 * time.Minute,
	}
}

func main() {
	now := time.Date(2026, time.March, 9, 12, 0, 0, 0, time.UTC)
	daysAgo := func(n int) time.Time { return now.AddDate(0, 0, -n) }
	p := pool{image: "v2", replicas: 3, racks: []string{"a", "b", "c"}, watching: daysAgo(1), servers: []server{
		{host: "w1", rack: "a", image: "v1", booted: daysAgo(9), ready: "True"},
		{host: "w2", rack: "b", image: "v1", booted: daysAgo(8), ready: "False", since: now},
		{host: "w3", rack: "c", image: "v1", booted: daysAgo(7), ready: "True"},
	}}

	why := p.victim()
	fmt.Printf("victim: %s (%s)\n", why.Victim.Name, why.Reason)
	fmt.Println(why)

	for _, at := range []time.Time{now, now.Add(5 * time.Minute)} {
		step, err := p.plan().Next(at)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(step)
	}
}
