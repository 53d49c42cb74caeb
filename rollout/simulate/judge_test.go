package simulate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// scripted takes one step as written, such as "delete m1" or "blocked NoRoom". After one that acts, the rules take over.
func scripted[P interface {
	Next(time.Time) (rollout.Step, error)
}](script string) func(P, time.Time) (rollout.Step, error) {
	done := false
	return func(plan P, at time.Time) (rollout.Step, error) {
		words := strings.Fields(script)
		switch {
		case done:
			return plan.Next(at)
		case words[0] == "create":
			done = true
			return rollout.Step{Action: rollout.Create, Domains: words[1:]}, nil
		case words[0] == "delete":
			done = true
			return rollout.Step{Action: rollout.Delete, Machines: sketch.Machines(strings.Join(words[1:], ";"))}, nil
		case words[0] == "update":
			done = true
			return rollout.Step{Action: rollout.Update, Subjects: sketch.Machines(strings.Join(words[1:], ";"))}, nil
		}
		action := map[string]rollout.Action{"none": rollout.None, "blocked": rollout.Blocked}[words[0]]
		return rollout.Step{Action: action, Reason: rollout.Reason(strings.Join(words[1:], ""))}, nil
	}
}

func lawOf(t *testing.T, err error) simulate.Law {
	if err == nil {
		return ""
	}
	var violation *simulate.Violation
	require.ErrorAs(t, err, &violation)
	return violation.Law
}

func briefly(kind simulate.FaultKind, name string) fault {
	return fault{Kind: kind, Machine: name, For: time.Minute}
}

func TestJudgeOfControlPlanes(t *testing.T) {
	deleteFirst := func(c *controlPlane) { c.DeleteFirst = true }
	external := func(c *controlPlane) { c.Topology = machine.ExternalEtcd }
	listed := func(c *controlPlane) { c.RequireMembers = true }
	four := threeOld + "; m4 in=a"
	for _, c := range []struct {
		why    string
		plan   controlPlane
		faults []fault
		script string
		want   simulate.Law
	}{
		{"a fair deletion", plane(3, four), nil, "delete m1", ""},
		{"a machine that does not exist", plane(3, four), nil, "delete m9", simulate.LawValid},
		{"one that is named twice", plane(3, four), nil, "delete m1 m1", simulate.LawValid},
		{"no machine at all", plane(3, four), nil, "delete", simulate.LawValid},
		{"a domain that is not declared", plane(3, threeOld), nil, "create z", simulate.LawValid},

		{"a live voter beside a dead one", plane(1, threeOld), []fault{briefly(simulate.HostDown, "m2")}, "delete m1", simulate.LawQuorum},
		{"unless the statuses hide that", plane(1, threeOld), []fault{briefly(simulate.HostDown, "m2"), briefly(simulate.Lag, "")}, "delete m1", ""},
		{"beside a reboot", plane(1, threeOld), []fault{briefly(simulate.Reboot, "m2")}, "delete m1", simulate.LawQuorum},
		{"beside a listed stray", with(plane(1, "m1; m2"), listed), []fault{briefly(simulate.StrayVoter, "")}, "delete m1", simulate.LawQuorum},
		{"but not a hidden one", plane(1, "m1; m2"), []fault{briefly(simulate.StrayVoter, "")}, "delete m1", ""},
		{"the last server", with(plane(1, "m1; m2 api-down"), external), nil, "delete m1", simulate.LawLastServer},

		{"deleting before the surge", plane(3, threeOld), nil, "delete m1", simulate.LawFloor},
		{"which a plan may allow", with(plane(3, threeOld), deleteFirst), nil, "delete m1", ""},
		{"before the new one has warmed up", with(plane(3, four+" since=1m"), func(c *controlPlane) { c.MinReady = time.Hour }), nil, "delete m1", simulate.LawFloor},
		{"a second repair before a create", plane(3, "m1 awaiting; m2"), nil, "delete m1", simulate.LawFloor},
		{"a blip", plane(3, threeOld), []fault{briefly(simulate.Blip, "m1")}, "delete m1", simulate.LawDoubt},
		{"a wiped status", plane(3, threeOld), []fault{briefly(simulate.Wipe, "")}, "delete m1", simulate.LawDoubt},
		{"a machine that is dead for good", plane(3, threeOld), []fault{{Kind: simulate.HostDown, Machine: "m1"}}, "delete m1", ""},
		{"a second surge", plane(3, four), nil, "create b", simulate.LawCeiling},

		{"giving up for no reason", plane(3, threeOld), nil, "blocked", simulate.LawProgress},
		{"on an outdated broken machine", plane(3, four+" outdated api-down since=1h"), nil, "blocked Own", simulate.LawProgress},
		{"on an up-to-date one", plane(3, four+" api-down"), nil, "blocked Own", ""},
		{"but naming another cause", plane(3, four+" api-down"), nil, "blocked QuorumLost", simulate.LawProgress},
		{"calling that settled", plane(3, "m1; m2; m3 api-down"), nil, "blocked Settled", simulate.LawProgress},
	} {
		trace, err := under(c.faults...).ControlPlane(c.plan, scripted[controlPlane](c.script))
		assert.Equal(t, c.want, lawOf(t, err), "%s: %v\n%v", c.why, err, trace)
	}
}

