package simulate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

func TestWorldTakesUpWhatIsUnderWay(t *testing.T) {
	listed := func(members string) func(*controlPlane) {
		return func(c *controlPlane) { c.Members = sketch.Members(members) }
	}
	for _, c := range []struct {
		why  string
		plan controlPlane
		want string
	}{
		{"a young machine comes up", plane(1, "m1 outdated; m2 nodeless age=2m"), "-m1@8 Settled"},
		{"an overdue one does not", plane(1, "m1 outdated; m2 nodeless age=20m"), "BrokenMachine"},
		{"nor one that has crashed", plane(1, "m1 outdated; m2 api-down age=2m"), "BrokenMachine"},
		{"or has failed its health check", plane(1, "m1 outdated; m2 nodeless check-failed age=2m"), "BrokenMachine"},
		{"its member may be listed already", with(plane(1, "m1 outdated; m2 nodeless age=9m"), listed("m1 ?")), "-m1@6 Settled"},
		{"a young learner is promoted", with(plane(1, "m1 outdated; m2 age=9m"), listed("m1 m2?")), "-m1@16 Settled"},
		{"a stray member stays", with(plane(3, three), listed("m1 m2 m3 x")), "Degraded"},
		{"and so does an alarm", with(plane(3, threeOld), func(c *controlPlane) { listed("m1 m2 m3")(c); c.Members[0].Alarm = "NOSPACE" }), "EtcdAlarm"},
		{"a deletion ends", plane(2, "m1 in=a deleting; m2 in=b; m3 in=c"), "Settled"},
		{"unless it is stuck", plane(2, "m1 in=a deleting=2h; m2 in=b; m3 in=c"), "DeletionStuck"},
		{"or etcd cannot agree to it", plane(2, "m1 in=a deleting=0s; m2 in=b; m3 in=c dead"), "DeletionStuck"},
		{"a repair in place mends", plane(3, "m1 dead awaiting repairing; m2; m3"), "Settled"},
		{"a machine that cannot be seen stays so", plane(1, "m1 unobservable"), "Unobservable"},
		{"a name that is taken is passed over", plane(2, "new-1 in=a; new-2 in=b outdated"), "+c@0 -new-2@10 Settled"},
		{"a paused plan rests at once", with(plane(3, ""), func(c *controlPlane) { c.Paused = true }), "Paused"},
	} {
		assert.Equal(t, c.want, story(t, under(), c.plan), c.why)
	}
}

// seenAt returns what the controller is shown of m1 and of etcd, two minutes into a fault.
func seenAt(t *testing.T, faults ...fault) (seen string) {
	plan := with(plane(3, three), func(c *controlPlane) { c.RequireMembers = true })
	world := under(append(faults, fault{Kind: simulate.Scale, Replicas: 3, At: 2 * time.Minute})...)
	_, err := world.ControlPlane(plan, func(plan controlPlane, at time.Time) (rollout.Step, error) {
		if at.Equal(now.Add(2*time.Minute)) && seen == "" {
			seen = fmt.Sprintf("[%s] %d members", plan.Owned[0].Summary(), len(plan.Members))
			if plan.NeverInitialized {
				seen += ", never initialized, " + at.Sub(plan.Owned[0].Created).String() + " old"
			}
		}
		return plan.Next(at)
	})
	require.NoError(t, err)
	return seen
}

func TestWhatTheControllerSees(t *testing.T) {
	const off = "API server unknown, etcd member unknown, components unknown, node unknown"
	for kind, want := range map[simulate.FaultKind]string{
		simulate.HostDown:      "[" + off + "] 3 members",
		simulate.Blip:          "[" + off + "] 3 members",
		simulate.APIServerDown: "[API server unhealthy] 3 members",
		simulate.EtcdDown:      "[etcd member unhealthy] 3 members",
		simulate.ComponentDown: "[components unhealthy] 3 members",
		simulate.Reboot:        "[under repair, " + off + "] 3 members",
		simulate.RepairRequest: "[repair requested] 3 members",
		simulate.DeleteRequest: "[deleting, delete requested] 3 members",
	} {
		assert.Equal(t, want, seenAt(t, fault{Kind: kind, Machine: "m1", At: time.Minute / 2, For: 5 * time.Minute}), kind)
	}
	for kind, want := range map[simulate.FaultKind]string{
		simulate.Blind:        "[cannot be seen, " + off + "] 0 members",
		simulate.Wipe:         "[not joined] 0 members, never initialized, 2m0s old",
		simulate.StrayVoter:   "[] 4 members",
		simulate.StrayLearner: "[] 4 members",
		simulate.SpecChange:   "[outdated] 3 members",
	} {
		assert.Equal(t, want, seenAt(t, fault{Kind: kind, For: 5 * time.Minute}), kind)
	}
	assert.Equal(t, "[] 3 members", seenAt(t, fault{Kind: simulate.Lag, For: time.Hour}, fault{Kind: simulate.HostDown, Machine: "m1"}))
}

