package rollout_test

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// The expected steps of these scenarios are model-labelled.

type room = map[string]int

// freeze allows nothing of the kinds from midnight, which is now, until six.
func freeze(kinds ...health.Kind) []health.Budget {
	midnight := func(t time.Time) time.Time { return t.Truncate(24 * time.Hour).Add(24 * time.Hour) }
	return []health.Budget{{Name: "night", Kinds: orRepairs(kinds), Window: health.Window{Next: midnight, Duration: 6 * time.Hour}}}
}

func setBack(ages map[string]time.Duration) (s rollout.Setbacks) {
	for domain, age := range ages {
		s = s.With(domain, ago(age))
	}
	return s
}

const oldInABC = "a1 in=a outdated; b1 in=b outdated; c1 in=c outdated; "

func TestControlPlaneRoom(t *testing.T) {
	hosts := func(c controlPlane, capacity room) controlPlane {
		c.Domains, c.Capacity = abc, capacity
		return c
	}
	avoiding := func(avoid []string, ages map[string]time.Duration) controlPlane {
		return controlPlane{Replicas: 3, Domains: append([]string{""}, abc...), Avoid: avoid, Setbacks: setBack(ages)}
	}
	cannot := func(c *controlPlane) { c.CannotCreate = "no quota" }
	runControlPlane(t, []controlPlaneCase{
		{"a full domain is passed over", hosts(three, room{"a": 1, "b": 1}), oldInABC, "create Replacement c"},
		{"no room anywhere is blocked", hosts(three, room{"a": 1, "b": 1, "c": 1}), oldInABC, "blocked NoRoom"},
		{"also for the first machine", hosts(three, room{"a": 0, "b": 0, "c": 0}), "", "blocked NoRoom"},
		{"deleting first frees a host", hosts(deleteFirst, room{"a": 1, "b": 1, "c": 1}), oldInABC, "delete Outdated a1"},
		{"but not in a closed domain", hosts(deleteFirst, room{"a": 0, "b": 1, "c": 1}), "a1 in=a outdated; b1 in=b; c1 in=c", "blocked NoRoom"},
		{"unless there is room elsewhere", hosts(deleteFirst, room{"a": 0, "b": 2, "c": 1}), oldInABC, "delete Outdated a1"},
		{"a dead machine goes regardless", hosts(three, room{"a": 0, "b": 1, "c": 1}), "a1 in=a dead awaiting; b1 in=b; c1 in=c", "delete Repair a1"},

		{"nothing is created when the caller says so", with(three, cannot), "m1", "blocked CannotCreate"},
		{"nor deleted first", with(deleteFirst, cannot), oldInABC, "blocked CannotCreate"},
		{"but a surplus still goes", with(one, cannot), "m1; m2", "delete ScaleDown m1"},

		{"a setback steers the next machine away", avoiding(nil, map[string]time.Duration{"c": 59 * time.Minute}), "a1 in=a; b1 in=b outdated", "create ScaleUp b"},
		{"for an hour", avoiding(nil, map[string]time.Duration{"c": time.Hour}), "a1 in=a; b1 in=b outdated", "create ScaleUp c"},
		{"of all setbacks the oldest is tried", avoiding(nil, map[string]time.Duration{"a": 3, "b": 2, "c": 1}), "a1 in=a", "create ScaleUp a"},
		{"before an avoided domain", avoiding([]string{"b", "c"}, map[string]time.Duration{"a": 0}), "a1 in=a", "create ScaleUp a"},
	})
}

