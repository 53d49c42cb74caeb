package simulate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

func fixedPlane(replicas int, machines string) controlPlane {
	return with(plane(replicas, machines), func(c *controlPlane) { c.InPlace, c.DeleteFirst, c.MinReady = filters.And(), true, -1 })
}

func fixedPool(replicas, unavailable int, machines string) workers {
	return with(pool(replicas, 0, unavailable, machines), func(w *workers) { w.InPlace = filters.And() })
}

func TestUpdatesAreCarriedOut(t *testing.T) {
	for _, c := range []struct {
		why    string
		faults []fault
		want   string
	}{
		{"each takes the boot time", nil, "~m1@0 ~m2@5 ~m3@10 Settled"},
		{"one that hangs stops the rest", []fault{{Kind: simulate.UpdateHangs, Machine: "m2"}}, "~m1@0 ~m2@5 UpdateStuck"},
		{"until it ends", []fault{{Kind: simulate.UpdateHangs, For: 2 * time.Hour}}, "~m1@0 ~m2@120 ~m3@125 Settled"},
		{"it cannot end on a host that is off", []fault{{Kind: simulate.HostDown, Machine: "m1", At: time.Minute}}, "~m1@0 UpdateStuck"},
		{"a spec that changes meanwhile needs another, and looks like a fallback", []fault{{Kind: simulate.SpecChange, At: time.Minute}}, "~m1@0 ~m1@65 ~m2@70 ~m3@75 Settled"},
		{"a bad spec costs one machine", []fault{{Kind: simulate.SpecNeverJoins}}, "~m1@0 BrokenMachine"},
		{"which goes first once that is corrected", []fault{{Kind: simulate.SpecJoinsBroken, For: 2 * time.Hour}}, "~m1@0 ~m1@120 ~m2@125 ~m3@130 Settled"},
		{"one that falls back is tried each hour", []fault{{Kind: simulate.UpdateFallsBack, For: 2 * time.Hour}}, "~m1@0 ~m1@65 ~m1@130 ~m2@135 ~m3@140 Settled"},
	} {
		assert.Equal(t, c.want, story(t, strictly(under(c.faults...)), fixedPlane(3, threeOld)), c.why)
		assert.Equal(t, c.want, story(t, strictly(under(c.faults...)), fixedPool(3, 1, threeOld)), c.why)
		assert.Equal(t, c.want, story(t, strictly(under(c.faults...)), workers{Owned: sketch.Machines(threeOld), Fixed: true}), c.why)
	}
}

func TestWorldKeepsSpecChangedCurrent(t *testing.T) {
	plan := workers{Owned: sketch.Machines(threeOld), Fixed: true, SpecChanged: now}
	assert.Equal(t, "~m1@0 ~m1@65 UpdateStuck", story(t, under(fault{Kind: simulate.UpdateFallsBack}), plan))
	assert.Equal(t, "~m1@0 ~m1@10 ~m2@15 ~m3@20 Settled", story(t, under(fault{Kind: simulate.SpecJoinsBroken, For: 10 * time.Minute}), plan))
}

func TestJudgeOfFallbacks(t *testing.T) {
	plan, world := workers{Owned: sketch.Machines(threeOld), Fixed: true}, under(fault{Kind: simulate.UpdateFallsBack})
	forgetting := func(forget func(*workers)) func(workers, time.Time) (rollout.Step, error) {
		return func(w workers, at time.Time) (rollout.Step, error) { return with(w, forget).Next(at) }
	}
	_, err := world.Workers(plan, forgetting(func(w *workers) { w.Owned[0].UpdatedAt = time.Time{} }))
	assert.Equal(t, simulate.LawFallback, lawOf(t, err), "at once")
	_, err = world.Workers(plan, workers.Next)
	assert.Equal(t, simulate.LawProgress, lawOf(t, err), "each hour, for ever")
	plan.SpecChanged = now
	_, err = world.Workers(plan, forgetting(func(w *workers) { w.SpecChanged = time.Time{} }))
	assert.Equal(t, simulate.LawFallback, lawOf(t, err), "a third time")
}

func TestUpdateThatCrashesLaterCostsOneMachine(t *testing.T) {
	plan := with(fixedPlane(3, three), func(c *controlPlane) { c.MinReady = 15 * time.Minute })
	assert.Equal(t, "~m1@0 BrokenMachine", story(t, under(fault{Kind: simulate.SpecCrashes, After: 12 * time.Minute}), plan))
}

