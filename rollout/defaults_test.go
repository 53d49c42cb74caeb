package rollout_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// These scenarios are what the shortest program gets. The expected steps are model-labelled.

const lost = " node-unknown since=1h"

func TestAMachineThatHasNotStartedGetsItsJoinTimeout(t *testing.T) {
	two := checking(rolling(2, 0, 1))
	onConditions := with(two, func(w *workers) {
		w.Check = &health.Check{NodeConditions: []health.Timeout{{Type: "Ready", Status: "False", After: time.Minute}}}
	})
	runWorkers(t, []workersCase{
		{"it registered early", two, "m1; new not-ready age=10m since=8m", "wait Joining new +10m0s"},
		{"and is then a failed start", two, "m1; new not-ready age=20m since=18m", "delete Repair new"},
		{"at once if its node is deleted", two, "m1; new node-deleted age=5m since=0s", "delete Repair new"},
		{"a later failure gets only its own timeout", two, "m1; m2 not-ready age=26m since=5m", "delete Repair m2"},
		{"no condition cuts that time short", onConditions, "m1; new node-down age=10m Ready=False/8m", "wait Joining new +10m0s"},
		{"nor does a slow clock", two, "m1; new node-down age=2m since=46m", "wait Joining new +18m0s"},
		{"nor a short StartupTimeout", with(two, func(w *workers) { w.Check = &health.Check{FailingFor: 1, StartupTimeout: time.Minute} }),
			"m1; new node-down age=10m since=9m30s", "wait Joining new +10m0s"},
	})
	runControlPlane(t, []controlPlaneCase{
		{"a server too", controlPlane{Replicas: 3, Check: fiveMinutes}, "m1; m2; new api-down age=10m since=8m", "wait Joining new +10m0s"},
	})
}

func TestRepairsCannotEmptyAPool(t *testing.T) {
	three := checking(rolling(3, 0, 3))
	runWorkers(t, []workersCase{
		{"no more at once than there are working machines", checking(rolling(5, 0, 5)), "a; b; m1" + lost + "; m2" + lost + "; m3" + lost, "delete Repair m1 m2"},
		{"and at least one", three, "m1" + lost + "; m2" + lost + "; m3" + lost, "delete Repair m1"},
		{"a repair lasts until its replacement works", three, "m1" + lost + "; m2" + lost + "; new node-unknown age=4m since=2m", "wait Joining new +16m0s"},
		{"even if that is outdated by then", with(three, func(w *workers) { w.Budgets = freeze(health.KindRollout) }),
			"m1 outdated" + lost + "; m2 outdated" + lost + "; new outdated node-unknown age=4m since=2m", "wait Joining new +16m0s"},
		{"and until it has warmed up", with(three, func(w *workers) { w.MinReady = time.Hour }), "m1" + lost + "; m2" + lost + "; new age=9m since=4m", "wait RepairDeferred m1 m2 +56m0s"},
		{"an old machine that blipped holds no slot", with(three, func(w *workers) { w.MinReady = time.Hour }), "m1" + lost + "; m2" + lost + "; m3 since=4m", "delete Repair m1"},
		{"the newest failed start goes first", three, "m1" + lost + "; m2 nodeless age=2h; m3 node-down age=1h since=55m", "delete Repair m3"},
		{"one that is exempt needs a person", three, "m1" + lost + "; m2" + lost + "; new nodeless exempt age=1h", "blocked RepairDeferred m1 m2"},
		{"a replica with no host holds no slot", with(checking(rolling(4, 0, 1)), func(w *workers) { w.Capacity = room{"": 3} }), "m1; m2; m3" + lost, "delete Repair m3"},
	})
}

func TestAPlansOwnRepairNeedsAHost(t *testing.T) {
	const sick, marked = "m1; m2; m3 dead since=1h", "m1; m2; m3 dead since=1h awaiting"
	pool, servers := checking(rolling(3, 0, 1)), controlPlane{Replicas: 3, Check: fiveMinutes}
	runWorkers(t, []workersCase{
		{"its own will do", with(pool, func(w *workers) { w.Capacity = room{"": 3} }), sick, "delete Repair m3"},
		{"none is blocked", with(pool, func(w *workers) { w.CannotCreate = "no quota" }), sick, "blocked CannotCreate"},
		{"a mark is still obeyed", with(pool, func(w *workers) { w.CannotCreate = "no quota" }), marked, "delete Repair m3"},
	})
	runControlPlane(t, []controlPlaneCase{
		{"its own will do", with(servers, func(c *controlPlane) { c.Capacity = room{"": 3} }), sick, "delete Repair m3"},
		{"none is blocked", with(servers, func(c *controlPlane) { c.CannotCreate = "no quota" }), sick, "blocked CannotCreate"},
		{"a mark is still obeyed", with(servers, func(c *controlPlane) { c.CannotCreate = "no quota" }), marked, "delete Repair m3"},
	})
}