func TestWorkerRoom(t *testing.T) {
	hosts := func(w workers, capacity room) workers {
		w.Domains, w.Capacity = abc, capacity
		return w
	}
	cannot := func(w *workers) { w.CannotCreate = "no quota" }
	full, aClosed := room{"a": 1, "b": 1, "c": 1}, room{"a": 0, "b": 1, "c": 1}
	runWorkers(t, []workersCase{
		{"as many are created as fit", hosts(rolling(9, 0, 0), room{"a": 1, "b": 0, "c": 0}), "", "create ScaleUp a"},
		{"and then it is blocked", hosts(rolling(9, 0, 0), room{"a": 1, "b": 0, "c": 0}), "a1 in=a", "blocked NoRoom"},
		{"a huge capacity is no limit", hosts(rolling(3, 0, 1), room{"a": 0, "b": math.MaxInt, "c": math.MaxInt}), oldInABC, "delete Outdated a1"},
		{"closing a domain evicts nothing", hosts(rolling(3, 0, 0), aClosed), "a1 in=a; b1 in=b; c1 in=c", "none Settled"},
		{"with no room it deletes first if it may", hosts(rolling(3, 1, 1), full), oldInABC, "delete Outdated a1"},
		{"and is blocked if not", hosts(rolling(3, 1, 0), full), oldInABC, "blocked NoRoom"},
		{"only where that frees a host", hosts(rolling(3, 0, 3), aClosed), oldInABC, "delete Outdated b1 c1"},
		{"one free host replaces one machine", hosts(rolling(3, 0, 3), room{"a": 0, "b": 0, "c": 2}), oldInABC, "delete Outdated a1 c1"},
		{"a working machine waits for room for its repair", hosts(rolling(1, 0, 1), room{"a": 0, "b": 0, "c": 0}), "a1 in=a awaiting check-failed", "blocked NoRoom"},
		{"a dead one does not", hosts(rolling(1, 0, 1), room{"a": 0, "b": 0, "c": 0}), "a1 in=a awaiting node-down", "delete Repair a1"},
		{"a deleting machine keeps its host", with(hosts(rolling(3, 0, 0), full), func(w *workers) { w.CreateWhileDeleting = true }),
			"a1 in=a deleting; b1 in=b; c1 in=c", "wait Deleting a1"},
		{"a machine that has no host is no replacement on its way", with(hosts(budgeted(rolling(9, 0, 0), 1), full), func(w *workers) { w.Budgets[0].CountNotJoined = true }),
			"a1 in=a node-down awaiting; b1 in=b; c1 in=c", "delete Repair a1"},
		{"the blank domain can be full too", workers{Replicas: 1, MaxSurge: health.Count(1), Capacity: room{"": 1}}, "m1 outdated", "blocked NoRoom"},
		{"a setback's domain takes what does not fit elsewhere", with(hosts(rolling(3, 0, 0), room{"a": 1, "b": 0}), func(w *workers) { w.Setbacks = w.Setbacks.With("c", now) }),
			"", "create ScaleUp a c c"},

		{"nothing goes that cannot be replaced", with(rolling(3, 0, 3), cannot), oldInABC, "blocked CannotCreate"},
		{"unless it is surplus", with(rolling(2, 0, 2), cannot), oldInABC, "delete Outdated a1"},
	})
}

func TestSetbacksAreRecorded(t *testing.T) {
	before := setBack(map[string]time.Duration{"a": time.Minute, "b": time.Hour})
	kept := setBack(map[string]time.Duration{"a": time.Minute})
	for machines, want := range map[string]rollout.Setbacks{
		"m1; m2; m3":                                     kept,
		"m1; m2; m3 in=c nodeless awaiting":              kept.With("c", now),
		"m1; m2; m3 nodeless awaiting":                   kept.With("", now),
		"m1; m2; m3 in=c dead awaiting":                  kept,
		"m1; m2; m3; m4 in=c nodeless":                   kept,
		"m1; m2; m3; m4 in=c nodeless outdated":          nil,
		"m1; m2; m3 in=c nodeless outdated awaiting":     nil,
		"m1; m2 nodeless outdated awaiting; new age=2m":  kept,
		"m1; m2 nodeless outdated awaiting; new age=30s": nil,
	} {
		assert.Equal(t, want, explained(t, controlPlane{Replicas: 3, Setbacks: before}, machines).Step.Setbacks, machines)
		assert.Equal(t, want, explained(t, workers{Replicas: 3, Setbacks: before}, machines).Step.Setbacks, machines)
	}
	assert.Equal(t, kept, explained(t, workers{Paused: true, Setbacks: before}, "").Step.Setbacks)
	assert.Len(t, before, 2, "the input changed")
}

