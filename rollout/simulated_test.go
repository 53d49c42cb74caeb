package rollout_test

import (
	"cmp"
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

// These tests add, to the suites that users run, every setting that those leave alone.

// panics lets require stop a run, which the suite then reports with its timeline.
type panics struct{}

func (panics) Errorf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (panics) FailNow()                          {}

// checked returns the next step, after checking what holds of every step.
func checked(plan planner, owned []*machine.Snapshot, at time.Time) rollout.Step {
	checkExplanation(panics{}, plan, owned, at)
	step, _ := plan.Next(at)
	if step.Action != rollout.Create && step.Action != rollout.Delete {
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

func drawCapacity(t *rapid.T, domains []string) room {
	return rapid.MapOf(rapid.SampledFrom(append([]string{""}, domains...)), rapid.IntRange(0, 3)).Draw(t, "capacity")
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

func TestControlPlaneUnderChange(t *testing.T) {
	rollouttest.CheckControlPlane(t, func(plan controlPlane, at time.Time) (rollout.Step, error) {
		step := checked(plan, plan.Owned, at)
		checkBudgets(panics{}, plan.Budgets, plan.Owned, at, step)
		return step, nil
	}, rollouttest.Vary(func(t *rapid.T, plan *controlPlane) {
		plan.RequireMembers = len(plan.Members) > 0 && rapid.Bool().Draw(t, "require members")
		plan.Capacity, plan.Avoid = drawCapacity(t, plan.Domains), plan.Domains[:rapid.IntRange(0, len(plan.Domains)).Draw(t, "avoided")]
		plan.Budgets = rapid.SliceOfN(rapid.Custom(drawBudget), 0, 1).Draw(t, "budgets")
		plan.MinReady += time.Duration(rapid.IntRange(0, 1).Draw(t, "warm-up")) * 3 * time.Minute
		plan.RetryLimits = health.RetryLimits{MaxRetries: rapid.Ptr(rapid.IntRange(0, 2), true).Draw(t, "retries")}
		plan.Owned[0].RepairExempt, plan.Owned[0].DeleteRequested = rapid.Bool().Draw(t, "exempt"), rapid.Bool().Draw(t, "named")
	}))
}

func TestWorkersUnderChange(t *testing.T) {
	rollouttest.CheckWorkers(t, func(plan workers, at time.Time) (rollout.Step, error) {
		step := checked(plan, plan.Owned, at)
		checkBudgets(panics{}, plan.Budgets, plan.Owned, at, step)
		if plan.OneDomainAtATime && step.Reason == rollout.ReasonOutdated && !slices.ContainsFunc(step.Machines, filters.DeleteRequested) {
			elsewhere := filters.Not(filters.InDomain(step.Machines[0].FailureDomain))
			disturbed := filters.Or(filters.Deleting, filters.Not(filters.Or(filters.Available, filters.Outdated)))
			require.Zero(panics{}, filters.Count(step.Machines, elsewhere)+filters.Count(plan.Owned, filters.And(elsewhere, disturbed)), "two domains are disturbed")
		}
		return step, nil
	}, rollouttest.Vary(func(t *rapid.T, plan *workers) {
		plan.OneDomainAtATime, plan.CreateWhileDeleting = rapid.Bool().Draw(t, "one domain"), rapid.Bool().Draw(t, "create while deleting")
		plan.Capacity, plan.Avoid = drawCapacity(t, plan.Domains), plan.Domains[:rapid.IntRange(0, len(plan.Domains)).Draw(t, "avoided")]
		plan.Budgets = append(plan.Budgets, rapid.SliceOfN(rapid.Custom(drawBudget), 0, 1).Draw(t, "budgets")...)
		plan.MinReady += time.Duration(rapid.IntRange(0, 1).Draw(t, "warm-up")) * 3 * time.Minute
		if rapid.Bool().Draw(t, "breaker") {
			plan.Breakers = []health.Breaker{{Name: "breaker", MaxUnhealthy: health.Count(1)}}
		}
		if rapid.IntRange(0, 5).Draw(t, "protection") == 5 {
			plan.Protected = func(m *machine.Snapshot) bool { return m.Name == "m1" }
		}
	}))
}

func TestPoolsStartFromNothing(t *testing.T) {
	noNames := rollouttest.Without(simulate.HostDown, simulate.APIServerDown, simulate.EtcdDown, simulate.ComponentDown, simulate.Blip,
		simulate.Reboot, simulate.RepairRequest, simulate.DeleteRequest)
	// Until a first machine is seen to join, a member of etcd or a lag can only mislead.
	unknowable := rollouttest.Without(simulate.StrayVoter, simulate.StrayLearner, simulate.Lag)
	rollouttest.CheckControlPlane(t, controlPlane.Next, noNames, unknowable, rollouttest.Vary(func(_ *rapid.T, plan *controlPlane) {
		plan.Owned, plan.Members, plan.RequireMembers, plan.NeverInitialized = nil, nil, len(plan.Members) > 0, true
	}))
	rollouttest.CheckWorkers(t, workers.Next, noNames, rollouttest.Vary(func(_ *rapid.T, plan *workers) { plan.Owned = nil }))
}