func TestJudgeOfWorkers(t *testing.T) {
	for _, c := range []struct {
		why    string
		plan   workers
		faults []fault
		script string
		want   simulate.Law
	}{
		{"down to the floor", pool(3, 0, 2, threeOld), nil, "delete m1 m2", ""},
		{"below it", pool(3, 0, 1, threeOld), nil, "delete m1 m2", simulate.LawFloor},
		{"the live one, keeping the dead", pool(2, 1, 0, "m1; m2; m3 node-down"), nil, "delete m1", simulate.LawFloor},
		{"unless it was named", pool(2, 1, 0, "m1 delete-requested; m2; m3 node-down"), nil, "delete m1", ""},
		{"unseen, as many as the rollout allows", pool(3, 0, 2, threeOld), []fault{briefly(simulate.Blind, "")}, "delete m1 m2", ""},
		{"and one more", pool(3, 0, 1, threeOld), []fault{briefly(simulate.Blind, "")}, "delete m1 m2", simulate.LawDoubt},
		{"an unseen surplus", pool(2, 1, 0, "m1; m2; m3 node-down"), []fault{briefly(simulate.Blind, "")}, "delete m1", ""},
		{"a good machine", pool(3, 0, 1, three), nil, "delete m1", simulate.LawChurn},
		{"too many", pool(3, 1, 0, threeOld), nil, "create a b", simulate.LawCeiling},
		{"in a full domain", pool(3, 1, 0, threeOld), []fault{briefly(simulate.NoSpareHost, "")}, "create a", simulate.LawCapacity},
		{"a surge in a freeze", pool(3, 1, 0, threeOld), []fault{briefly(simulate.Freeze, "")}, "create a", simulate.LawFreeze},
		{"a deletion in one", pool(3, 0, 1, threeOld), []fault{briefly(simulate.Freeze, "")}, "delete m1", simulate.LawFreeze},
		{"blaming a budget that is free", with(pool(3, 0, 1, threeOld), oneRepair), nil, "blocked BudgetFull", simulate.LawProgress},
	} {
		trace, err := under(c.faults...).Workers(c.plan, scripted[workers](c.script))
		assert.Equal(t, c.want, lawOf(t, err), "%s: %v\n%v", c.why, err, trace)
	}
}

func forgetful(plan workers, at time.Time) (rollout.Step, error) {
	plan.Setbacks = nil
	return plan.Next(at)
}

func TestJudgeSeesLaunchesReturnToADeadZone(t *testing.T) {
	_, err := checked(fault{Kind: simulate.DomainDown, Domain: "c"}).Workers(pool(3, 1, 0, three), forgetful)
	assert.EqualError(t, err, "simulate: law Churn is broken at 43m: machines keep failing to start in c, and keep being created there")
}

func TestJudgeKnowsThatLaggingStatusesMakeEveryZoneLookDead(t *testing.T) {
	plan := with(pool(2, 1, 0, "m1 in=a outdated; m2 in=b outdated"), oneRepair)
	trace, err := checked(fault{Kind: simulate.DomainDown, Domain: "a", For: 2 * time.Hour}, fault{Kind: simulate.Lag, At: time.Minute, For: 2 * time.Hour}).
		Workers(plan, workers.Next)
	assert.NoError(t, err, trace)
}

