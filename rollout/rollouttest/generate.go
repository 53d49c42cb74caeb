package rollouttest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// In each list the plainest value comes first, so that shrinking ends in it.

var (
	epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

	workerFaults = []simulate.FaultKind{
		simulate.HostDown, simulate.Blip, simulate.ComponentDown, simulate.Reboot, simulate.RepairRequest, simulate.DeleteRequest, simulate.DrainHangs,
		simulate.DomainDown, simulate.DomainFull, simulate.SpecChange, simulate.SpecNeverJoins, simulate.SpecJoinsBroken, simulate.SpecCrashes,
		simulate.Blind, simulate.Lag, simulate.Wipe, simulate.Scale, simulate.NoSpareHost, simulate.Freeze,
	}
	controlPlaneFaults = append(slices.DeleteFunc(slices.Clone(workerFaults), func(k simulate.FaultKind) bool { return k == simulate.DeleteRequest }),
		simulate.APIServerDown, simulate.EtcdDown, simulate.StrayVoter, simulate.StrayLearner)
)

const (
	maxFaults  = 4
	crashAfter = 12 * time.Minute
	minReady   = 15 * time.Minute // long enough to see that crash
)

func minutes(t *rapid.T, label string, choices ...time.Duration) time.Duration {
	return rapid.SampledFrom(choices).Draw(t, label) * time.Minute
}

// A pool is what both kinds of plan begin with.
type pool struct {
	owned    []*machine.Snapshot
	replicas int
	domains  []string
	minReady time.Duration
}

func drawPool[P any](t *rapid.T, s settings[P], sizes []int) (simulate.World, pool) {
	p := pool{replicas: rapid.SampledFrom(sizes).Draw(t, "replicas"), domains: rapid.SampledFrom([][]string{nil, {"a", "b", "c"}, {"a", "b"}}).Draw(t, "domains")}
	outdated := rapid.Bool().Draw(t, "outdated")
	for i := range p.replicas {
		m := &machine.Snapshot{
			Name: fmt.Sprint("m", i+1), NodeName: fmt.Sprint("m", i+1), Created: epoch.Add(time.Duration(i-100) * time.Hour), Joined: true, Outdated: outdated,
			APIServer: machine.Healthy, Etcd: machine.Healthy, Components: machine.Healthy, Node: machine.Healthy,
		}
		if len(p.domains) > 0 {
			m.FailureDomain = p.domains[i%len(p.domains)]
		}
		p.owned = append(p.owned, m)
	}

	world := simulate.World{Start: epoch}
	if s.healthCheck && rapid.Bool().Draw(t, "health check") {
		world.Check = &health.Check{StartupTimeout: 10 * time.Minute, MachineConditions: []health.Timeout{{Type: "Ready", Status: "False", After: 5 * time.Minute}}}
	}
	kinds := slices.DeleteFunc(slices.Clone(s.kinds), func(k simulate.FaultKind) bool {
		return len(p.domains) == 0 && (k == simulate.DomainDown || k == simulate.DomainFull)
	})
	if len(kinds) > 0 {
		world.Faults = rapid.SliceOfN(p.faults(kinds, sizes), 0, maxFaults).Draw(t, "faults")
	}
	if slices.ContainsFunc(world.Faults, func(f simulate.Fault) bool { return f.Kind == simulate.SpecCrashes }) {
		p.minReady = minReady
	}
	return world, p
}