func TestWorldReadsFieldsThatSayTheSameTwice(t *testing.T) {
	plan := pool(2, 0, 1, "m1 in=a; m2 in=b node-deleted")
	plan.Owned[0].DeletingSince = now
	assert.Equal(t, "+a@2 Degraded", story(t, under(), plan))
	assert.Equal(t, "Settled", story(t, under(), pool(1, 0, 1, "m1 node-deleted repairing")))
}

func TestEtcdKeepsANewMachineWaiting(t *testing.T) {
	world := under(fault{Kind: simulate.StrayLearner, For: 15 * time.Minute})
	assert.Equal(t, "+a@0 -m1@20 Settled", story(t, world, plane(3, "m1 in=a outdated; m2 in=b; m3 in=c")))
}

func TestBadSpecIsCorrected(t *testing.T) {
	for _, kind := range []simulate.FaultKind{simulate.SpecNeverJoins, simulate.SpecJoinsBroken} {
		world := under(fault{Kind: kind, For: time.Hour})
		assert.Equal(t, "+b@0 -new-1@60 +b@62 -m1@72 Settled", story(t, world, plane(1, "m1 in=a")), kind)
		assert.Equal(t, "+b@0 -new-1@60 +b@62 -m1@67 Settled", story(t, world, pool(1, 1, 0, "m1 in=a")), kind)
	}
}

func TestRecordsAreStoredAndPassedBack(t *testing.T) {
	none := 0
	plan := with(plane(3, "m1 in=a dead awaiting; m2 in=b; m3 in=c"), func(c *controlPlane) { c.RetryLimits.MaxRetries = &none })
	assert.Equal(t, "-m1@0 +a@2 -new-1@60 +b@62 +a@120 -new-3@130 Settled", story(t, checked(fault{Kind: simulate.DomainFull, Domain: "a"}), plan))
}

func TestTimesCanBeSet(t *testing.T) {
	world := simulate.World{Start: now, BootTime: time.Minute, DrainTime: 10 * time.Minute}
	assert.Equal(t, "-m1@0 +b@10 -m2@11 +a@21 Settled", story(t, world, pool(2, 0, 1, "m1 in=a outdated; m2 in=a outdated")))
}

func TestNewMachinesGetTheLabelsThatAllShare(t *testing.T) {
	plan := pool(3, 0, 0, "m1; new-1")
	plan.Owned[0].Labels, plan.Owned[1].Labels = map[string]string{"pool": "x", "own": "1"}, map[string]string{"pool": "x", "own": "2"}
	trace, err := forecast(under(), plan)
	require.NoError(t, err)
	assert.Equal(t, []string{"new-2"}, trace.Steps[0].Created)
	assert.Equal(t, map[string]string{"pool": "x"}, trace.Final[2].Labels)
}

func TestRunsAreRepeatableAndLeaveThePlanAlone(t *testing.T) {
	world := checked(fault{Kind: simulate.DomainDown, Domain: "a", For: time.Hour}, fault{Kind: simulate.Wipe, At: time.Minute, For: time.Minute})
	plan := with(plane(3, threeOld), func(c *controlPlane) { c.History = map[string]health.Attempt{} })
	spoil := func(plan controlPlane, at time.Time) (rollout.Step, error) {
		step, err := plan.Next(at)
		for _, m := range plan.Owned {
			m.Deleting = true
		}
		return step, err
	}
	first, err := world.ControlPlane(plan, spoil)
	require.NoError(t, err, first)
	again, err := forecast(world, plan)
	require.NoError(t, err)
	assert.Equal(t, first.String(), again.String())
	assert.Equal(t, sketch.Machines(threeOld), plan.Owned)
	assert.Empty(t, plan.History)
}

func TestControllerThatPollsStillRests(t *testing.T) {
	polling := func(plan workers, at time.Time) (rollout.Step, error) {
		step, err := plan.Next(at)
		step.RecheckAt = at.Add(10 * time.Second)
		return step, err
	}
	for want, world := range map[rollout.Reason]simulate.World{rollout.ReasonSettled: under(), rollout.ReasonBrokenMachine: under(fault{Kind: simulate.SpecNeverJoins})} {
		trace, err := world.Workers(pool(3, 1, 0, threeOld), polling)
		require.NoError(t, err)
		assert.Equal(t, want, trace.Steps[len(trace.Steps)-1].Step.Reason)
	}
}

func TestWindowsThatRecurDoNotKeepARunGoing(t *testing.T) {
	hourly := func(kind health.Kind, duration time.Duration) []health.Budget {
		next := func(t time.Time) time.Time { return t.Truncate(time.Hour).Add(time.Hour) }
		return []health.Budget{{Name: "b", Kinds: []health.Kind{kind}, Window: health.Window{Next: next, Duration: duration}}}
	}
	stuck := with(pool(3, 1, 0, threeOld), func(w *workers) { w.Budgets = hourly(health.KindRollout, 30*time.Minute) })
	assert.Equal(t, "NoRoom", story(t, under(fault{Kind: simulate.NoSpareHost}), stuck))

	late := with(pool(3, 1, 0, three), func(w *workers) { w.Budgets = hourly(health.KindRepair, 30*time.Minute) })
	assert.Equal(t, "-m1@30 +a@32 Settled", story(t, checked(fault{Kind: simulate.HostDown, Machine: "m1"}), late))

	stuck.Budgets = hourly(health.KindRollout, time.Hour)
	_, err := forecast(under(), stuck)
	assert.ErrorContains(t, err, "the run never rests: it waits for a window that does not end")
}

