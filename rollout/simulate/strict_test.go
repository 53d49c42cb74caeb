package simulate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// A trial runs one plan with a script. With no script, it runs the library's rules.
type trial func(w simulate.World, script string) (simulate.Trace, error)

func on[P controlPlane | workers](plan P) trial {
	return func(w simulate.World, script string) (simulate.Trace, error) {
		if script == "" {
			return forecast(w, plan)
		}
		if c, ok := any(plan).(controlPlane); ok {
			return w.ControlPlane(c, scripted[controlPlane](script))
		}
		return w.Workers(any(plan).(workers), scripted[workers](script))
	}
}

func strictly(w simulate.World) simulate.World {
	w.Strict = true
	return w
}

func budget(slots int, kinds ...health.Kind) health.Budget {
	if len(kinds) == 0 {
		kinds = []health.Kind{health.KindRepair}
	}
	return health.Budget{Name: "b", Max: health.Count(slots), Kinds: kinds}
}

func limited(plan workers, b health.Budget) workers {
	plan.Budgets = []health.Budget{b}
	return plan
}

func protecting(plan workers) workers {
	plan.Protected = filters.HasLabel("protected")
	return plan
}

// Each of these steps looks right if one option is read alone.
func TestOnlyAStrictJudgeSeesOptionsGoWrongTogether(t *testing.T) {
	const corrected = "m1 outdated; m2 outdated age=6m since=1m"
	for _, c := range []struct {
		why    string
		trial  trial
		script string
		want   string
	}{
		{"a replacement is taken for surplus",
			on(limited(pool(2, 1, 0, "m1; m2 awaiting; m3 age=1h"), budget(1, health.KindRepair, health.KindScaleDown))), "delete m3",
			"law Churn is broken at 0m: m3 works, and goes in the place of a machine that awaits repair"},
		{"a machine moves for a blank domain",
			on(with(pool(2, 1, 0, "m1 in=a; m2"), func(w *workers) { w.Rebalance = true })), "create b",
			"law Churn is broken at 0m: a machine is created for a move, although none is known to be misplaced"},
		{"a healthy machine goes for a frozen repair",
			on(limited(pool(2, 1, 0, "m1; m2 awaiting; m3 age=1h"), budget(0))), "delete m1",
			"law Churn is broken at 0m: m1 works, and goes in the place of a machine that awaits repair"},
		{"a second spec ends a worker's warm-up",
			on(with(pool(1, 1, 0, corrected), func(w *workers) { w.MinReady = time.Hour })), "delete m1",
			"law WarmUp is broken at 0m: m1 has proved itself, and leaves 0 that have, where 1 must stay"},
		{"or a server's",
			on(with(plane(1, corrected), func(c *controlPlane) { c.MinReady = time.Hour })), "delete m1",
			"law WarmUp is broken at 0m: m1 has proved itself, and leaves 0 that have, where 1 must stay"},
		{"a live voter keeps the slot of a dead one",
			on(with(plane(3, "m1; m2 api-down awaiting; m3 dead awaiting"), func(c *controlPlane) { c.Budgets = []health.Budget{budget(1)} })), "blocked BrokenMachine",
			"law Progress is broken at 0m: the run ends, although m3 is due and a safe step would move it on"},
		{"a young server under pressure goes with no surge",
			on(plane(3, "m1 outdated; m2 outdated; m3 outdated node-down age=10m since=6m")), "delete m3",
			"law Floor is broken at 0m: m3 still serves, and its replacement could have come first"},
		{"a protection is blamed for a freeze",
			on(protecting(limited(pool(2, 0, 0, "m1; m2 protected; m3"), budget(0, health.KindScaleDown)))), "blocked Protected",
			"law Progress is broken at 0m: the run ends in blocked (Protected), which is not true"},
	} {
		_, err := c.trial(strictly(under()), c.script)
		assert.EqualError(t, err, "simulate: "+c.want, c.why)
		_, err = c.trial(under(), c.script)
		assert.NoError(t, err, c.why)
		trace, err := c.trial(strictly(under()), "")
		assert.NoError(t, err, "our own rules: %s\n%v", c.why, trace)
	}
}

