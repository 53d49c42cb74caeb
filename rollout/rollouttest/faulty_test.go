package rollouttest_test

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/failure"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/rollouttest"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
	"github.com/machinepolicy/machinepolicy/selection"
)

func deleting(machines ...*machine.Snapshot) (rollout.Step, error) {
	return rollout.Step{Action: rollout.Delete, Machines: machines}, nil
}

var staying = filters.Not(filters.Deleting)

func deletesWhatItCannotSee(plan rollout.Workers, now time.Time) (rollout.Step, error) {
	if unseen := filters.Select(plan.Owned, filters.And(staying, filters.Unobservable)); len(unseen) > 0 {
		return deleting(unseen...)
	}
	return plan.Next(now)
}

func trustsAWipedStatus(plan rollout.ControlPlane, now time.Time) (rollout.Step, error) {
	if failed := filters.Select(plan.Owned, filters.And(staying, filters.Outdated)); plan.NeverInitialized && len(failed) > 0 {
		return deleting(failed[0])
	}
	return plan.Next(now)
}

// It wants the oldest gone, sees that the broken API server forbids that, and waits for ever.
func stallsBehindABrokenAPIServer(plan rollout.ControlPlane, now time.Time) (rollout.Step, error) {
	step, err := plan.Next(now)
	if step.Reason == rollout.ReasonOutdated && step.Machines[0].APIServer == machine.Unhealthy {
		return rollout.Step{Action: rollout.Wait}, err
	}
	return step, err
}

func deletesTheOldestPastABrokenAPIServer(plan rollout.ControlPlane, now time.Time) (rollout.Step, error) {
	step, err := plan.Next(now)
	if step.Reason == rollout.ReasonOutdated && step.Machines[0].APIServer == machine.Unhealthy {
		byAge, _ := selection.New(selection.Lowest("Oldest", func(m *machine.Snapshot) int64 { return m.Created.Unix() }))
		return deleting(byAge.Victim(selection.Pool{Candidates: selection.Eligible(plan.Owned)}))
	}
	return step, err
}

func repairsTwoVotersBeforeItCreates(plan rollout.ControlPlane, now time.Time) (rollout.Step, error) {
	step, err := plan.Next(now)
	quorum, _ := health.ControlPlane{Owned: plan.Owned, Members: plan.Members, Topology: plan.Topology}.Quorum(now)
	for _, m := range filters.Select(plan.Owned, filters.AwaitingRepair) {
		if step.Reason == rollout.ReasonScaleUp && quorum.MayRemove(m.Name).Allowed {
			return deleting(m)
		}
	}
	return step, err
}

// It asks whether etcd could lose the member, and not whether etcd can do without its vote for a while.
func updatesWhatItMayRemove(plan rollout.ControlPlane, now time.Time) (rollout.Step, error) {
	plan.InPlace, plan.DeleteFirst = nil, true
	step, err := plan.Next(now)
	if step.Reason == rollout.ReasonOutdated && step.Machines[0].Joined {
		step.Action, step.Subjects, step.Machines = rollout.Update, step.Machines, nil
	}
	return step, err
}

func neverActs[P any](P, time.Time) (rollout.Step, error) { return rollout.Step{}, nil }

// ignoring returns the library's rules, with a part of the plan hidden from them.
func ignoring[P interface {
	Next(time.Time) (rollout.Step, error)
}](hide func(*P)) func(P, time.Time) (rollout.Step, error) {
	return func(plan P, now time.Time) (rollout.Step, error) {
		hide(&plan)
		return plan.Next(now)
	}
}

func controlPlane(next func(rollout.ControlPlane, time.Time) (rollout.Step, error), options ...rollouttest.Option) func(testing.TB) {
	return func(t testing.TB) { rollouttest.CheckControlPlane(t, next, options...) }
}

