package rollout_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// These scenarios are of fixed fleets, and of updates that go wrong. The expected steps are model-labelled.

var hosts, servers = workers{Fixed: true}, controlPlane{Fixed: true}

// broke is a machine that has been down since its update.
const broke = " outdated node-down updated=2h since=2h"

func TestAFixedFleetNeverCreatesOrDeletes(t *testing.T) {
	runWorkers(t, []workersCase{
		{"it updates every outdated host", hosts, "m1 outdated; m2 outdated", "update Outdated m1"},
		{"whatever Replicas says", with(hosts, func(w *workers) { w.Replicas = 9 }), "m1; m2", "none Settled"},
		{"it does not surge", with(hosts, func(w *workers) { w.MaxSurge = health.Count(1) }), "m1 outdated; m2", "update Outdated m1"},
		{"nor rebalance", with(zoned(hosts), func(w *workers) { w.Rebalance = true }), "a1 in=a; a2 in=a", "none Settled"},
		{"a check repairs nothing", checking(hosts), "m1; m2" + lost, "none Degraded m2"},
		{"nor does a mark", hosts, "m1 awaiting; m2 delete-requested", "none Settled"},
		{"a marked host is still updated", hosts, "m1 outdated awaiting; m2", "update Outdated m1"},
		{"one that InPlace leaves out is named", inPlace(hosts), "m1; z1 in=z outdated", "blocked CannotCreate z1"},
		{"so is one that is down", hosts, "m1 outdated; m2" + lost, "blocked BrokenMachine m2"},
	})
	runControlPlane(t, []controlPlaneCase{
		{"servers need no DeleteFirst", servers, "m1 outdated; m2 outdated; m3 outdated", "update Outdated m1"},
		{"unless there is only one", servers, "m1 outdated", "blocked CannotCreate m1"},
		{"even a degraded one", servers, "m1 outdated degraded since=1h", "blocked CannotCreate m1"},
		{"which then restarts", controlPlane{Fixed: true, DeleteFirst: true}, "m1 outdated", "update Outdated m1"},
		{"two voters cannot", servers, "m1 outdated; m2 outdated", "blocked CannotCreate m1 m2"},
		{"a dead server is not repaired", controlPlane{Fixed: true, Check: fiveMinutes}, "m1; m2; m3 dead since=1h", "none Degraded m3"},
		{"and is named if it stalls the others", servers, "m1 outdated; m2; m3 dead since=1h", "blocked BrokenMachine m3"},
	})
}

func TestAnUpdateThatFellBackStopsTheRollout(t *testing.T) {
	const others = "; m2 outdated; m3 outdated"
	for _, c := range []struct {
		why            string
		changed        time.Duration // how long ago, if that is known
		machines, want string
	}{
		{"for the update timeout", 0, "m1 outdated updated=10m", "blocked UpdateStuck m1 +50m0s"},
		{"healthy or not", 0, "m1 outdated node-down updated=30m since=30m", "blocked UpdateStuck m1 +30m0s"},
		{"and then it is tried again", 0, "m1 outdated updated=1h", "update Outdated m1"},
		{"one that ended before the change did not fall back", 9 * time.Minute, "m1 outdated updated=10m", "update Outdated m1"},
		{"one soon after it may have", 69 * time.Minute, "m1 outdated updated=10m", "blocked UpdateStuck m1 +50m0s"},
		{"a later one surely did", 10 * time.Hour, "m1 outdated updated=9h", "blocked UpdateStuck m1"},
	} {
		var changed time.Time
		if c.changed > 0 {
			changed = now.Add(-c.changed)
		}
		runWorkers(t, []workersCase{{c.why, workers{Fixed: true, SpecChanged: changed}, c.machines + others, c.want}})
		runControlPlane(t, []controlPlaneCase{{c.why, controlPlane{Fixed: true, SpecChanged: changed}, c.machines + others, c.want}})
	}
	runWorkers(t, []workersCase{
		{"it earns no surge", inPlace(rolling(2, 1, 0)), "m1 outdated updated=10m; m2 outdated", "blocked UpdateStuck m1 +50m0s"},
		{"repairs go on", inPlace(rolling(2, 0, 1)), "m1 outdated updated=10m; m2 node-down awaiting", "delete Repair m2"},
	})
}