func TestAZoneIsNotBlamedWhenEtcdRefusesItsMember(t *testing.T) {
	for dead, want := range map[string]rollout.Setbacks{"in=b dead": nil, "in=a dead": {"a": now}, "in=b api-down": {"a": now}} {
		step := explained(t, controlPlane{Replicas: 5}, "m1; m2; m3; m4 "+dead+"; m5 in=a nodeless awaiting").Step
		assert.Equal(t, "m5", sketch.Names(step.Machines...))
		assert.Equal(t, want, step.Setbacks, dead)
	}
}

func TestSetbacksSurviveJSON(t *testing.T) {
	const stored = `{"c":"2026-06-01T00:00:00Z"}`
	setbacks := rollout.Setbacks{}.With("c", now)
	data, err := json.Marshal(setbacks)
	require.NoError(t, err)
	assert.JSONEq(t, stored, string(data))

	got := rollout.Setbacks{"old": now}
	require.NoError(t, json.Unmarshal([]byte(stored), &got))
	assert.Equal(t, setbacks, got)
	for _, text := range []string{`[]`, `"c"`, `{"c":1}`, `{"c":"today"}`, `{"c":null}`} {
		assert.ErrorContains(t, json.Unmarshal([]byte(text), &got), "rollout: Setbacks", text)
		assert.Equal(t, setbacks, got)
	}
}

func TestControlPlanePace(t *testing.T) {
	warm := func(c *controlPlane) { c.MinReady = 10 * time.Minute }
	frozen := func(replicas int, kinds ...health.Kind) controlPlane {
		return controlPlane{Replicas: replicas, Budgets: freeze(kinds...)}
	}
	runControlPlane(t, []controlPlaneCase{
		{"a new machine warms up first", with(three, warm), oldInABC + "new since=1m", "wait WarmingUp new +9m0s"},
		{"with no Since, after the longest boot", with(three, warm), oldInABC + "new age=2m", "wait WarmingUp new +28m0s"},
		{"and then counts", with(three, warm), oldInABC + "new since=10m", "delete Outdated a1"},
		{"also when deleting first", with(deleteFirst, warm), "m1 outdated; m2 outdated; new since=1m", "wait WarmingUp new +9m0s"},
		{"a dead voter does not wait for it", with(three, warm), "m1 dead awaiting; m2; new since=1m", "delete Repair m1"},
		{"nor does a scale-up", with(three, warm), "new since=1m", "create ScaleUp -"},

		{"a deletion has an hour", three, "m1 deleting=59m; m2", "wait Deleting m1 +1m0s"},
		{"and is then stuck", three, "m1 deleting=1h; m2 deleting", "blocked DeletionStuck m1"},
		{"which can be set", controlPlane{DeletionTimeout: 2 * time.Hour}, "m1 deleting=1h", "wait Deleting m1 +1h0m0s"},

		{"a freeze stops the surge", frozen(3, health.KindRollout), oldInABC, "wait Window a1 b1 c1 +6h0m0s"},
		{"and the deletion", frozen(3, health.KindRollout), oldInABC + "new", "wait Window a1 b1 c1 +6h0m0s"},
		{"but no repair", frozen(3, health.KindRollout), "m1 outdated dead awaiting; m2 outdated; m3", "delete Repair m1"},
		{"nor its replacement", frozen(3, health.KindRollout), "m2 outdated; m3", "create ScaleUp -"},
		{"nor a scale-down", frozen(1, health.KindRollout), oldInABC, "delete ScaleDown a1"},
		{"which has a freeze of its own", frozen(1, health.KindScaleDown), oldInABC, "wait Window a1 b1 c1 +6h0m0s"},
		{"it hides no lost quorum", frozen(3, health.KindRollout), "m1 outdated; m2 dead; m3 dead", "blocked QuorumLost m2 m3 +6h0m0s"},
		{"a budget without a window blocks", controlPlane{Replicas: 1, Budgets: []health.Budget{{Name: "b", Kinds: []health.Kind{health.KindRollout}}}}, "m1 outdated", "blocked BudgetFull m1"},
		{"or defers a repair", controlPlane{Replicas: 1, Budgets: []health.Budget{{Name: "b"}}}, "m1 awaiting", "blocked RepairDeferred m1"},
	})
}