func TestARequestedRepairSurvivesABlip(t *testing.T) {
	const requested, booting = "x awaiting repair-requested node-unknown", "; new nodeless age=1m"
	runWorkers(t, []workersCase{
		{"it gets five minutes", rolling(1, 1, 0), requested + " since=10s" + booting, "wait Joining new +4m50s"},
		{"and no more", rolling(1, 1, 0), requested + " since=5m" + booting, "delete Repair x"},
		{"nor any once its replacement works", rolling(1, 1, 0), requested + " since=10s; new", "delete Repair x"},
		{"with no Since, it waits for the replacement that is starting", rolling(1, 1, 0), requested + booting, "wait Joining new +19m0s"},
		{"with no host, it stays for as long", with(rolling(1, 0, 1), func(w *workers) { w.CannotCreate = "no quota" }), requested + " since=1m", "blocked CannotCreate +4m0s"},
	})
}

func TestInAnOutageTheNewestGoFirst(t *testing.T) {
	const worked, bad = "old outdated node-unknown since=10m", "; bad outdated node-unknown age=1h since=1h"
	runWorkers(t, []workersCase{
		{"the oldest worked last", rolling(2, 0, 1), worked + bad, "delete Outdated bad"},
		{"not while one is available", rolling(3, 0, 1), worked + bad + "; m3 outdated", "delete Outdated old"},
	})
}

func TestInAnOutageTheSurplusIsWhatNeverWorked(t *testing.T) {
	two := rolling(2, 0, 1)
	runWorkers(t, []workersCase{
		{"the statuses are wiped", two, "m1 nodeless; m2 nodeless; n1 nodeless age=1m; n2 nodeless age=1m", "delete ScaleDown n1 n2"},
		{"every node is unknown", two, "m1 node-unknown; m2 node-unknown; n1 node-unknown age=3m", "delete ScaleDown n1"},
		{"the connection is down", rolling(1, 0, 1), "m1 unobservable; n1 unobservable age=3m", "delete ScaleDown n1"},
		{"otherwise the policy decides", two, "m1; m2 node-unknown; n1 node-unknown age=3m", "delete ScaleDown m2"},
	})
}

func TestAControlPlaneFinishesOneRepairFirst(t *testing.T) {
	const down, failed = " node-unknown since=30m", "new node-unknown age=21m since=19m"
	three, external := controlPlane{Replicas: 3, Check: fiveMinutes}, controlPlane{Replicas: 3, Check: fiveMinutes, Topology: machine.ExternalEtcd}
	runControlPlane(t, []controlPlaneCase{
		{"the failed start goes", three, "m1" + down + "; m2" + down + "; " + failed, "delete Repair new"},
		{"under marks too", controlPlane{Replicas: 3}, "m1 awaiting" + down + "; m2; " + failed + " awaiting", "delete Repair new"},
		{"the others stay if it cannot go", three, "m1" + down + "; m2; " + failed + " exempt", "blocked BrokenMachine new"},
		{"unless they are marked", controlPlane{Replicas: 3}, "m1 awaiting" + down + "; m2; " + failed, "delete Repair m1"},
		{"a dead voter does not wait", three, "m1 dead since=30m; m2; " + failed, "delete Repair m1"},
		{"nor does one that is down, for a machine that stays", external, "m1 dead since=30m; m2; new dead age=21m since=19m exempt", "delete Repair m1"},
		{"with external etcd the replacement comes first", external, "m1 api-down since=30m; m2", "create ScaleUp -"},
	})
}

