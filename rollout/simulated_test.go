package rollout_test

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/rollouttest"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// These tests add, to the strict suites, every setting that those leave alone.

// briefly cuts the suites of a test to a fifth, unless the long tests or a number of checks were asked for.
func briefly(t *testing.T) {
	if checks := flag.Lookup("rapid.checks"); !exhaustive && checks.Value.String() == checks.DefValue {
		require.NoError(t, checks.Value.Set("20"))
		t.Cleanup(func() { require.NoError(t, checks.Value.Set(checks.DefValue)) })
	}
}

// panics lets require stop a run, which the suite then reports with its timeline.
type panics struct{}

func (panics) Errorf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (panics) FailNow()                          {}

// checked returns the next step, after checking what holds of every step.
func checked(plan planner, owned []*machine.Snapshot, at time.Time) rollout.Step {
	checkExplanation(panics{}, plan, owned, at)
	step, _ := plan.Next(at)
	if !acts(step) {
		sooner, _ := plan.Next(cmp.Or(step.RecheckAt, at.Add(time.Hour)).Add(-time.Nanosecond))
		require.Equal(panics{}, step.Action, sooner.Action, "the step changed before the time it gave: %v, then %v", step, sooner)
	}
	return step
}

func drawAvoided(t *rapid.T, domains []string) []string {
	return domains[:rapid.IntRange(0, len(domains)).Draw(t, "avoided")]
}

func TestControlPlaneUnderChange(t *testing.T) {
	briefly(t)
	rollouttest.CheckControlPlane(t, func(plan controlPlane, at time.Time) (rollout.Step, error) {
		return checked(plan, plan.Owned, at), nil
	}, rollouttest.Strict(), rollouttest.Vary(func(t *rapid.T, plan *controlPlane) {
		plan.RequireMembers = len(plan.Members) > 0 && rapid.Bool().Draw(t, "require members")
		plan.RetryLimits = health.RetryLimits{MaxRetries: rapid.Ptr(rapid.IntRange(0, 2), true).Draw(t, "retries")}
		plan.Avoid, plan.Owned[0].RepairExempt = drawAvoided(t, plan.Domains), rapid.Bool().Draw(t, "exempt")
	}))
}

func TestWorkersUnderChange(t *testing.T) {
	briefly(t)
	rollouttest.CheckWorkers(t, func(plan workers, at time.Time) (rollout.Step, error) {
		step := checked(plan, plan.Owned, at)
		taken := disrupted(step)
		isCorrected := func(m *machine.Snapshot) bool {
			return step.Action == rollout.Update && !m.UpdatedAt.IsZero() && !m.Available()
		}
		if plan.OneDomainAtATime && step.Reason == rollout.ReasonOutdated && !slices.ContainsFunc(taken, filters.Or(filters.DeleteRequested, isCorrected)) {
			elsewhere := filters.Not(filters.InDomain(taken[0].FailureDomain))
			disturbed := filters.Or(filters.Deleting, filters.Updating, filters.Not(filters.Or(filters.Available, filters.Outdated)))
			require.Zero(panics{}, filters.Count(taken, elsewhere)+filters.Count(plan.Owned, filters.And(elsewhere, disturbed)), "two domains are disturbed")
		}
		return step, nil
	}, rollouttest.Strict(), rollouttest.Vary(func(t *rapid.T, plan *workers) {
		plan.Avoid = drawAvoided(t, plan.Domains)
		if rapid.Bool().Draw(t, "breaker") {
			plan.Breakers = []health.Breaker{{Name: "breaker", MaxUnhealthy: health.Count(1)}}
		}
	}))
}

func TestPoolsStartFromNothing(t *testing.T) {
	briefly(t)
	noNames := rollouttest.Without(simulate.HostDown, simulate.APIServerDown, simulate.EtcdDown, simulate.ComponentDown, simulate.Blip,
		simulate.Reboot, simulate.RepairRequest, simulate.DeleteRequest)
	// Until a first machine is seen to join, a member of etcd or a lag can only mislead.
	unknowable := rollouttest.Without(simulate.StrayVoter, simulate.StrayLearner, simulate.Lag)
	rollouttest.CheckControlPlane(t, controlPlane.Next, noNames, unknowable, rollouttest.Vary(func(_ *rapid.T, plan *controlPlane) {
		plan.Owned, plan.Members, plan.RequireMembers, plan.NeverInitialized = nil, nil, len(plan.Members) > 0, true
	}))
	rollouttest.CheckWorkers(t, workers.Next, noNames, rollouttest.Vary(func(_ *rapid.T, plan *workers) { plan.Owned = nil }))
}

