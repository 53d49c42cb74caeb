// Quickstart runs a pool of workers of your own type, with no Kubernetes.
// It picks a victim, asks for a safe step, and marks a broken server for repair.
package main

import (
	"fmt"
	"log"
	"slices"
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
	ready             string    // its node's Ready condition; blank until it has a node
	since             time.Time // when ready last changed
	deleting, marked  bool
}

// A pool is what your controller sees at one reconcile.
type pool struct {
	servers  []server
	image    string // that every server should run
	replicas int
	racks    []string
	offline  bool             // the nodes could not be listed
	setbacks rollout.Setbacks // stored from the last step
}

func (p pool) snapshots() (owned []*machine.Snapshot) {
	for _, s := range p.servers {
		owned = append(owned, &machine.Snapshot{
			Name: s.host, FailureDomain: s.rack, Created: s.booted,
			Joined: s.ready != "", Outdated: s.image != p.image,
			Deleting: s.deleting, AwaitingRepair: s.marked, Unobservable: p.offline,
			Node: machine.ParseStatus(s.ready), Since: s.since,
			NodeConditions: []machine.Condition{{Type: "Ready", Status: s.ready, Since: s.since}},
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

var budgets = []health.Budget{{Name: "repairs", Max: health.Count(1)}}

func (p pool) next(now time.Time) (rollout.Step, error) {
	return rollout.Workers{
		Owned: p.snapshots(), Replicas: p.replicas, Domains: p.racks, Seed: "my-cluster",
		MaxSurge: health.Count(1), Budgets: budgets, Setbacks: p.setbacks,
	}.Next(now)
}

var check = health.Check{
	StartupTimeout: 10 * time.Minute,
	NodeConditions: []health.Timeout{
		{Type: "Ready", Status: "False", After: 5 * time.Minute},
		{Type: "Ready", Status: "Unknown", After: 5 * time.Minute},
	},
}

// mark marks servers for repair, and returns when to look again.
func (p pool) mark(now time.Time) (time.Time, error) {
	report, err := check.Judge(p.snapshots(), now)
	if err != nil {
		return time.Time{}, err
	}
	admission, err := health.Repairs{Budgets: budgets, Now: now}.Admit(report.Verdicts)
	if err != nil {
		return time.Time{}, err
	}
	for _, v := range report.Verdicts {
		if s := p.find(v.Machine.Name); slices.Contains(admission.Started, v.Machine) {
			s.marked = true
		} else if v.State == health.Healthy || v.State == health.Suspect {
			s.marked = false // it has recovered
		}
	}
	return report.RecheckAt, nil
}

func (p pool) find(host string) *server {
	return &p.servers[slices.IndexFunc(p.servers, func(s server) bool { return s.host == host })]
}

func main() {
	now := time.Date(2026, time.March, 9, 12, 0, 0, 0, time.UTC)
	daysAgo := func(n int) time.Time { return now.AddDate(0, 0, -n) }
	p := pool{image: "v2", replicas: 3, racks: []string{"a", "b", "c"}, servers: []server{
		{host: "w1", rack: "a", image: "v1", booted: daysAgo(9), ready: "True"},
		{host: "w2", rack: "b", image: "v1", booted: daysAgo(8), ready: "False", since: daysAgo(1)},
		{host: "w3", rack: "c", image: "v1", booted: daysAgo(7), ready: "True"},
	}}

	why := p.victim()
	fmt.Printf("victim: %s (%s)\n", why.Victim.Name, why.Reason)
	fmt.Println(why)

	fmt.Println(must(p.next(now)))
	must(p.mark(now))
	fmt.Println(must(p.next(now)))
}

func must[T any](result T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return result
}