func TestAServerWhoseStatusIsTheLastToReturnGetsItsGrace(t *testing.T) {
	const machines = "m1 outdated; m2 outdated; m3 outdated nodeless"
	runControlPlane(t, []controlPlaneCase{
		{"from the start of the observation", controlPlane{Replicas: 3, ObservedSince: ago(time.Minute)}, machines, "wait Grace m3 +4m0s"},
		{"and no longer", controlPlane{Replicas: 3, ObservedSince: ago(5 * time.Minute)}, machines, "delete Outdated m3"},
	})
}

func TestAFailedStartRecordsASetback(t *testing.T) {
	for machines, want := range map[string]rollout.Setbacks{
		"m1; new in=c node-down age=20m since=18m": {"c": now},
		"m1; new node-deleted age=5m since=0s":     {"": now},
		"m1; m2 in=c" + lost:                       nil,
	} {
		assert.Equal(t, want, explained(t, checking(rolling(2, 0, 1)), machines).Step.Setbacks, machines)
	}
}

func TestASetbackOutlastsThreeJoinTimeouts(t *testing.T) {
	slow := func(age time.Duration) workers {
		return workers{Replicas: 3, Domains: abc, JoinTimeout: time.Hour, Setbacks: rollout.Setbacks{"c": ago(age)}}
	}
	runWorkers(t, []workersCase{
		{"it is in force", slow(179 * time.Minute), "a1 in=a; b1 in=b outdated", "create Replacement b"},
		{"and then runs out", slow(3 * time.Hour), "a1 in=a; b1 in=b outdated", "create Replacement c"},
	})
}

func TestStartsThatKeepFailingAreBlocked(t *testing.T) {
	after := func(domains []string, failed ...string) workers {
		w := workers{Replicas: 2, Domains: domains}
		for _, domain := range failed {
			w.Setbacks = w.Setbacks.With(domain, ago(50*time.Minute))
		}
		return w
	}
	const booting = "m1 in=a; new in=c nodeless age=1m"
	runWorkers(t, []workersCase{
		{"one domain may be at fault", after(abc, "b"), booting, "wait Joining new +19m0s"},
		{"two are not", after(abc, "a", "b"), booting, "blocked Joining new +10m0s"},
		{"nor is the only one", after(nil, ""), "m1; new nodeless age=1m", "blocked Joining new +10m0s"},
		{"or the only one with room", after(abc, "c"), booting, "blocked Joining new +10m0s"},
		{"unless a machine has started since", after(nil, ""), "m1 age=40m; new nodeless age=1m", "wait Joining new +19m0s"},
		{"it still tries again", after(nil, ""), "m1", "create ScaleUp -"},
	})
	runControlPlane(t, []controlPlaneCase{
		{"a control plane too", controlPlane{Replicas: 2, Domains: abc, Setbacks: after(abc, "a", "b").Setbacks}, booting, "blocked Joining new +10m0s"},
	})
}

func TestADomainInWhichAllAreDeadIsAvoided(t *testing.T) {
	const deadInC = "c1 in=c outdated protected awaiting node-down; c2 in=c outdated protected awaiting node-down; "
	pool := with(zoned(rolling(6, 0, 0)), func(w *workers) { w.Budgets = freeze(health.KindRollout) })
	runWorkers(t, []workersCase{
		{"while a worker works elsewhere", pool, deadInC + "a1 in=a; a2 in=a; b1 in=b", "create ScaleUp b"},
		{"not if none does", pool, deadInC + "a1 in=a node-down; a2 in=a node-down; b1 in=b node-down", "create ScaleUp c"},
		{"nor if one works there", with(pool, func(w *workers) { w.Replicas++ }), deadInC + "c3 in=c outdated; a1 in=a; a2 in=a; b1 in=b", "create ScaleUp c"},
		{"it is tried before a domain with a setback", with(pool, func(w *workers) { w.Setbacks = rollout.Setbacks{"a": now, "b": now} }),
			deadInC + "a1 in=a; a2 in=a; b1 in=b", "create ScaleUp c"},
	})
}