func TestWorldTakesUpAnUpdate(t *testing.T) {
	plan := fixedPool(2, 1, "m1 outdated updating node-down; m2 outdated")
	assert.Equal(t, "~m2@5 Settled", story(t, under(), plan))
	assert.Equal(t, "Updating", story(t, under(fault{Kind: simulate.UpdateHangs}), plan), "with no UpdatedAt, nobody can tell that it hangs")
	plan.Owned[0].UpdatedAt = now.Add(-time.Hour)
	assert.Equal(t, "UpdateStuck", story(t, under(), plan))
}

func TestJudgeOfUpdates(t *testing.T) {
	const two = "m1 outdated; m2 outdated"
	const twoBroken = "m1 outdated node-down updated=2h since=2h; m2 outdated node-down updated=2h since=2h; m3 outdated"
	surging := func(c *controlPlane) { c.DeleteFirst = false }
	for _, c := range []struct {
		why    string
		trial  trial
		script string
		want   simulate.Law
	}{
		{"one of three voters", on(fixedPlane(3, threeOld)), "update m1", ""},
		{"before the surge", on(with(fixedPlane(3, threeOld), surging)), "update m1", simulate.LawFloor},
		{"one of two, which a deletion would survive", on(fixedPlane(2, two)), "update m1", simulate.LawQuorum},
		{"so they may get a third", on(fixedPlane(2, two)), "create a", ""},
		{"one of four beside a dead one", on(fixedPlane(3, threeOld+"; m4 dead")), "update m1", simulate.LawQuorum},
		{"the only machine", on(with(fixedPlane(1, "m1 outdated"), surging)), "update m1", simulate.LawQuorum},
		{"with consent", on(fixedPlane(1, "m1 outdated")), "update m1", ""},

		{"down to the floor", on(fixedPool(3, 2, threeOld)), "update m1 m2", ""},
		{"below it", on(fixedPool(3, 1, threeOld)), "update m1 m2", simulate.LawFloor},
		{"beside another", on(fixedPool(3, 1, threeOld+" updating")), "update m1", simulate.LawFloor},
		{"past a budget", on(limited(fixedPool(3, 2, threeOld), budget(1, "Rollout"))), "update m1 m2", simulate.LawBudget},
		{"no machine", on(fixedPool(3, 1, threeOld)), "update", simulate.LawValid},
		{"an unknown one", on(fixedPool(3, 1, threeOld)), "update m9", simulate.LawValid},
		{"one that is updating", on(fixedPool(3, 1, threeOld+" updating")), "update m3", simulate.LawValid},
		{"one that has not joined", on(fixedPool(3, 1, threeOld+" nodeless")), "update m3", simulate.LawValid},
		{"one that InPlace leaves out", on(with(pool(3, 0, 1, threeOld), func(w *workers) { w.InPlace = filters.InDomain("a") })), "update m3", simulate.LawValid},
		{"one that does not answer", on(fixedPool(3, 1, threeOld+" node-unknown")), "update m3", simulate.LawValid},
		{"a correction, below the floor", on(fixedPool(3, 1, twoBroken)), "update m1", ""},
		{"two at once", on(fixedPool(3, 1, twoBroken)), "update m1 m2", simulate.LawDoubt},
		{"a create in a fixed fleet", on(workers{Owned: sketch.Machines(threeOld), Fixed: true}), "create a", simulate.LawFixed},
		{"a deletion there", on(controlPlane{Owned: sketch.Machines(threeOld), Fixed: true}), "delete m1", simulate.LawFixed},
		{"one that is up to date", on(fixedPool(3, 1, three)), "update m1", simulate.LawChurn},
		{"one that is surplus", on(fixedPool(2, 1, three+" outdated")), "update m3", simulate.LawChurn},
		{"none, for want of a host", on(with(fixedPool(3, 1, threeOld), func(w *workers) { w.CannotCreate = "bare metal" })), "blocked CannotCreate", simulate.LawProgress},
		{"a deletion in the middle of one", on(fixedPool(3, 1, threeOld+" updating")), "delete m3", simulate.LawChurn},
	} {
		trace, err := c.trial(strictly(under()), c.script)
		assert.Equal(t, c.want, lawOf(t, err), "%s: %v\n%v", c.why, err, trace)
	}
}