func TestWorkerPace(t *testing.T) {
	const twoEach = oldInABC + "a2 in=a outdated; b2 in=b outdated; c2 in=c outdated; "
	warm := func(w *workers) { w.MinReady = 10 * time.Minute }
	byZone := func(w workers) workers {
		w.Domains, w.OneDomainAtATime = abc, true
		return w
	}
	frozen := func(w workers, kinds ...health.Kind) workers {
		w.Budgets = freeze(kinds...)
		return w
	}
	shared := func(w workers) workers { return limited(w, 1, everyKind...) }
	breaker := func(w *workers) { w.Breakers = []health.Breaker{{Name: "b", MaxUnhealthy: health.Count(1)}} }
	runWorkers(t, []workersCase{
		{"a new machine warms up first", with(rolling(3, 1, 0), warm), oldInABC + "new since=1m", "wait WarmingUp new +9m0s"},
		{"also for an old one that looks dead", with(rolling(1, 1, 0), warm), "m1 outdated node-down; new since=1m", "wait WarmingUp new +9m0s"},
		{"and for a repair", with(rolling(1, 1, 0), warm), "m1 awaiting; new since=1m", "wait WarmingUp new +9m0s"},
		{"a scale-down does not wait for it", with(rolling(1, 1, 0), warm), "m1 since=1m; m2 since=1m", "delete ScaleDown m1"},
		{"and at rest nobody does", with(rolling(1, 1, 0), warm), "m1 since=1m", "none Settled"},

		{"one domain at a time", byZone(rolling(6, 0, 3)), twoEach, "delete Outdated a1 a2"},
		{"its surge goes there", byZone(rolling(6, 3, 0)), twoEach, "create Replacement a a"},
		{"its holes are filled", byZone(rolling(4, 0, 2)), "b1 in=b outdated; c1 in=c outdated; c2 in=c outdated", "create Replacement a"},
		{"no other goes until it is whole", byZone(rolling(3, 0, 3)), "a1 in=a nodeless age=1m; b1 in=b outdated; c1 in=c outdated", "wait Joining a1 +19m0s"},
		{"or while it drains", byZone(rolling(2, 0, 2)), "a1 in=a deleting; b1 in=b outdated", "wait Deleting a1"},
		{"it may itself go on", byZone(rolling(3, 0, 3)), "a1 in=a outdated; b1 in=b outdated; b2 in=b nodeless age=1m", "delete Outdated b1"},
		{"a domain that was begun is finished", byZone(rolling(4, 0, 1)), "a1 in=a outdated; a2 in=a outdated; b1 in=b outdated; b2 in=b", "delete Outdated b1"},
		{"after one with a dead machine", byZone(rolling(4, 0, 1)), "a1 in=a outdated; a2 in=a outdated node-down; b1 in=b outdated; b2 in=b", "delete Outdated a2"},

		{"a replacement waits for a drain", rolling(1, 0, 0), "m1 deleting", "wait Deleting m1"},
		{"unless it need not", workers{Replicas: 1, CreateWhileDeleting: true}, "m1 deleting", "create ScaleUp -"},
		{"a stuck deletion is said", rolling(1, 0, 0), "m1 deleting=336h", "blocked DeletionStuck m1"},

		{"a freeze stops the rollout", frozen(rolling(3, 0, 1), health.KindRollout), oldInABC, "wait Window a1 b1 c1 +6h0m0s"},
		{"and its surge", frozen(rolling(1, 1, 0), health.KindRollout), "m1 outdated", "wait Window m1 +6h0m0s"},
		{"even for a protected machine", frozen(rolling(1, 1, 0), health.KindRollout), "m1 outdated protected", "blocked Protected m1 +6h0m0s"},
		{"a surge that exists is no surplus", frozen(rolling(1, 1, 0), health.KindRollout), "m1 outdated delete-requested; new", "wait Window m1 +6h0m0s"},
		{"but the pool still shrinks", frozen(rolling(2, 1, 0), health.KindRollout), oldInABC, "delete ScaleDown a1"},
		{"and is still repaired", frozen(rolling(1, 1, 0), health.KindRollout), "m1 outdated node-down awaiting", "delete Repair m1"},
		{"a freeze on scale-downs", frozen(rolling(1, 0, 1), health.KindScaleDown), "m1; m2 delete-requested", "wait Window m2 +6h0m0s"},
		{"is not got round by a rollout", frozen(rolling(2, 0, 1), health.KindScaleDown), oldInABC, "wait Window a1 +6h0m0s"},
		{"a freeze on repairs is a wait too", frozen(rolling(1, 0, 1)), "m1 node-down awaiting", "wait Window m1 +6h0m0s"},
		{"a pool at rest has no time to wait for", frozen(rolling(1, 0, 1), health.KindRollout), "m1", "none Settled"},

		{"a budget slows a rollout", shared(rolling(3, 0, 3)), oldInABC, "delete Outdated a1"},
		{"and its surge", shared(rolling(3, 3, 0)), oldInABC, "create Replacement -"},
		{"and a scale-down", shared(rolling(0, 0, 0)), "m1; m2", "delete ScaleDown m1"},
		{"a dead machine gets the slot first", shared(rolling(2, 0, 1)), "m1 awaiting; m2 outdated node-down", "delete Outdated m2"},
		{"a machine that cannot be replaced gets none", with(shared(rolling(3, 0, 1)), func(w *workers) { w.Domains, w.Capacity = abc, room{"a": 0, "b": 1, "c": 1} }),
			oldInABC, "delete Outdated b1"},
		{"nor one whose domain must wait", byZone(shared(rolling(3, 0, 1))), "a1 in=a outdated; b1 in=b outdated; b2 in=b", "delete Outdated b1"},

		{"a breaker halts a rollout", with(rolling(3, 1, 3), breaker), "m1 outdated; m2 outdated node-down; m3 outdated node-down", "blocked BreakerTripped m1 m2 m3"},
		{"only above its limit", with(rolling(2, 0, 1), breaker), "m1 outdated; m2 outdated node-down", "delete Outdated m2"},
	})
}