func TestAControlPlaneWarmsUpByDefault(t *testing.T) {
	const fresh = "new age=6m since=1m"
	runControlPlane(t, []controlPlaneCase{
		{"for five minutes", three, oldInABC + fresh, "wait WarmingUp new +4m0s"},
		{"unless that is switched off", controlPlane{Replicas: 3, MinReady: -1}, oldInABC + fresh, "delete Outdated a1"},
		{"with no Since, after the longest boot", three, oldInABC + "new age=12m", "wait WarmingUp new +13m0s"},
		{"or after its update", fixed(3), "m1 outdated; m2 outdated; x updated=1m", "wait WarmingUp x +4m0s"},
		{"only in a rollout", three, "m1; x api-down awaiting; " + fresh, "delete Repair x"},
		{"it holds the surge", three, "m1 outdated; m2 outdated; " + fresh, "wait WarmingUp new +4m0s"},
		{"also after a second change of the spec", three, "m1 outdated; m2 outdated; " + fresh + " outdated", "wait WarmingUp new +4m0s"},
		{"and a create that takes the majority", controlPlane{Replicas: 5}, "m1 outdated; m2 outdated; " + fresh, "wait WarmingUp new +4m0s"},
		{"but not one that leaves it", controlPlane{Replicas: 5}, "m1 outdated; m2 outdated; m3 outdated; " + fresh, "create ScaleUp -"},
		{"nor one where there is none", three, "m1 outdated; " + fresh, "create ScaleUp -"},
	})
}

func TestACreateIsRecheckedWhenAnyVoterHasProvedItself(t *testing.T) {
	runControlPlane(t, []controlPlaneCase{{
		"also one that is not sound", controlPlane{Replicas: 7},
		"m1 outdated; m2 outdated; m3 outdated; m4 outdated age=1m; m5 outdated node-down updated=2m", "wait WarmingUp m4 +3m0s",
	}})
}

func TestAFailureOfUnknownAgeIsNotLasting(t *testing.T) {
	const old = "m1 outdated; m2 outdated; x outdated "
	back := controlPlane{Replicas: 3, Check: &health.Check{ObservedSince: ago(time.Minute)}}
	runControlPlane(t, []controlPlaneCase{
		{"it costs no voter", three, old + "dead", "blocked Grace x"},
		{"nor does a status that is missing", three, old + "no-etcd since=1h", "blocked Unobservable x"},
		{"a check says that it cannot time it", controlPlane{Replicas: 3, Check: fiveMinutes}, "m1; m2; x dead", "blocked Grace x"},
		{"the grace starts afresh after an outage", back, old + "dead since=1h", "wait Grace x +4m0s"},
	})
	assert.Contains(t, explained(t, three, old+"dead").Step.String(), "Since is not set")
}

func TestAControlPlaneUndoesItsDetour(t *testing.T) {
	const detour = "a1 in=a; a2 in=a; b1 in=b"
	failedIn := func(age time.Duration) controlPlane {
		return controlPlane{Replicas: 3, Domains: abc, Setbacks: rollout.Setbacks{"c": ago(age)}}
	}
	recent, over := failedIn(time.Minute), failedIn(2*time.Hour)
	for _, c := range []struct {
		controlPlaneCase
		keeps bool
	}{
		{controlPlaneCase{"not before the setback has run out", recent, detour, "none Settled +59m0s"}, true},
		{controlPlaneCase{"then it tries", over, detour, "create Replacement c"}, true},
		{controlPlaneCase{"also under DeleteFirst", with(over, func(c *controlPlane) { c.DeleteFirst = true }), detour, "create Replacement c"}, true},
		{controlPlaneCase{"and only there", with(over, func(c *controlPlane) { c.Domains = []string{"a", "b", "c", "d", "e"} }), detour, "create Replacement c"}, true},
		{controlPlaneCase{"but not beside a broken machine", over, detour + " degraded", "none Degraded b1"}, true},
		{controlPlaneCase{"it waits for the new machine", over, detour + "; new in=c nodeless age=1m", "wait Joining new +19m0s"}, true},
		{controlPlaneCase{"and for its warm-up", over, detour + "; new in=c age=6m since=1m", "wait WarmingUp new +4m0s"}, true},
		{controlPlaneCase{"one machine moves", over, detour + "; new in=c age=10m since=5m", "delete Outdated a1"}, true},
		{controlPlaneCase{"which ends it", over, "a2 in=a; b1 in=b; new in=c age=12m", "none Settled"}, false},
		{controlPlaneCase{"a try that fails goes, with no check", over, detour + "; new in=c nodeless age=20m", "delete ScaleDown new"}, false},
		{controlPlaneCase{"or with one", with(over, func(c *controlPlane) { c.Check = fiveMinutes }), detour + "; new in=c nodeless age=20m", "delete Repair new"}, false},
		{controlPlaneCase{"a skew that it finds is left alone", controlPlane{Replicas: 3, Domains: abc}, detour, "none Settled"}, false},
	} {
		runControlPlane(t, []controlPlaneCase{c.controlPlaneCase})
		assert.Equal(t, c.keeps, len(explained(t, c.plan, c.machines).Step.Setbacks) > 0, c.why)
	}
}