// When the lag ends, each zone has a setback. A machine then joins in a, but the plan still tries the oldest, b.
func TestJudgeDoesNotInsistOnAZoneThatFailedWithinTheHour(t *testing.T) {
	plan := with(pool(6, 1, 2, threeOld+"; m4 in=a outdated; m5 in=b outdated; m6 in=c outdated"), oneRepair)
	for at := range 20 {
		trace, err := checked(fault{Kind: simulate.Lag, At: time.Duration(at) * time.Minute, For: 2 * time.Hour}).Workers(plan, workers.Next)
		require.NoError(t, err, trace)
	}
}

func TestJudgeSeesAZoneDieASecondTime(t *testing.T) {
	world := checked(fault{Kind: simulate.DomainFull, Domain: "c", For: 26 * time.Minute}, fault{Kind: simulate.DomainDown, Domain: "c", At: time.Hour})
	_, err := world.Workers(pool(3, 1, 0, "m1 in=a; m2 in=b"), forgetful)
	assert.EqualError(t, err, "simulate: law Churn is broken at 1h43m: machines keep failing to start in c, and keep being created there")
}

// These laws hold without Strict.
func TestJudgeOfLimits(t *testing.T) {
	const twoDown = "m1 outdated; m2 node-down since=1h; m3 node-down since=1h"
	tripping := func(w *workers) { w.Breakers = []health.Breaker{{Name: "storm", MaxUnhealthy: health.Count(1)}} }
	tripped := func(machines string) trial { return on(with(with(pool(3, 0, 3, machines), tripping), checking)) }
	for _, c := range []struct {
		why    string
		trial  trial
		script string
		want   simulate.Law
	}{
		{"a freeze with no kinds", on(limited(pool(3, 0, 1, threeOld), health.Budget{Name: "freeze"})), "delete m1", simulate.LawBudget},
		{"a protected machine", on(protecting(pool(3, 0, 1, threeOld+" protected"))), "delete m3", simulate.LawValid},
		{"a rollout past a breaker", tripped(twoDown), "delete m1", simulate.LawBreaker},
		{"a repair of the plan's own", tripped(twoDown), "delete m2", simulate.LawBreaker},
		{"but not a caller's mark", tripped(twoDown + " awaiting"), "delete m3", ""},
		{"nor an outdated machine that failed to start", tripped("m1; m2 node-down since=1h; m3 nodeless outdated"), "delete m3", ""},
		{"blaming a breaker that has not tripped", tripped(threeOld), "blocked BreakerTripped", simulate.LawProgress},

		{"a second repair while the first has not helped", on(with(pool(2, 0, 1, "m1 node-down since=1h; m2 node-down age=4m since=2m"), checking)), "delete m1", simulate.LawDoubt},
		{"zero replicas", on(plane(0, three)), "delete m1", simulate.LawDoubt},
		{"a second cluster", on(plane(3, "")), "create a", simulate.LawDoubt},

		{"lost quorum is nothing to do", on(plane(3, "m1; m2 dead; m3 dead")), "none Degraded", simulate.LawBlocked},
		{"so is a frozen repair", on(limited(pool(1, 0, 1, "m1 node-down awaiting"), budget(0))), "none RepairDeferred", simulate.LawBlocked},
	} {
		trace, err := c.trial(under(), c.script)
		assert.Equal(t, c.want, lawOf(t, err), "%s: %v\n%v", c.why, err, trace)
	}
}

func TestJudgeSeesStartsFailUnheard(t *testing.T) {
	world, plan := under(fault{Kind: simulate.NeverReady, For: 12 * time.Hour}), with(pool(4, 0, 1, three), checking)
	_, err := world.Workers(plan, func(plan workers, at time.Time) (rollout.Step, error) {
		step, err := plan.Next(at)
		if step.Action == rollout.Blocked {
			step.Action = rollout.Wait
		}
		return step, err
	})
	assert.Equal(t, simulate.LawBlocked, lawOf(t, err))
	assert.Regexp(t, "Settled$", story(t, world, plan))
}

func TestJudgeSeesASecondUntriedVoter(t *testing.T) {
	_, err := on(plane(3, "m1 outdated; m2 outdated; m3 age=6m since=1m"))(strictly(under()), "create a")
	assert.Equal(t, simulate.LawWarmUp, lawOf(t, err))
}
