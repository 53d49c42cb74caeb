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