func TestForgottenFieldsDeleteNothing(t *testing.T) {
	forgotJoined := sketch.Machines("m1 nodeless")
	forgotJoined[0].Node = machine.Healthy
	for want, plan := range map[string]planner{
		"set Replicas, or ScaleToZero": workers{Owned: sketch.Machines("m1 delete-requested; m2")},
		"Joined is false":              workers{Owned: forgotJoined, Replicas: 1, Check: fiveMinutes},
		"use KindRollout":              controlPlane{Replicas: 1, Budgets: freeze("rollout")},
	} {
		_, err := plan.Next(now)
		assert.ErrorContains(t, err, want)
	}
	noKinds := []health.Budget{{Name: "freeze"}}
	runWorkers(t, []workersCase{
		{"zero may be meant", workers{ScaleToZero: true}, "m1; m2", "delete ScaleDown m1 m2"},
		{"or every machine named", workers{}, "m1 delete-requested; m2 deleting=1m", "delete ScaleDown m1"},
		{"a freeze with no kinds stops all", workers{Replicas: 1, Budgets: noKinds}, "m1 outdated", "blocked BudgetFull m1"},
	})
	runControlPlane(t, []controlPlaneCase{
		{"an empty list starts no second cluster", three, "", "blocked NothingServing"},
		{"zero replicas cost no voter", controlPlane{}, "m1; m2; m3 dead awaiting", "blocked LastMachine m1 m2 m3"},
	})
}

func TestAMoveCreatesFirst(t *testing.T) {
	const uneven = "a1 in=a; a2 in=a; b1 in=b"
	pool := workers{Replicas: 3, Domains: abc, Rebalance: true}
	frozen := with(pool, func(w *workers) { w.MaxSurge, w.Budgets = health.Count(2), freeze(health.KindRollout) })
	runWorkers(t, []workersCase{
		{"even with no surge", pool, uneven, "create Replacement c"},
		{"whatever may be unavailable", with(pool, func(w *workers) { w.MaxUnavailable = health.Count(3) }), uneven + "; new in=c nodeless age=1m", "wait Joining new +19m0s"},
		{"it does not rely on a machine that goes next", with(pool, func(w *workers) { w.Replicas = 2 }), "a1 in=a outdated; b1 in=b; b2 in=b", "delete Outdated a1"},
		{"an outdated machine earns no such surge", pool, oldInABC, "delete Outdated a1"},
		{"a blank domain is a missing status", pool, "a1 in=a; b1 in=b; m3", "none Settled"},
		{"an exempt machine stops no move", pool, "a1 in=a awaiting exempt; a2 in=a; b1 in=b", "create Replacement c"},
		{"a freeze holds the surge that it leaves", frozen, oldInABC + "c2 in=c; c3 in=c", "wait Window a1 b1 c1 c2 +6h0m0s"},
	})
	runControlPlane(t, []controlPlaneCase{
		{"even under DeleteFirst", controlPlane{Replicas: 3, Domains: abc, Rebalance: true, DeleteFirst: true}, uneven, "create Replacement c"},
	})
}

func TestACorrectedSpecGetsPastABreaker(t *testing.T) {
	const bad = "bad1 outdated nodeless; bad2 outdated node-down age=1h since=55m; "
	pool := with(rolling(3, 0, 2), func(w *workers) { w.Breakers = []health.Breaker{{Name: "storm", MaxUnhealthy: health.Count(1)}} })
	runWorkers(t, []workersCase{
		{"as a rollout", pool, bad + "old outdated", "delete Outdated bad1 bad2"},
		{"or as a repair", checking(pool), bad + "old outdated", "delete Repair bad2"},
		{"unless no machine works", pool, bad + "old outdated" + lost, "blocked BreakerTripped bad1 bad2 old"},
	})
}

