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

var everyKind = []health.Kind{health.KindRepair, health.KindRollout, health.KindScaleDown}

func drawBudget(t *rapid.T) health.Budget {
	b := health.Budget{
		Name: "drawn", Max: health.Count(rapid.IntRange(1, 2).Draw(t, "slots")), Kinds: rapid.SliceOfN(rapid.SampledFrom(everyKind), 1, 3).Draw(t, "kinds"),
		CountNotJoined: rapid.Bool().Draw(t, "count joining"), CountUnavailable: rapid.Bool().Draw(t, "count unavailable"),
	}
	if rapid.Bool().Draw(t, "per domain") {
		b.Per = func(m *machine.Snapshot) string { return m.FailureDomain }
	}
	if rapid.Bool().Draw(t, "closed for half of each hour") {
		b.Max, b.Window = health.Count(0), health.Window{Duration: 30 * time.Minute, Next: func(t time.Time) time.Time { return t.Truncate(time.Hour).Add(time.Hour) }}
	}
	return b
}

var kindOf = map[rollout.Reason]health.Kind{
	rollout.ReasonRepair: health.KindRepair, rollout.ReasonOutdated: health.KindRollout, rollout.ReasonScaleDown: health.KindScaleDown,
}

// checkBudgets fails if the victims, with the machines that use a slot already, are more than a budget allows.
func checkBudgets(t require.TestingT, budgets []health.Budget, all []*machine.Snapshot, at time.Time, steps ...rollout.Step) {
	for _, b := range budgets {
		if b.Window.Next != nil && b.Window.Next(at.Add(-b.Window.Duration)).After(at) {
			continue
		}
		var victims []*machine.Snapshot
		for _, step := range steps {
			// A scale-down may take a named machine of the rollout along.
			if kind := kindOf[step.Reason]; slices.Contains(b.Kinds, kind) || len(b.Kinds) == 0 && kind == health.KindRepair {
				victims = append(victims, filters.Select(step.Machines, func(m *machine.Snapshot) bool {
					return kind != health.KindScaleDown || !m.DeleteRequested || !m.Outdated
				})...)
			}
		}
		slots, _ := b.Max.Of(0, health.RoundDown)
		for _, v := range victims {
			using := filters.Count(all, func(m *machine.Snapshot) bool {
				return (b.Per == nil || b.Per(m) == b.Per(v)) && (m.Deleting || m.Repairing || slices.Contains(victims, m))
			})
			require.LessOrEqual(t, using, slots, "budget %s is overdrawn by %s", b.Name, v.Name)
		}
	}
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
		if plan.OneDomainAtATime && step.Reason == rollout.ReasonOutdated && !slices.ContainsFunc(taken, filters.DeleteRequested) {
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
