package rollout_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// These scenarios are of a plan's own marks: Check and Rebalance. The expected steps are model-labelled.

var fiveMinutes = &health.Check{FailingFor: 5 * time.Minute}

func checking(w workers) workers {
	w.Check = fiveMinutes
	return w
}

func TestWorkersCheckThemselves(t *testing.T) {
	const down = " node-unknown since=1h"
	storm := func(w *workers) { w.Breakers = []health.Breaker{{Name: "storm", MaxUnhealthy: health.Count(1)}} }
	untilJoined := func(w *workers) {
		w.Budgets = append(w.Budgets, health.Budget{Name: "one", Max: health.Count(1), Kinds: everyKind[:1], CountNotJoined: true})
	}
	two := checking(rolling(2, 1, 0))
	fleet := with(inPlace(checking(limited(rolling(2, 0, 1), 0))), func(w *workers) { w.CannotCreate = "a fixed fleet" })
	runWorkers(t, []workersCase{
		{"a failure gets its time", two, "m1; m2 node-down since=4m", "none Degraded m2 +1m0s"},
		{"and is then repaired", two, "m1; m2 node-down since=5m", "delete Repair m2"},
		{"unless its start is not known", two, "m1; m2 node-down", "blocked Grace m2"},
		{"or the machine cannot be seen", two, "m1; m2 unobservable" + down, "blocked Unobservable m2"},
		{"or is exempt", two, "m1; m2 exempt" + down, "none Degraded m2"},
		{"or is protected", two, "m1; m2 protected" + down, "blocked Protected m2"},
		{"or its owner is paused", with(two, func(w *workers) { w.Paused = true }), "m1; m2 node-down since=1m", "none Paused"},
		{"a caller's mark still counts", two, "m1 awaiting node-down; m2 awaiting node-down", "delete Repair m1 m2"},
		{"and uses the slot", two, "m1" + down + "; m2 awaiting node-down", "delete Repair m2"},
		{"a machine gets the join timeout to start", two, "m1; m2 nodeless age=19m", "wait Joining m2 +1m0s"},
		{"and no more", two, "m1; m2 nodeless age=20m", "delete Repair m2"},
		{"an old one that looks new for a minute stays", two, "m1; m2 nodeless since=1m", "none Degraded m2 +4m0s"},
		{"until that has lasted", two, "m1; m2 nodeless since=5m", "delete Repair m2"},
		{"a repair that was only asked for gets its replacement first", two, "m1; m2 repair-requested", "create Replacement -"},
		{"but a dead machine comes before it", two, "m1 repair-requested; m2" + down, "delete Repair m2"},

		{"one repair at a time", two, "m1" + down + "; m2" + down, "delete Repair m1"},
		{"or MaxUnavailable", checking(rolling(5, 0, 2)), "m1" + down + "; m2" + down + "; m3" + down + "; m4; m5", "delete Repair m1 m2"},
		{"it lasts through the deletion", two, "m1 deleting; m2" + down, "wait Deleting m1"},
		{"until the replacement exists", with(two, func(w *workers) { w.Capacity = room{"": 0} }), "m2" + down, "blocked NoRoom"},
		{"and has joined", two, "m2" + down + "; new nodeless age=1m", "wait Joining new +19m0s"},
		{"however long that may take", with(two, func(w *workers) { w.Check = &health.Check{FailingFor: 1, StartupTimeout: time.Hour} }),
			"m2" + down + "; new nodeless age=30m", "wait RepairDeferred m2 +30m0s"},
		{"a failed replacement keeps the slot", two, "m2 nodeless; new nodeless age=20m", "delete Repair new"},
		{"an update takes none", two, "m1 updating; m2" + down, "delete Repair m2"},
		{"a budget does not loosen that", limited(two, 2), "m1" + down + "; m2" + down, "delete Repair m1"},
		{"a frozen repair keeps no slot", inA(limited(two, 0)), "m1 in=a" + down + "; m2 in=b" + down, "delete Repair m2"},
		{"nor does a caller's", inA(limited(two, 0)), "m1 in=a awaiting" + down + "; m2 in=b" + down, "delete Repair m2"},
		{"but a frozen replacement that failed does", inA(limited(two, 0)), "m2 in=b" + down + "; new in=a nodeless age=20m", "blocked RepairDeferred m2 new"},
		{"also in a budget that waits for replacements", with(inA(limited(two, 0)), untilJoined), "m2 in=b" + down + "; new in=a nodeless age=20m", "blocked RepairDeferred m2 new"},
		{"which still lets a surplus go", with(with(inA(limited(two, 0)), untilJoined), func(w *workers) { w.Budgets[1].Kinds = everyKind }),
			"m1; m2; x in=a nodeless; y in=a nodeless", "delete ScaleDown x"},
		{"a protected one keeps the slot too", two, "m2" + down + "; new nodeless age=20m protected", "blocked Protected new"},
		{"and so does one under a breaker", with(two, func(w *workers) { w.Breakers = []health.Breaker{{Name: "a", Scope: filters.InDomain("a")}} }),
			"m2 in=b" + down + "; new in=a nodeless age=20m", "blocked BreakerTripped m2 new"},

		{"a breaker stops it", with(two, storm), "m1" + down + "; m2 node-down since=1m", "blocked BreakerTripped m1 +4m0s"},
		{"and is to blame, though a slot is kept for another", with(with(limited(checking(rolling(3, 1, 0)), 1, everyKind...), storm), func(w *workers) { w.Breakers[0].Scope = filters.InDomain("z") }),
			"m1 outdated; m2 outdated; x in=z repair-requested; y in=z" + down, "blocked BreakerTripped m2 y"},
		{"but not a caller's mark", with(two, storm), "m1" + down + "; m2 awaiting" + down, "delete Repair m2"},

		{"while its repair is held, an update may mend it", fleet, "m1; m2 outdated node-down since=1h", "update Outdated m2"},
		{"but no rollout deletes it with no room", with(fleet, func(w *workers) { w.InPlace = nil }), "m1; m2 outdated" + down, "blocked CannotCreate"},
		{"otherwise the repair comes first", inPlace(two), "m1; m2 outdated" + down, "delete Repair m2"},
		{"an update gets its time", two, "m1; m2 updating updated=50m" + down, "wait Updating m2 +10m0s"},
		{"and no more", two, "m1; m2 updating updated=1h" + down, "delete Repair m2"},
		{"two that hang do not block each other", limited(two, 1), "m1 updating updated=1h" + down + "; m2 updating updated=1h" + down, "delete Repair m1"},
		{"after it the timeouts start afresh", two, "m1; m2 updated=1m" + down, "wait Joining m2 +19m0s"},
	})
}