func workers(next func(rollout.Workers, time.Time) (rollout.Step, error), options ...rollouttest.Option) func(testing.TB) {
	return func(t testing.TB) { rollouttest.CheckWorkers(t, next, options...) }
}

// shrunk returns what a suite reports with the effort that users get by default.
func shrunk(t *testing.T, check func(testing.TB)) string {
	return failure.Of(t, func(tb testing.TB) {
		_ = flag.Set("rapid.checks", "100") // failure.Of restores it
		check(tb)
	})
}

// report is like shrunk, but leaves out the shrinking, which takes most of the time.
func report(t *testing.T, check func(testing.TB)) string {
	shrinkTime := flag.Lookup("rapid.shrinktime").Value
	defer func(usual string) { _ = shrinkTime.Set(usual) }(shrinkTime.String())
	require.NoError(t, shrinkTime.Set("0s"))
	return shrunk(t, check)
}

func TestFaultyStepsAreCaught(t *testing.T) {
	fixedPlane := rollout.ControlPlane{InPlace: filters.Outdated, DeleteFirst: true, MinReady: time.Minute}
	for _, c := range []struct {
		name  string
		check func(testing.TB)
		law   string
		fault string
	}{
		{"deletes what it cannot see", workers(deletesWhatItCannotSee), "Doubt", "Blind"},
		{"trusts a wiped status", controlPlane(trustsAWipedStatus), "Doubt|Quorum", "Wipe"},
		{"stalls behind a broken API server", controlPlane(stallsBehindABrokenAPIServer), "Progress", "SpecJoinsBroken|APIServerDown"},
		{"deletes the oldest past one", controlPlane(deletesTheOldestPastABrokenAPIServer), "Floor|LastServer", "SpecJoinsBroken|APIServerDown"},
		{"repairs two voters before it creates", controlPlane(repairsTwoVotersBeforeItCreates), "Floor", ""},
		{"updates what it may remove", controlPlane(updatesWhatItMayRemove, rollouttest.Like(fixedPlane), rollouttest.Without(simulate.UpdateFallsBack)), "Quorum", ""},
		{"a control plane that never acts", controlPlane(neverActs), "Progress", ""},
		{"workers that never act", workers(neverActs), "Progress", ""},

		{"forgets its setbacks", workers(ignoring(func(w *rollout.Workers) { w.Setbacks = nil })), "(Churn|Blocked)", ""},
		{"ignores capacities", workers(ignoring(func(w *rollout.Workers) { w.Capacity = nil })), "Capacity", "NoSpareHost"},
		{"ignores warm-up", controlPlane(ignoring(func(c *rollout.ControlPlane) { c.MinReady = 0 })), "Floor", "SpecCrashes"},
		{"ignores a freeze", workers(ignoring(func(w *rollout.Workers) { w.Budgets = nil })), "Freeze", "Freeze"},
		{"gives no grace", controlPlane(ignoring(func(c *rollout.ControlPlane) { c.Grace = 1 })), "Doubt", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := report(t, c.check)
			require.Regexp(t, "law ("+c.law+") is broken", got)
			assert.Regexp(t, c.fault, got)
		})
	}
}

func TestFailureShrinks(t *testing.T) {
	for _, check := range []func(testing.TB){workers(deletesWhatItCannotSee), controlPlane(trustsAWipedStatus)} {
		got := shrunk(t, check)
		assert.Equal(t, 1, strings.Count(got, "fault: "), "it shrinks to the fault that matters:\n%s", got)
		assert.Less(t, strings.Count(got, "\n"), 25, "it shrinks to a short timeline:\n%s", got)
	}
}

func TestPanicComesWithATimeline(t *testing.T) {
	got := report(t, workers(func(plan rollout.Workers, now time.Time) (rollout.Step, error) {
		_ = plan.Owned[0]
		return plan.Next(now)
	}))
	assert.Contains(t, got, "panic: runtime error: index out of range")
	assert.Contains(t, got, "delete m")
}