func TestOnlyTheNewSpecWidensASlowStart(t *testing.T) {
	const machines = "a; b; c; m1 outdated; m2 outdated; m3 outdated"
	canary := workers{Fixed: true, SlowStart: true, MaxUnavailable: health.Count(3), SpecChanged: now.Add(-time.Hour), Protected: rolling(1, 0, 1).Protected}
	runWorkers(t, []workersCase{
		{"hosts that never needed it prove nothing", canary, machines, "update Outdated m1"},
		{"those that got it do", canary, machines + "; d updated=9m; e updated=9m", "update Outdated m1 m2"},
		{"without SpecChanged all count", with(canary, func(w *workers) { w.SpecChanged = time.Time{} }), machines, "update Outdated m1 m2 m3"},
		{"a host that is passed over is no canary", canary, machines + "; off outdated" + lost, "update Outdated m1"},
		{"nor is a protected one", canary, machines + "; cordoned protected not-ready since=1h", "update Outdated m1"},
		{"unless the new spec broke it", canary, machines + "; tried protected not-ready updated=30m since=30m", "blocked BrokenMachine tried"},
	})
}

func TestAHostThatDoesNotAnswerIsNotUpdated(t *testing.T) {
	pool := inPlace(rolling(2, 0, 1))
	runWorkers(t, []workersCase{
		{"it gets five minutes", pool, "m1 outdated node-unknown since=1m; m2", "wait Grace m1 +4m0s"},
		{"and is then replaced", pool, "m1 outdated" + lost + "; m2", "delete Outdated m1"},
		{"but not with no Since", pool, "m1 outdated node-unknown; m2", "blocked Grace m1"},
		{"a fixed fleet passes it over", workers{Fixed: true, MaxUnavailable: health.Count(2)}, "m1 outdated node-deleted since=1h; m2 outdated; m3", "update Outdated m2"},
		{"and names it in the end", hosts, "m1 outdated" + lost + "; m2", "blocked CannotCreate m1"},
		{"one that is merely not ready answers", hosts, "m1 outdated node-down since=1h; m2", "update Outdated m1"},
	})
	runControlPlane(t, []controlPlaneCase{
		{"a server too", servers, "m1 outdated" + lost + "; m2; m3", "blocked CannotCreate m1"},
		{"which is replaced where it can be", controlPlane{Replicas: 3, InPlace: filters.Outdated, DeleteFirst: true}, "m1 outdated dead" + lost + "; m2; m3", "delete Outdated m1"},
	})
}

func TestACorrectionReachesTheMachineThatBroke(t *testing.T) {
	storm := with(hosts, func(w *workers) { w.Breakers = []health.Breaker{{Name: "storm"}} })
	runWorkers(t, []workersCase{
		{"past the floor, one at a time", hosts, "m1" + broke + "; m2" + broke + "; m3 outdated", "update Outdated m1"},
		{"the next waits for it", hosts, "m1 updating node-down updated=1m; m2" + broke + "; m3 outdated", "wait Updating m1 +59m0s"},
		{"past a breaker", storm, "m1" + broke + "; m2 outdated", "update Outdated m1"},
		{"which still holds a machine that broke by itself", storm, "m1 outdated node-down updated=9h since=1h; m2 outdated", "blocked BreakerTripped m1 m2"},
		{"in any domain", with(zoned(hosts), func(w *workers) { w.OneDomainAtATime = true }), "a1 in=a" + broke + "; b1 in=b node-down since=1h", "update Outdated a1"},
		{"but not past a freeze", with(hosts, func(w *workers) { w.Budgets = freeze(health.KindRollout) }), "m1" + broke + "; m2", "wait Window m1 +6h0m0s"},
	})
	runControlPlane(t, []controlPlaneCase{
		{"a server, while another is degraded", servers, "m1 api-down" + broke + "; m2 degraded since=1h; m3", "update Outdated m1"},
	})
}

func TestTheCostliestDomainGoesLast(t *testing.T) {
	plan := workers{Fixed: true, OneDomainAtATime: true, Domains: abc}
	told, _ := story(t, plan, "a1 in=a outdated; a2 in=a outdated cost=9; b1 in=b outdated cost=1; c1 in=c outdated")
	assert.Equal(t, "~c1, ~b1, ~a1, ~a2, Settled", told)
}

