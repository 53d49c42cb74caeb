package rollouttest

import (
	"fmt"
	"slices"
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
		simulate.DomainDown, simulate.DomainFull, simulate.DomainReclaims, simulate.NeverReady, simulate.SpecChange, simulate.SpecNeverJoins, simulate.SpecJoinsBroken, simulate.SpecCrashes,
		simulate.Blind, simulate.Lag, simulate.Wipe, simulate.Scale, simulate.NoSpareHost, simulate.Freeze, simulate.UpdateHangs, simulate.UpdateFallsBack,
	}
	controlPlaneFaults = append(slices.DeleteFunc(slices.Clone(workerFaults), func(k simulate.FaultKind) bool { return k == simulate.DeleteRequest }),
		simulate.APIServerDown, simulate.EtcdDown, simulate.StrayVoter, simulate.StrayLearner)
)

const (
	maxFaults      = 4
	bootTime       = 5 * time.Minute
	startupTimeout = 10 * time.Minute
	crashAfter     = 12 * time.Minute
	minReady       = 15 * time.Minute // long enough to see that crash
)

func minutes(t *rapid.T, label string, choices ...time.Duration) time.Duration {
	return rapid.SampledFrom(choices).Draw(t, label) * time.Minute
}

// evenly draws one of the choices. rapid favours the start of a list, and two draws even that out.
func evenly[T any](t *rapid.T, label string, choices []T) T {
	return choices[(rapid.IntRange(0, len(choices)-1).Draw(t, label)+rapid.IntRange(0, 1000).Draw(t, "shift"))%len(choices)]
}

// A pool is what both kinds of plan begin with.
type pool struct {
	owned    []*machine.Snapshot
	replicas int
	sizes    []int // that it may be scaled to
	domains  []string
	minReady time.Duration
}

func drawPool[P any](t *rapid.T, s settings[P], sizes []int, ownDomains []string) (simulate.World, pool) {
	p := pool{sizes: sizes, replicas: rapid.SampledFrom(sizes).Draw(t, "replicas"), domains: rapid.SampledFrom([][]string{nil, {"a", "b", "c"}, {"a", "b"}}).Draw(t, "domains")}
	if len(ownDomains) > 0 {
		p.domains = slices.DeleteFunc(slices.Clone(ownDomains), func(domain string) bool { return domain == "" })
	}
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

	world := simulate.World{Start: epoch, BootTime: bootTime, Strict: s.strict}
	if s.healthCheck && rapid.Bool().Draw(t, "health check") {
		world.Check = &health.Check{StartupTimeout: startupTimeout, MachineConditions: []health.Timeout{{Type: "Ready", Status: "False", After: 5 * time.Minute}}}
	}
	kinds := slices.DeleteFunc(slices.Clone(s.kinds), func(k simulate.FaultKind) bool {
		return k == simulate.UpdateHangs || k == simulate.UpdateFallsBack || len(p.domains) == 0 && (k == simulate.DomainDown || k == simulate.DomainFull || k == simulate.DomainReclaims)
	})
	if len(kinds) > 0 {
		world.Faults = rapid.SliceOfN(p.faults(kinds), 0, maxFaults).Draw(t, "faults")
	}
	if s.strict {
		world.Faults = append(world.Faults[:len(world.Faults)/2], p.drawPair(t, kinds)...) // with more, little would be left to go wrong
	}
	if slices.ContainsFunc(world.Faults, func(f simulate.Fault) bool { return f.Kind == simulate.SpecCrashes }) {
		p.minReady = minReady
	}
	return world, p
}

func (p pool) names() (names []string) {
	for _, m := range p.owned {
		names = append(names, m.Name)
	}
	return names
}

func (p pool) faults(kinds []simulate.FaultKind) *rapid.Generator[simulate.Fault] {
	names := append(p.names(), "new-1", "new-2", "new-3")
	return rapid.Custom(func(t *rapid.T) simulate.Fault { return p.drawFault(t, evenly(t, "kind", kinds), names) })
}

