package rollouttest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/rollouttest"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

func TestWithoutLeavesOutOnlyWhatItNames(t *testing.T) {
	rollouttest.CheckWorkers(t, deletesWhatItCannotSee, rollouttest.Without(simulate.Blind), rollouttest.Option{})
	assert.Contains(t, report(t, workers(deletesWhatItCannotSee, rollouttest.Without(simulate.Wipe, simulate.EtcdDown))), "law Doubt is broken")
	assert.Contains(t, report(t, workers(neverActs, rollouttest.Without(simulate.Blind), rollouttest.WithoutHealthCheck())), "law Progress is broken")
}

func TestWithoutHealthCheckMarksNothing(t *testing.T) {
	makesNoRepairs := ignoring(func(w *rollout.Workers) {
		for _, m := range w.Owned {
			m.AwaitingRepair = false
		}
	})
	assert.Contains(t, report(t, workers(makesNoRepairs)), "is broken")
	rollouttest.CheckWorkers(t, makesNoRepairs, rollouttest.WithoutHealthCheck())
}

func TestVarySetsTheJudgesLimits(t *testing.T) {
	surgeOfOne := func(w *rollout.Workers) { w.MaxSurge, w.MaxUnavailable = health.Count(1), health.Count(0) }
	assert.Contains(t, report(t, workers(ignoring(surgeOfOne))), "law Ceiling is broken")
	rollouttest.CheckWorkers(t, ignoring(surgeOfOne), rollouttest.Vary(func(_ *rapid.T, w *rollout.Workers) { surgeOfOne(w) }))
}

func TestBadOptionsFailTheTest(t *testing.T) {
	assert.Equal(t, `rollouttest: there is no fault of kind "Flood"`, report(t, workers(rollout.Workers.Next, rollouttest.Without("Flood"))))
	assert.Equal(t, "rollouttest: the function of Vary is nil, or is not for a rollout.Workers",
		report(t, workers(rollout.Workers.Next, rollouttest.Vary(func(*rapid.T, *rollout.ControlPlane) {}))))
	assert.Equal(t, "rollouttest: the plan of Like is not a rollout.ControlPlane", report(t, controlPlane(neverActs, rollouttest.Like(rollout.Workers{}))))
	assert.Contains(t, report(t, controlPlane(neverActs, rollouttest.Like(rollout.ControlPlane{MinReady: -1}))), "rollouttest: the plan of Like switches MinReady off")
}

func TestLikeKeepsTheSettingsAndDrawsTheMachines(t *testing.T) {
	ours := rollout.ControlPlane{Replicas: 9, Domains: []string{"east", "west"}, MinReady: time.Minute, RequireMembers: true, NeverInitialized: true}
	sizes := map[int]bool{}
	rollouttest.CheckControlPlane(t, func(plan rollout.ControlPlane, now time.Time) (rollout.Step, error) {
		sizes[plan.Replicas] = true
		assert.Equal(t, ours.Domains, plan.Domains)
		assert.Equal(t, ours.MinReady, plan.MinReady)
		assert.True(t, plan.RequireMembers && !plan.DeleteFirst && len(plan.Budgets)+len(plan.Capacity) == 0)
		return plan.Next(now)
	}, rollouttest.Like(ours))
	assert.Equal(t, map[int]bool{1: true, 3: true, 5: true}, sizes)
}

func TestShortJoinTimeout(t *testing.T) {
	const short = 2 * time.Minute
	rollouttest.CheckControlPlane(t, rollout.ControlPlane.Next, rollouttest.Vary(func(_ *rapid.T, c *rollout.ControlPlane) { c.JoinTimeout = short }))
	rollouttest.CheckWorkers(t, rollout.Workers.Next, rollouttest.Like(rollout.Workers{JoinTimeout: short}))

	untold := controlPlane(ignoring(func(c *rollout.ControlPlane) { c.JoinTimeout = short }))
	assert.Contains(t, report(t, untold), "A machine boots in 5m0s. If your function has other settings, such as a shorter JoinTimeout, pass them in Like.")
}

func TestUpdatesAreDrawnOnlyIfAskedFor(t *testing.T) {
	reasons := func(options ...rollouttest.Option) map[string]bool {
		seen := map[string]bool{}
		rollouttest.CheckWorkers(t, func(plan rollout.Workers, now time.Time) (rollout.Step, error) {
			step, err := plan.Next(now)
			seen[step.Action.String()], seen[string(step.Reason)] = true, true
			return step, err
		}, options...)
		return seen
	}
	fixed := rollouttest.Like(rollout.Workers{Fixed: true})
	assert.NotContains(t, reasons(), "update")
	assert.Contains(t, reasons(fixed), "UpdateStuck")
	assert.NotContains(t, reasons(fixed, rollouttest.Without(simulate.UpdateHangs, simulate.UpdateFallsBack, simulate.SpecChange, simulate.SpecNeverJoins, simulate.SpecJoinsBroken, simulate.SpecCrashes, simulate.HostDown, simulate.DomainDown)), "UpdateStuck")
}