func TestBlockedMeansThatAPersonIsNeeded(t *testing.T) {
	forEver := func(name string) []health.Budget { return append(freeze(everyKind...), health.Budget{Name: name}) }
	runWorkers(t, []workersCase{
		{"of several budgets the longest speaks", workers{Replicas: 1, Budgets: forEver("z")}, "m1 outdated", "blocked BudgetFull m1 +6h0m0s"},
		{"whatever its name", workers{Replicas: 1, Budgets: forEver("a")}, "m1 outdated", "blocked BudgetFull m1 +6h0m0s"},
	})
	runControlPlane(t, []controlPlaneCase{
		{"young voters that leave no quorum", three, "m1; m2 dead age=15m since=8m; m3 dead age=15m since=8m", "blocked QuorumLost m2 m3 +5m0s"},
		{"a quorum in doubt", controlPlane{Replicas: 2}, "m1; m2 nodeless", "blocked BrokenMachine m2"},
		{"a dead voter that holds a deletion", three, "m1 deleting=10m; m2; m3 dead since=5m", "blocked DeletionStuck m1 m3"},
		{"once its grace is over", three, "m1 deleting=10m; m2; m3 dead since=1m", "wait Deleting m1 +4m0s"},
	})
}

func TestPoolsQueueForASlot(t *testing.T) {
	second := of(rolling(1, 0, 1), "b1 outdated")
	for machines, want := range map[string]string{
		"a1 updating updated=1m": "wait BudgetFull b1 +59m0s",
		"a1 deleting=1m":         "wait BudgetFull b1 +59m0s",
		"a1 updating updated=1h": "blocked BudgetFull b1",
		"a1 deleting=1h":         "blocked BudgetFull b1",
	} {
		steps, err := rollout.Fleet{Pools: []planner{of(rolling(1, 0, 1), machines), second}, Budgets: oneAtOnce}.Next(now)
		require.NoError(t, err)
		assert.Equal(t, want, outcome(steps[1]), machines)
	}
}

func TestSlotsOfAFleet(t *testing.T) {
	failing, outdated := of(checking(rolling(2, 0, 1)), "a1 nodeless; a2 nodeless"), of(rolling(1, 0, 1), "b1 outdated")
	ownBudget := with(failing.(workers), func(w *workers) {
		w.Budgets = []health.Budget{{Name: "own", Max: health.Count(1), CountNotJoined: true}}
	})
	sick := of(three, "s1; s2; s3 api-down since=1h")
	for _, c := range []struct {
		why   string
		fleet rollout.Fleet
		want  string
	}{
		{"a failed start comes after all other work", rollout.Fleet{Pools: []planner{failing, outdated}, Budgets: oneAtOnce}, "wait RepairDeferred a1 a2; delete Outdated b1"},
		{"a repair that gets the slot is made", rollout.Fleet{Pools: []planner{ownBudget}, Budgets: oneAtOnce}, "delete Repair a2"},
		{"a failing API server trips a breaker", rollout.Fleet{Pools: []planner{outdated, sick}, Breakers: []health.Breaker{{Name: "b"}}}, "blocked BreakerTripped b1; none Degraded s3"},
		{"and counts as unavailable", rollout.Fleet{Pools: []planner{outdated, sick}, Budgets: []health.Budget{{Name: "b", Max: health.Count(1), CountUnavailable: true}}},
			"blocked BudgetFull b1; none Degraded s3"},
	} {
		steps, err := c.fleet.Next(now)
		require.NoError(t, err)
		assert.Equal(t, c.want, outcomes(steps), c.why)
	}
}

func TestASentenceOfAFleetDoesNotGrowWithIt(t *testing.T) {
	allocations := func(pools int) float64 {
		fleet := rollout.Fleet{Budgets: []health.Budget{{Name: "shared", Max: health.Percent(10)}}}
		for i := range pools {
			fleet.Pools = append(fleet.Pools, manyWorkers(fmt.Sprint(i, "-"), 30, 3))
		}
		fleet.Pools = append(fleet.Pools, manyWorkers("last", 4, 3))
		steps, err := fleet.Next(now)
		require.NoError(t, err)
		require.Contains(t, steps[pools].String(), "kept for")
		return testing.AllocsPerRun(1, func() { _ = steps[pools].String() })
	}
	assert.InDelta(t, allocations(100), allocations(1000), 0)
}