func TestBadPacingDeletesNothing(t *testing.T) {
	surplus, stuck := sketch.Machines("m1; m2; m3"), []health.Budget{{Name: "b", Window: health.Window{Duration: time.Hour}}}
	for want, plans := range map[string][2]planner{
		`Capacity["a"] -1 is negative`:     {controlPlane{Owned: surplus, Capacity: room{"a": -1}}, workers{Owned: surplus, Capacity: room{"a": -1}}},
		`Setbacks["a"] is the zero time`:   {controlPlane{Owned: surplus, Setbacks: rollout.Setbacks{"a": {}}}, workers{Owned: surplus, Setbacks: rollout.Setbacks{"a": {}}}},
		"MinReady -1ns is negative":        {workers{MinReady: -1}, workers{Owned: surplus, MinReady: -1}},
		"DeletionTimeout -1ns is negative": {controlPlane{Owned: surplus, DeletionTimeout: -1}, workers{Owned: surplus, DeletionTimeout: -1}},
		"UpdateTimeout -1ns is negative":   {controlPlane{Owned: surplus, UpdateTimeout: -1}, workers{Owned: surplus, UpdateTimeout: -1}},
		"FailingFor -1ns is negative":      {controlPlane{Owned: surplus, Check: &health.Check{FailingFor: -1}}, workers{Check: &health.Check{FailingFor: -1}}},
		`budget "b": Window.Next is nil`:   {controlPlane{Owned: surplus, Replicas: 3, Budgets: stuck}, workers{Owned: surplus, Replicas: 1, Budgets: stuck}},
	} {
		for _, plan := range plans {
			step, err := plan.Next(now)
			assert.ErrorContains(t, err, want)
			assert.Equal(t, rollout.Step{}, step)
		}
	}
}