// TestPlansWithNothingSet runs the shortest programs: a size, and perhaps a check.
func TestPlansWithNothingSet(t *testing.T) {
	briefly(t)
	for _, check := range []*health.Check{nil, fiveMinutes} {
		rollouttest.CheckControlPlane(t, controlPlane.Next, rollouttest.Strict(), rollouttest.Like(controlPlane{Check: check}))
		rollouttest.CheckWorkers(t, workers.Next, rollouttest.Strict(), rollouttest.Like(workers{Check: check}))
		rollouttest.CheckControlPlane(t, controlPlane.Next, rollouttest.Strict(), rollouttest.Like(controlPlane{Check: check, Fixed: true}))
		rollouttest.CheckWorkers(t, workers.Next, rollouttest.Strict(), rollouttest.Like(workers{Check: check, Fixed: true}))
	}
}

func drawFleet(t *rapid.T) (fleet rollout.Fleet, names []string) {
	for i := range rapid.IntRange(2, 3).Draw(t, "pools") {
		size, text := rapid.IntRange(1, 3).Draw(t, "size"), ""
		for j := range size {
			names = append(names, fmt.Sprint("p", i, "-", j))
			text += fmt.Sprintf("%s in=%s since=99h %s; ", names[len(names)-1], abc[j], sometimes(t, "outdated", "outdated"))
		}
		w := rolling(size, rapid.IntRange(0, 1).Draw(t, "surge"), rapid.IntRange(0, 2).Draw(t, "unavailable"))
		w.Owned, w.Domains, w.Check, w.InPlace = sketch.Machines(text), abc, fiveMinutes, sometimes[filters.Func](t, "in place", filters.Outdated)
		w.Fixed, w.SpecChanged = w.InPlace != nil && rapid.Bool().Draw(t, "fixed"), sometimes(t, "spec changed", now)
		w.Budgets = sometimes(t, "own budget", drawFleetBudgets(t))
		if fleet.Pools = append(fleet.Pools, w); size == 3 && rapid.Bool().Draw(t, "control plane") {
			fleet.Pools[i] = controlPlane{Owned: w.Owned, Replicas: 3, Domains: abc, Check: w.Check, InPlace: w.InPlace, Fixed: w.Fixed, SpecChanged: w.SpecChanged, Budgets: w.Budgets}
		}
	}
	fleet.Budgets = drawFleetBudgets(t)
	fleet.Breakers = sometimes(t, "breaker", []health.Breaker{{Name: "breaker", MaxUnhealthy: health.Count(2)}})
	return fleet, names
}

func drawFleetFault(t *rapid.T, names []string) simulate.Fault {
	name, zone := rapid.SampledFrom(names).Draw(t, "machine"), rapid.SampledFrom(abc).Draw(t, "domain")
	f := rapid.SampledFrom([]simulate.Fault{
		{Kind: simulate.HostDown, Machine: name}, {Kind: simulate.RepairRequest, Machine: name}, {Kind: simulate.SpecChange},
		{Kind: simulate.NeverReady, For: 4 * time.Hour}, {Kind: simulate.SpecNeverJoins, For: 4 * time.Hour}, {Kind: simulate.Blip, For: time.Hour},
		{Kind: simulate.DomainDown, Domain: zone, For: time.Hour}, {Kind: simulate.DomainReclaims, Domain: zone, For: time.Hour},
		{Kind: simulate.DrainHangs, Machine: name}, {Kind: simulate.UpdateFallsBack, For: 3 * time.Hour}, {Kind: simulate.Blind, For: 10 * time.Minute},
	}).Draw(t, "fault")
	f.At = rapid.SampledFrom([]time.Duration{0, 6, 30}).Draw(t, "at") * time.Minute
	return f
}

func TestFleetsUnderChange(t *testing.T) {
	briefly(t)
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			fleet, names := drawFleet(t)
			world := simulate.World{Start: now, Strict: true}
			for range rapid.IntRange(0, 3).Draw(t, "faults") {
				world.Faults = append(world.Faults, drawFleetFault(t, names))
			}
			if traces, err := world.Fleet(fleet, rollout.Fleet.Next); err != nil {
				t.Fatalf("%v\n\n%+v\n%+v\n\n%v", err, fleet.Budgets, fleet.Pools, traces)
			}
		}
	})
}