func TestControlPlanesCheckThemselves(t *testing.T) {
	plan := controlPlane{Replicas: 3, Check: fiveMinutes, Budgets: []health.Budget{{Name: "one", Max: health.Count(1)}}}
	first := with(neverServed, func(c *controlPlane) { c.Check = &health.Check{StartupTimeout: 10 * time.Minute} })
	runControlPlane(t, []controlPlaneCase{
		{"a dead voter goes before a live one", plan, "m1; api api-down since=2h; dead dead since=1h", "delete Repair dead"},
		{"and a failed launch before both", plan, "m1; m2; dead dead since=1h; new nodeless", "delete Repair new"},
		{"two dead of five both go", controlPlane{Replicas: 5, Check: fiveMinutes}, "m1; m2; m3; m4 dead since=1h", "delete Repair m4"},
		{"a member that is only unknown stays", plan, "m1; m2; m3 etcd-unknown since=1h", "none Degraded m3"},
		{"an update mends what cannot be replaced", with(fixed(3), func(c *controlPlane) { c.Check = fiveMinutes }),
			"m1 outdated api-down since=1h; m2 outdated; m3 outdated", "update Outdated m1"},
		{"a first machine goes only on a mark", first, "m1 nodeless age=20m", "blocked NothingServing m1"},
		{"a request for a repair is none", first, "m1 nodeless repair-requested age=1m", "wait Joining m1 +9m0s"},
		{"nor several that were wiped", first, "m1 nodeless; m2 nodeless; m3 nodeless", "blocked NothingServing m1 m2 m3"},
		{"a verdict is due during a deletion too", plan, "m1 deleting; m2; m3 dead since=1m", "wait Deleting m1 +4m0s"},
	})
}

func TestAVerdictOutlastsItsDeferral(t *testing.T) {
	why := explained(t, checking(rolling(2, 0, 1)), "m1 node-down since=1h; m2 node-down since=1h")
	assert.Equal(t, "Delete m1 (node unhealthy, judged unhealthy) as a repair.", why.Step.String())
	assert.Equal(t, "The repair of m2 is deferred: the plan makes 1 repair at once, and is not done with m1. "+
		"m2 is unhealthy: its statuses fail (deadline 2026-05-31T23:05:00Z).", why.Ranking[1].String())
}

func TestABlockageSaysThatTheCheckIsOnIt(t *testing.T) {
	plan := checking(rolling(2, 0, 1))
	assert.Contains(t, explained(t, plan, "m1 outdated; m2 node-down since=1m").Step.String(), "the health check's timeout")
	assert.Contains(t, explained(t, plan, "m1 outdated; m2 node-down since=1m exempt").Step.String(), "nothing is repairing")
}