func (p pool) faults(kinds []simulate.FaultKind, sizes []int) *rapid.Generator[simulate.Fault] {
	var names []string
	for _, m := range p.owned {
		names = append(names, m.Name)
	}
	names = append(names, "new-1", "new-2", "new-3")

	return rapid.Custom(func(t *rapid.T) simulate.Fault {
		// rapid favours the start of a list. Two draws spread the kinds more evenly.
		i := rapid.IntRange(0, len(kinds)-1).Draw(t, "kind") + rapid.IntRange(0, 1000).Draw(t, "shift")
		f := simulate.Fault{Kind: kinds[i%len(kinds)], At: minutes(t, "at", 0, 1, 5, 6, 7, 12, 20, 30, 60), For: minutes(t, "for", 1, 4, 10, 30, 120)}
		switch f.Kind {
		case simulate.HostDown, simulate.APIServerDown, simulate.EtcdDown, simulate.ComponentDown:
			if f.Machine = rapid.SampledFrom(names).Draw(t, "machine"); rapid.Bool().Draw(t, "for good") {
				f.For = 0
			}
		case simulate.Blip, simulate.Reboot:
			f.Machine = rapid.SampledFrom(names).Draw(t, "machine")
		case simulate.RepairRequest, simulate.DeleteRequest:
			f.Machine, f.For = rapid.SampledFrom(names).Draw(t, "machine"), 0
		case simulate.DomainDown, simulate.DomainFull:
			f.Domain = rapid.SampledFrom(p.domains).Draw(t, "domain")
		case simulate.SpecChange:
			f.For = 0
		case simulate.SpecCrashes:
			f.After = crashAfter
		case simulate.Scale:
			f.Replicas, f.For = rapid.SampledFrom(sizes).Draw(t, "replicas"), 0
		case simulate.Wipe:
			// Past the join timeout, a single wiped machine cannot be told from a first one that failed.
			f.For = min(f.For, 10*time.Minute)
		default:
		}
		return f
	})
}

func drawControlPlane(t *rapid.T, s settings[rollout.ControlPlane]) (simulate.World, rollout.ControlPlane) {
	world, p := drawPool(t, s, []int{3, 1, 5})
	plan := rollout.ControlPlane{Owned: p.owned, Replicas: p.replicas, Domains: p.domains, MinReady: p.minReady, DeleteFirst: rapid.Bool().Draw(t, "delete first")}
	switch rapid.IntRange(0, 2).Draw(t, "etcd") {
	case 1:
		for _, m := range p.owned {
			plan.Members = append(plan.Members, health.Member{NodeName: m.NodeName})
		}
	case 2:
		plan.Topology = machine.ExternalEtcd
	}
	return world, plan
}

func drawWorkers(t *rapid.T, s settings[rollout.Workers]) (simulate.World, rollout.Workers) {
	world, p := drawPool(t, s, []int{1, 2, 3, 4, 6})
	plan := rollout.Workers{
		Owned: p.owned, Replicas: p.replicas, Domains: p.domains, MinReady: p.minReady,
		MaxSurge: health.Count(rapid.IntRange(0, 2).Draw(t, "surge")), MaxUnavailable: health.Count(rapid.IntRange(0, 2).Draw(t, "unavailable")),
	}
	if world.Check != nil && rapid.Bool().Draw(t, "budget") {
		plan.Budgets = []health.Budget{{Name: "repairs", Max: health.Count(1), CountNotJoined: rapid.Bool().Draw(t, "until joined")}}
	}
	return world, plan
}

func describeControlPlane(c rollout.ControlPlane) string {
	return describe(fmt.Sprint("Replicas ", c.Replicas), map[string]bool{
		"DeleteFirst": c.DeleteFirst, "external etcd": c.Topology == machine.ExternalEtcd, "a member list": len(c.Members) > 0,
		fmt.Sprint("MinReady ", c.MinReady): c.MinReady > 0,
	})
}

func describeWorkers(w rollout.Workers) string {
	return describe(fmt.Sprintf("Replicas %d, MaxSurge %v, MaxUnavailable %v", w.Replicas, w.MaxSurge, w.MaxUnavailable), map[string]bool{
		"a budget": len(w.Budgets) > 0, fmt.Sprint("MinReady ", w.MinReady): w.MinReady > 0,
	})
}

func describe(always string, extras map[string]bool) string {
	var facts []string
	for fact, holds := range extras {
		if holds {
			facts = append(facts, fact)
		}
	}
	slices.Sort(facts)
	return "The plan: " + strings.Join(append([]string{always}, facts...), ", ") + "."
}