func TestEndlessRepairsAreAnError(t *testing.T) {
	trace, err := forecast(checked(fault{Kind: simulate.SpecNeverJoins}), pool(3, 1, 0, three))
	assert.ErrorContains(t, err, "the run never rests: it keeps deleting the machines that it has just created")
	assert.Less(t, strings.Count(trace.String(), "\n"), 110, "a long timeline is cut short")
	assert.Contains(t, trace.String(), "more lines")

	_, err = forecast(checked(fault{Kind: simulate.SpecNeverJoins, For: 24 * time.Hour}), pool(3, 1, 0, three))
	assert.NoError(t, err, "a fault that ends explains any number")
}

func TestBadInput(t *testing.T) {
	for want, world := range map[string]simulate.World{
		"simulate: Start is the zero time":        {},
		"BootTime -1ns is negative":               {Start: now, BootTime: -1},
		"DrainTime -1ns is negative":              {Start: now, DrainTime: -1},
		`Faults[0]: Kind "Flood" is not known`:    under(fault{Kind: "Flood"}),
		`Faults[1]: Machine "m9" is not`:          under(fault{Kind: simulate.Lag}, fault{Kind: simulate.Blip, Machine: "m9"}),
		`Machine "" is not`:                       under(fault{Kind: simulate.HostDown}),
		`Machine "new-0" is not`:                  under(fault{Kind: simulate.DrainHangs, Machine: "new-0"}),
		`Domain "z" is neither declared nor in`:   under(fault{Kind: simulate.DomainDown, Domain: "z"}),
		"a Machine or a Domain that its Kind":     under(fault{Kind: simulate.Blind, Machine: "m1"}),
		"only SpecCrashes reads After":            under(fault{Kind: simulate.Lag, After: time.Hour}),
		"only Scale reads Replicas":               under(fault{Kind: simulate.Lag, Replicas: 1}),
		"Replicas -1 is negative":                 under(fault{Kind: simulate.Scale, Replicas: -1}),
		"At -1ns is negative":                     under(fault{Kind: simulate.Lag, At: -1}),
		"health: StartupTimeout -1ns is negative": {Start: now, Check: &health.Check{StartupTimeout: -1}},
	} {
		_, err := forecast(world, plane(3, three))
		assert.ErrorContains(t, err, want)
	}
	trace, err := forecast(under(), pool(-1, 0, 0, three))
	assert.EqualError(t, err, "simulate: rollout: Replicas -1 is negative")
	assert.Empty(t, trace.String())
	_, err = under().ControlPlane(plane(3, three), nil)
	assert.EqualError(t, err, "simulate: the step function is nil")

	broken := errors.New("broken")
	_, err = under().Workers(pool(1, 0, 0, ""), func(workers, time.Time) (rollout.Step, error) { return rollout.Step{}, broken })
	assert.ErrorIs(t, err, broken)
}

func manyWorkers(n int) workers {
	plan := workers{Replicas: n, Domains: abc, MaxSurge: health.Percent(10)}
	for i := range n {
		plan.Owned = append(plan.Owned, &machine.Snapshot{Name: fmt.Sprint("m", i), FailureDomain: abc[i%3], Created: now.Add(-time.Hour), Joined: true, Outdated: true})
	}
	return plan
}

func TestLargePoolFitsOnAPage(t *testing.T) {
	trace, err := forecast(under(), manyWorkers(600))
	require.NoError(t, err)
	assert.Equal(t, 600, filters.Count(trace.Final, filters.Not(filters.Outdated)))
	assert.Contains(t, trace.String(), " and 19 more ")
	assert.Less(t, strings.Count(trace.String(), "\n"), 70)
}

func TestNamesStayText(t *testing.T) {
	plan := pool(0, 0, 0, "m1 delete-requested")
	plan.Owned[0].Name, plan.Owned[0].FailureDomain = "a\tb\x1b", "c\nd"
	trace, err := forecast(under(fault{Kind: simulate.HostDown, Machine: "a\tb\x1b"}), plan)
	require.NoError(t, err)
	assert.Contains(t, trace.String(), `"c\nd"  "a\tb\x1b"  x`)
	assert.NotContains(t, trace.String(), "\x1b")
}

// BenchmarkForecast rolls 10,000 workers with a surge of 10%.
func BenchmarkForecast(b *testing.B) {
	plan := manyWorkers(10_000)
	b.ResetTimer()
	for range b.N {
		_, err := forecast(under(), plan)
		require.NoError(b, err)
	}
}