func TestStrictJudge(t *testing.T) {
	rollouts := func(change func(*health.Budget), machines string) trial {
		return on(limited(pool(3, 0, 3, machines), with(budget(1, health.KindRollout), change)))
	}
	plain := func(*health.Budget) {}
	slow := func(plan workers) workers { return with(plan, func(w *workers) { w.SlowStart = true }) }
	frozenInA := func(plan workers, kinds ...health.Kind) trial {
		plan.Check = &health.Check{FailingFor: time.Minute}
		return on(limited(plan, with(budget(0, kinds...), func(b *health.Budget) { b.Scope = filters.InDomain("a") })))
	}
	const deadInB = "m1 in=b node-down since=1h; m2 in=a "
	const crowded = "m1 in=a outdated; m2 in=a outdated; m3 in=b outdated; m4 in=c; m5 in=c"
	everyKind := []health.Kind{health.KindRepair, health.KindRollout, health.KindScaleDown}
	warm := func(machines string) trial {
		return on(with(pool(1, 1, 0, machines), func(w *workers) { w.MinReady = time.Hour }))
	}
	for _, c := range []struct {
		why    string
		trial  trial
		script string
		want   simulate.Law
	}{
		{"one slot", rollouts(plain, threeOld), "delete m1", ""},
		{"for two machines", rollouts(plain, threeOld), "delete m1 m2", simulate.LawBudget},
		{"of another kind", on(limited(pool(3, 0, 3, threeOld), budget(1))), "delete m1 m2", ""},
		{"in each zone", rollouts(func(b *health.Budget) { b.Per = func(m *machine.Snapshot) string { return m.FailureDomain } }, threeOld), "delete m1 m2", ""},
		{"for one zone", rollouts(func(b *health.Budget) { b.Scope = filters.InDomain("a") }, threeOld), "delete m1 m2", ""},
		{"that a deletion holds", rollouts(plain, threeOld+" deleting"), "delete m1", simulate.LawBudget},
		{"or an update", rollouts(plain, threeOld+" updating"), "delete m1", simulate.LawBudget},
		{"or a new machine", rollouts(func(b *health.Budget) { b.CountNotJoined = true }, "m1 outdated; m2; m3 nodeless age=1m"), "delete m1", simulate.LawBudget},
		{"or a missing one", rollouts(func(b *health.Budget) { b.CountNotJoined = true }, "m1 outdated; m2"), "delete m1", simulate.LawBudget},
		{"or a dead one", rollouts(func(b *health.Budget) { b.CountUnavailable = true }, threeOld+" node-down"), "delete m1", simulate.LawBudget},
		{"a frozen scale-down", on(limited(pool(2, 0, 0, three), budget(0, health.KindScaleDown))), "delete m1", simulate.LawBudget},
		{"a frozen repair", on(limited(pool(3, 0, 1, three+" node-down awaiting"), budget(0))), "delete m3", simulate.LawBudget},
		{"a rollout may wait for a frozen scale-down", frozenInA(pool(1, 1, 0, "m1 in=a; m2 in=a; m3 in=b outdated"), health.KindScaleDown), "blocked BudgetFull", ""},
		{"but not for one that can pass the freeze", frozenInA(pool(1, 1, 0, "m1 in=a; m2 in=b; m3 in=b outdated"), health.KindScaleDown), "blocked BudgetFull", simulate.LawProgress},
		{"a repair may wait for a frozen launch that failed", frozenInA(pool(2, 1, 0, deadInB+"nodeless"), health.KindRepair), "blocked BudgetFull", ""},
		{"but not for another frozen repair", frozenInA(pool(2, 1, 0, deadInB+"node-down since=1h"), health.KindRepair), "blocked BudgetFull", simulate.LawProgress},
		{"a spare may wait for the frozen update of an unhealthy machine",
			frozenInA(with(pool(2, 1, 0, "m1 in=a outdated repair-requested; m2 in=b outdated; m3 in=c"), func(w *workers) { w.InPlace = filters.Outdated }), everyKind...), "blocked BudgetFull", ""},
		{"but not beside a surplus of two",
			frozenInA(with(pool(2, 2, 0, "m1 in=a outdated; m2 in=a outdated; m3 in=b outdated; m4 in=c"), func(w *workers) { w.InPlace = filters.Outdated }), everyKind...), "blocked BudgetFull", simulate.LawProgress},
		{"a misplaced machine is a surge too", frozenInA(with(pool(3, 2, 0, crowded), func(w *workers) { w.Rebalance = true }), health.KindRollout), "delete m1", simulate.LawBudget},
		{"as is one that stays", frozenInA(pool(3, 2, 0, crowded), health.KindRollout), "delete m1", simulate.LawBudget},

		{"a protected machine", on(protecting(pool(3, 0, 1, threeOld+" protected"))), "delete m3", simulate.LawValid},
		{"which is a reason to rest", on(protecting(pool(3, 0, 1, three+" outdated protected"))), "blocked Protected", ""},
		{"but not while another could go", on(protecting(pool(3, 0, 1, threeOld+" protected"))), "blocked Protected", simulate.LawProgress},
		{"or a missing one could come", on(protecting(pool(4, 0, 1, three+" outdated protected"))), "blocked Protected", simulate.LawProgress},

		{"an old machine that blipped still counts", warm("m1 outdated; m2 outdated since=1m"), "delete m1", ""},
		{"an unproven one may go", warm("m1 outdated; m2 outdated age=6m since=1m"), "delete m2", ""},
		{"also for another that is unproven", warm("m1 outdated age=9m since=4m; m2 age=6m since=1m"), "delete m1", ""},
		{"a named machine is a part of the rollout", on(with(plane(3, "m1 delete-requested; m2 outdated; m3"), func(c *controlPlane) { c.DeleteFirst = true })), "delete m1", ""},

		{"a slow start adds one", on(slow(pool(3, 3, 0, threeOld))), "create a", ""},
		{"not two", on(slow(pool(3, 3, 0, threeOld))), "create a b", simulate.LawCeiling},
		{"nor does it take two", on(slow(pool(3, 0, 3, threeOld))), "delete m1 m2", simulate.LawFloor},
		{"until two work", on(slow(pool(5, 0, 3, threeOld+"; m4 in=a; m5 in=b"))), "delete m1 m2", ""},

		{"an exempt machine that is marked stops no move", on(with(pool(3, 1, 0, "m1 in=a awaiting exempt; m2 in=a; m3 in=b"), func(w *workers) { w.Rebalance = true })), "none Settled", simulate.LawSpread},
		{"an even spread that stays even", on(pool(3, 1, 0, three+" outdated")), "create c", ""},
		{"and one that does not", on(pool(4, 0, 0, three+"; m4 in=a; m5 in=b")), "delete m3", simulate.LawSpread},
	} {
		trace, err := c.trial(strictly(under()), c.script)
		assert.Equal(t, c.want, lawOf(t, err), "%s: %v\n%v", c.why, err, trace)
	}
}