func TestWorkersRollAfterTheirControlPlane(t *testing.T) {
	old := of(hosts, "w1 outdated; w2")
	for _, c := range []struct {
		why   string
		pools []planner
		want  string
	}{
		{"they wait for an outdated server", []planner{of(servers, "m1 outdated; m2; m3"), old}, "update Outdated m1; wait NotFirst m1"},
		{"and for one that has not started", []planner{of(servers, "m1 api-down updated=1m since=1m; m2; m3"), old}, "wait Joining m1; wait NotFirst m1"},
		{"they are blocked once it has failed", []planner{of(servers, "m1 api-down updated=1h since=1h; m2; m3"), old}, "none Degraded m1; blocked NotFirst m1"},
		{"a server that broke later does not hold them", []planner{of(servers, "m1 api-down since=1h; m2; m3"), old}, "none Degraded m1; update Outdated w1"},
		{"nor does a control plane after them", []planner{old, of(servers, "m1 outdated; m2; m3")}, "update Outdated w1; update Outdated m1"},
		{"corrections go on", []planner{of(servers, "m1 outdated; m2; m3"), of(hosts, "w1"+broke+"; w2")}, "update Outdated m1; update Outdated w1"},
		{"so do repairs", []planner{of(servers, "m1 outdated; m2; m3"), of(checking(rolling(2, 0, 1)), "w1"+lost+"; w2 outdated")}, "update Outdated m1; delete Repair w1"},
		{"and the replacement of what never started", []planner{of(servers, "m1 outdated; m2; m3"), of(rolling(1, 0, 1), "w1 outdated nodeless")}, "update Outdated m1; delete Outdated w1"},
		{"unless the statuses may be lost", []planner{of(controlPlane{Replicas: 1}, "m1 nodeless"), of(rolling(1, 0, 1), "w1 outdated nodeless")}, "blocked NothingServing m1; blocked NotFirst m1"},
		{"even while a server seems to start", []planner{of(controlPlane{Replicas: 1}, "m1 nodeless age=1m"), of(rolling(1, 0, 1), "w1 outdated nodeless")}, "wait Joining m1; wait NotFirst m1"},
		{"or the list of servers", []planner{controlPlane{Replicas: 3}, old}, "blocked NothingServing; blocked NotFirst"},
		{"but no surge", []planner{of(servers, "m1 outdated; m2; m3"), of(rolling(1, 1, 0), "w1 outdated")}, "update Outdated m1; wait NotFirst m1"},
	} {
		steps, err := rollout.Fleet{Pools: c.pools}.Next(now)
		require.NoError(t, err)
		assert.Equal(t, c.want, outcomes(steps), c.why)
	}
}

func TestFleetExplainsAWaitForASharedSlot(t *testing.T) {
	fleet := rollout.Fleet{Budgets: oneAtOnce, Pools: []planner{of(hosts, "a1 outdated"), of(hosts, "b1 outdated")}}
	why, err := fleet.Explain(now)
	require.NoError(t, err)
	require.Len(t, why, 2)
	assert.Equal(t, "a1 is updated in place now.", why[0].Ranking[0].String())
	assert.Equal(t, "The update of b1 is deferred: budget one allows 1 at once, and has 0 under way and 1 kept for a1.", why[1].Ranking[0].String())

	_, err = rollout.Fleet{Pools: []planner{nil}}.Explain(now)
	assert.EqualError(t, err, "rollout: Pools[0] is nil")
}

func TestAMaintenanceWindow(t *testing.T) {
	nightly := with(hosts, func(w *workers) {
		w.Budgets = freeze(health.KindRollout)
		w.Budgets[0].Window.Outside = true
	})
	for after, want := range map[time.Duration]string{0: "Update m1 (outdated) in place.", 6 * time.Hour: "it applies until 2026-06-02T00:00:00Z"} {
		step, err := of(nightly, "m1 outdated").Next(now.Add(after))
		require.NoError(t, err)
		assert.Contains(t, step.String(), want)
	}
}

func TestABlipInAFixedFleetCallsNoPerson(t *testing.T) {
	runWorkers(t, []workersCase{
		{"a silent host may yet answer", hosts, "m1 outdated node-unknown since=1m; m2", "wait Grace m1 +4m0s"},
		{"but not for ever", hosts, "m1 outdated node-unknown since=5m; m2", "blocked CannotCreate m1"},
		{"and no Since would help", hosts, "m1 outdated node-unknown; m2", "blocked CannotCreate m1"},
	})
	runControlPlane(t, []controlPlaneCase{
		{"a server may too", servers, "m1 outdated dead since=1m; m2; m3", "wait Grace m1 +4m0s"},
		{"also one that is up to date", servers, "m1 outdated; m2; m3 dead since=1m", "wait Grace m3 +4m0s"},
		{"with nothing to do, there is nothing to wait for", servers, "m1; m2; m3 dead since=1m", "none Degraded m3"},
	})
}

func TestAHostThatReportsNothingAfterItsUpdateDoesNotCount(t *testing.T) {
	next := func(updated time.Duration, others machine.Status) rollout.Step {
		step, err := workers{Fixed: true, Owned: []*machine.Snapshot{
			{Name: "m1", Joined: true, UpdatedAt: now.Add(-updated)}, {Name: "m2", Joined: true, Outdated: true, Node: others},
		}}.Next(now)
		require.NoError(t, err)
		return step
	}
	assert.Equal(t, rollout.ReasonJoining, next(time.Minute, machine.Healthy).Reason)
	assert.Equal(t, rollout.ReasonBrokenMachine, next(time.Hour, machine.Healthy).Reason)
	assert.Equal(t, rollout.Update, next(time.Minute, machine.Unreported).Action, "this caller reports no statuses")
}