// A caller's function may know its machines by their addresses.
func TestCallersSeeOnlyTheirOwnSnapshots(t *testing.T) {
	owned := sketch.Machines("a1 in=a outdated; a2 in=a; a3 in=a; a4 in=a; sick in=b node-down since=1h")
	calls := 0
	own := func(m *machine.Snapshot) bool {
		calls++
		return !assert.True(t, slices.Contains(owned, m), "%s is a copy", m.Name)
	}
	budgets := []health.Budget{{Name: "b", Scope: filters.Not(own), Per: func(m *machine.Snapshot) string { return fmt.Sprint(own(m)) }, Max: health.Count(9)}}
	plan := workers{Owned: owned, Replicas: 5, Domains: abc, Check: fiveMinutes, Rebalance: true, Protected: own, InPlace: own, Budgets: budgets}
	steps, err := rollout.Fleet{Pools: []rollout.Plan{plan}, Budgets: budgets, Breakers: []health.Breaker{{Name: "b", Scope: own}}}.Next(now)
	require.NoError(t, err)
	assert.Same(t, owned[4], steps[0].Machines[0])
	assert.Positive(t, calls)

	servers := sketch.Machines("m1 dead since=1h; m2 repair-requested; m3 repair-requested")
	step, err := controlPlane{Owned: servers, Replicas: 3, Check: fiveMinutes}.Next(now)
	require.NoError(t, err)
	assert.Same(t, servers[2], step.Successor)
}

func TestRebalance(t *testing.T) {
	const uneven = "a1 in=a; b1 in=b; b2 in=b"
	servers := controlPlane{Replicas: 3, Domains: abc, Rebalance: true}
	runControlPlane(t, []controlPlaneCase{
		{"the replacement comes first", servers, uneven, "create Replacement c"},
		{"and is no surplus while it boots", servers, uneven + "; new in=c nodeless age=1m", "wait Joining new +19m0s"},
		{"even beside a delete mark", servers, uneven + " delete-requested; new in=c nodeless age=1m", "wait Joining new +19m0s"},
		{"then the misplaced machine goes", servers, uneven + "; new in=c", "delete Outdated b1"},
		{"a scale-down comes first", servers, uneven + "; b3 in=b; c1 in=c dead", "delete ScaleDown c1"},
		{"a setback is waited out", with(servers, func(c *controlPlane) { c.Setbacks = c.Setbacks.With("c", ago(20*time.Minute)) }), uneven, "none Settled +40m0s"},
		{"none moves to an avoided zone", with(servers, func(c *controlPlane) { c.Avoid = abc[2:] }), uneven, "none Settled"},
		{"a rollout's freeze stops it", with(servers, func(c *controlPlane) { c.Budgets = freeze(health.KindRollout) }), uneven, "wait Window b1 +6h0m0s"},
	})
	pool := with(inPlace(zoned(rolling(3, 0, 1))), func(w *workers) { w.Rebalance = true })
	runWorkers(t, []workersCase{
		{"it is replaced, never updated", pool, uneven + "; new in=c", "delete Outdated b1"},
		{"a machine that boots is left to join", pool, "a1 in=a; b1 in=b; b2 in=b nodeless age=1m", "wait Joining b2 +19m0s"},
		{"none goes in the place of a frozen delete mark", with(inA(limited(rolling(2, 1, 0), 0, health.KindScaleDown)), func(w *workers) { w.Rebalance = true }),
			"a1 in=a delete-requested; b1 in=b; c1 in=c", "blocked BudgetFull a1"},
		{"a broken one still disturbs its zone", with(pool, func(w *workers) { w.OneDomainAtATime, w.InPlace, w.MaxUnavailable = true, nil, health.Count(2) }),
			"a1 in=a node-down; a2 in=a; b1 in=b outdated; b2 in=b deleting", "wait Deleting b2"},
		{"a protected machine is passed over", pool, "a1 in=a; b1 in=b protected; b2 in=b; new in=c", "delete Outdated b2"},
		{"and blocks nothing", pool, "a1 in=a; b1 in=b protected; b2 in=b protected", "none Settled"},
		{"none moves to a host that is taken", with(pool, func(w *workers) { w.Capacity, w.Replicas = room{"a": 0, "c": 1}, 4 }),
			"b1 in=b; b2 in=b; b3 in=b; c1 in=c outdated protected", "blocked Protected c1"},
		{"nor to one that is still draining", with(pool, func(w *workers) { w.Capacity, w.Replicas = room{"a": 1, "c": 0}, 2 }),
			"a1 in=a deleting; b1 in=b; b2 in=b", "wait Deleting a1"},
	})
	assert.Equal(t, "Delete b1 (misplaced) to advance the rollout.", explained(t, servers, uneven+"; new in=c").Step.String())
}