// A health check beside the plan cannot see the room, so it may give its slot to a machine that must stay.
func TestStrictJudgeAcceptsAMarkThatHasNoRoom(t *testing.T) {
	world := strictly(under())
	world.Check = &health.Check{FailingFor: time.Minute}
	plan := limited(pool(2, 0, 1, "m1 in=a not-ready since=1h; m2 in=b not-ready since=1h awaiting"), budget(1))
	plan.Capacity = map[string]int{"a": 1, "b": 0, "c": 0}
	assert.Equal(t, "NoRoom", story(t, world, plan))
}

func TestAScaleDownMayTakeAMachineThatIsDownForItsUpdate(t *testing.T) {
	world := under(fault{Kind: simulate.Blip, Machine: "m1", For: time.Hour})
	trace, err := on(pool(1, 1, 0, "m1 outdated updating; m2 nodeless age=1m"))(world, "delete m1")
	assert.NoError(t, err, trace)
}

// The first machine of a slow start replaces m3. It must not go where an update will keep a machine.
func TestASlowStartWithUpdatesEndsEven(t *testing.T) {
	for _, seed := range []string{"", "x", "y", "z"} {
		plan := pool(3, 2, 0, threeOld)
		plan.Seed, plan.SlowStart, plan.InPlace = seed, true, filters.InDomain("a", "b")
		assert.Regexp(t, `^\+c@0 .* Settled$`, story(t, strictly(under()), plan), seed)
	}
}

func TestStrictJudgeSeesAMachineDeletedAsItIsCreated(t *testing.T) {
	_, err := strictly(under()).Workers(pool(1, 1, 0, "m1 outdated"), func(plan workers, at time.Time) (rollout.Step, error) {
		if len(plan.Owned) > 1 {
			return rollout.Step{Action: rollout.Delete, Machines: plan.Owned[1:]}, nil
		}
		return plan.Next(at)
	})
	assert.EqualError(t, err, "simulate: law Churn is broken at 0m: new-1 is deleted as soon as it is created")
}

func TestViolationSaysThatTheJoinTimeoutIsTooShort(t *testing.T) {
	hasty := with(pool(3, 0, 1, threeOld), func(w *workers) { w.JoinTimeout = 2 * time.Minute })
	_, err := on(hasty)(under(), "delete m1 m2")
	assert.ErrorContains(t, err, "; the plan's JoinTimeout of 2m ends before a boot, which takes 5m")
}