func (p pool) drawFault(t *rapid.T, kind simulate.FaultKind, names []string) simulate.Fault {
	f := simulate.Fault{Kind: kind, At: minutes(t, "at", 0, 1, 5, 6, 7, 12, 20, 30, 60), For: minutes(t, "for", 1, 4, 10, 30, 120)}
	switch f.Kind {
	case simulate.HostDown, simulate.APIServerDown, simulate.EtcdDown, simulate.ComponentDown:
		if f.Machine = rapid.SampledFrom(names).Draw(t, "machine"); rapid.Bool().Draw(t, "for good") {
			f.For = 0
		}
	case simulate.Blip:
		f.Machine = rapid.SampledFrom(append(slices.Clip(names), "")).Draw(t, "machine") // with no name, it is an outage
	case simulate.Reboot:
		f.Machine = rapid.SampledFrom(names).Draw(t, "machine")
	case simulate.RepairRequest, simulate.DeleteRequest:
		f.Machine, f.For = rapid.SampledFrom(names).Draw(t, "machine"), 0
	case simulate.DomainDown, simulate.DomainFull, simulate.DomainReclaims:
		f.Domain = rapid.SampledFrom(p.domains).Draw(t, "domain")
	case simulate.SpecChange:
		f.For = 0
	case simulate.SpecCrashes:
		f.After = crashAfter
	case simulate.Scale:
		f.Replicas, f.For = rapid.SampledFrom(p.sizes).Draw(t, "replicas"), 0
	default:
	}
	return f
}

// drawUpdateFaults comes last, once the plan is known to update.
func drawUpdateFaults(t *rapid.T, kinds []simulate.FaultKind, owned []*machine.Snapshot) (faults []simulate.Fault) {
	draw := func(kind simulate.FaultKind, durations ...time.Duration) {
		if len(owned) > 0 && slices.Contains(kinds, kind) && sometimes(t, string(kind)) {
			faults = append(faults, simulate.Fault{Kind: kind, Machine: rapid.SampledFrom(owned).Draw(t, "machine").Name, For: minutes(t, "for", durations...)})
		}
	}
	draw(simulate.UpdateHangs, 10, 30, 180, 0)
	draw(simulate.UpdateFallsBack, 30, 240)
	return faults
}

func isLive(m health.Member) bool { return m.Live }

func (p pool) members(live bool) (members []health.Member) {
	for _, m := range p.owned {
		members = append(members, health.Member{NodeName: m.NodeName, Live: live})
	}
	return members
}

func drawControlPlane(t *rapid.T, s settings[rollout.ControlPlane]) (simulate.World, rollout.ControlPlane) {
	world, p := drawPool(t, s, []int{3, 1, 5}, s.like.Domains)
	plan := rollout.ControlPlane{Owned: p.owned, Replicas: p.replicas, Domains: p.domains, MinReady: p.minReady, DeleteFirst: rapid.Bool().Draw(t, "delete first")}
	switch rapid.IntRange(0, 2).Draw(t, "etcd") {
	case 1:
		plan.Members = p.members(s.strict && rapid.Bool().Draw(t, "live"))
	case 2:
		plan.Topology = machine.ExternalEtcd
	}
	if s.strict {
		fieldsOfControlPlane(&plan).drawOptions(t)
	}
	if s.hasLike {
		plan = s.like
		plan.Owned, plan.Replicas, plan.Domains, plan.Setbacks, plan.Unowned = p.owned, p.replicas, p.domains, nil, nil
		plan.Members, plan.History, plan.LastAttempt, plan.NeverInitialized = nil, nil, health.Attempt{}, false
		if s.like.RequireMembers || len(s.like.Members) > 0 {
			plan.Members = p.members(slices.ContainsFunc(s.like.Members, isLive))
		}
	}
	return world, plan
}

func drawWorkers(t *rapid.T, s settings[rollout.Workers]) (simulate.World, rollout.Workers) {
	world, p := drawPool(t, s, []int{1, 2, 3, 4, 6}, s.like.Domains)
	plan := rollout.Workers{
		Owned: p.owned, Replicas: p.replicas, Domains: p.domains, MinReady: p.minReady,
		MaxSurge: health.Count(rapid.IntRange(0, 2).Draw(t, "surge")), MaxUnavailable: health.Count(rapid.IntRange(0, 2).Draw(t, "unavailable")),
	}
	if world.Check != nil && rapid.Bool().Draw(t, "budget") {
		plan.Budgets = []health.Budget{{Name: "repairs", Max: health.Count(1), Kinds: everyKind[:1], CountNotJoined: rapid.Bool().Draw(t, "until joined")}}
	}
	if s.strict {
		drawWorkerOptions(t, &plan)
	}
	if s.hasLike {
		plan = s.like
		plan.Owned, plan.Replicas, plan.Domains, plan.Setbacks = p.owned, p.replicas, p.domains, nil
	}
	return world, plan
}
