package rollout_test

import (
	"fmt"
	"slices"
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
)

// The expected steps of these scenarios are model-labelled.

func fixed(replicas int) controlPlane {
	return controlPlane{Replicas: replicas, InPlace: filters.Outdated, DeleteFirst: true, CannotCreate: "a fixed fleet"}
}

func inPlace(w workers) workers {
	w.InPlace = filters.Not(filters.InDomain("z"))
	return w
}

func slowly(w workers) workers {
	w.SlowStart = true
	return w
}

// story carries out each step at once, and returns them all: +2 creates two, -m1 deletes and ~m1 updates.
func story(t *testing.T, plan planner, machines string) (told string, owned []*machine.Snapshot) {
	owned = sketch.Machines(machines)
	for i := range 50 {
		step, err := owning(plan, owned).Next(now)
		require.NoError(t, err)
		switch step.Action {
		case rollout.Create:
			for j, domain := range step.Domains {
				owned = append(owned, sketch.Machines(fmt.Sprintf("new%d.%d in=%s", i, j, domain))...)
			}
			told += fmt.Sprintf("+%d, ", len(step.Domains))
		case rollout.Delete:
			owned = slices.DeleteFunc(owned, func(m *machine.Snapshot) bool { return slices.Contains(step.Machines, m) })
			told += "-" + sketch.Names(step.Machines...) + ", "
		case rollout.Update:
			for _, m := range step.Subjects {
				m.Outdated = false
			}
			told += "~" + sketch.Names(step.Subjects...) + ", "
		default:
			return told + string(step.Reason), owned
		}
	}
	return told + "and so on", owned
}

func outdatedPool(n int) (text string) {
	for i := range n {
		text += fmt.Sprintf("m%d outdated; ", i+1)
	}
	return text
}

func TestStoriesOfUpdates(t *testing.T) {
	surging := func(replicas int) controlPlane {
		return controlPlane{Replicas: replicas, InPlace: filters.Outdated, Domains: abc}
	}
	for _, c := range []struct {
		plan           planner
		machines, want string
	}{
		{fixed(3), outdatedPool(3), "~m1, ~m2, ~m3, Settled"},
		{fixed(3), "m1 outdated cost=1; m2 outdated; m3 outdated", "~m2, ~m3, ~m1, Settled"},
		{fixed(1), outdatedPool(1), "~m1, Settled"},
		{fixed(2), outdatedPool(2), "CannotCreate"},
		{with(fixed(2), func(c *controlPlane) { c.CannotCreate = "" }), outdatedPool(2), "+1, ~m1, -m2, Settled"},
		{with(fixed(2), func(c *controlPlane) { c.Topology = machine.ExternalEtcd }), outdatedPool(2), "~m1, ~m2, Settled"},
		{fixed(3), outdatedPool(4), "-m1, ~m2, ~m3, ~m4, Settled"},
		{surging(1), "a1 in=a outdated", "+1, -a1, Settled"},
		{with(surging(3), func(c *controlPlane) { c.Domains = nil }), outdatedPool(3), "+1, ~m1, ~m2, -m3, Settled"},

		{inPlace(rolling(5, 0, 2)), outdatedPool(5), "~m1 m2, ~m3 m4, ~m5, Settled"},
		{inPlace(rolling(3, 2, 1)), outdatedPool(3), "~m1, ~m2, ~m3, Settled"},
		{inPlace(rolling(3, 2, 0)), outdatedPool(3), "+1, ~m1, ~m2, -m3, Settled"},
		{inPlace(limited(rolling(3, 2, 0), 1, everyKind...)), outdatedPool(3), "+1, ~m1, ~m2, -m3, Settled"},
		{inPlace(rolling(2, 0, 2)), outdatedPool(3), "-m1, ~m2 m3, Settled"},
		{inPlace(rolling(3, 0, 3)), "m1 outdated; m2 outdated; z1 in=z outdated", "~m1 m2, -z1, +1, Settled"},
		{inPlace(rolling(2, 1, 1)), "m1 outdated protected; m2 outdated", "~m2, Protected"},

		{slowly(inPlace(rolling(9, 0, 3))), outdatedPool(9), "~m1, ~m2, ~m3 m4, ~m5 m6 m7, ~m8 m9, Settled"},
		{slowly(inPlace(rolling(3, 3, 3))), outdatedPool(3), "~m1, ~m2, ~m3, Settled"},
		{slowly(with(rolling(2, 1, 1), func(w *workers) { w.Capacity = room{"": 2} })), outdatedPool(2), "-m1, +1, -m2, +1, Settled"},
		{slowly(rolling(4, 4, 0)), outdatedPool(4), "+1, -m1, +1, +1, +1, -m2 m3 m4, Settled"},
	} {
		told, _ := story(t, c.plan, c.machines)
		assert.Equal(t, c.want, told, c.machines)
	}
}

func TestUpdatesWithASurgeEndEven(t *testing.T) {
	for _, seed := range abc {
		for _, machines := range []string{oldInABC, "a1 in=a; b1 in=b; c1 in=c outdated", oldInABC + "a2 in=a outdated; b2 in=b outdated"} {
			replicas := len(sketch.Machines(machines))
			w := with(inPlace(zoned(rolling(replicas, 1, 0))), func(w *workers) { w.Seed = seed })
			byZone := with(w, func(w *workers) { w.OneDomainAtATime = true })
			for _, plan := range []planner{w, byZone, with(w, func(w *workers) { w.Rebalance = true }), controlPlane{Replicas: replicas, InPlace: filters.Outdated, Domains: abc, Seed: seed}} {
				told, owned := story(t, plan, machines)
				assert.Equal(t, 1, strings.Count(told, "+"), told)
				assert.Equal(t, min(1, replicas%3), skew(owned), told)
			}
		}
	}
}

func TestTheSurgeGoesToTheMachineThatCannotBeUpdated(t *testing.T) {
	for _, updatable := range abc[:2] {
		plan := with(rolling(2, 1, 0), func(w *workers) { w.Domains, w.InPlace = abc[:2], filters.InDomain(updatable) })
		for _, plan := range []workers{plan, limited(plan, 1, health.KindRollout), with(plan, func(w *workers) { w.OneDomainAtATime = true })} {
			told, owned := story(t, plan, "a1 in=a outdated; b1 in=b outdated")
			assert.Equal(t, 1, filters.Count(owned, filters.InDomain("a")), told)
			assert.Contains(t, told, "Settled")
		}
	}
}

func TestControlPlaneUpdates(t *testing.T) {
	const old = "m1 outdated; m2 outdated; "
	runControlPlane(t, []controlPlaneCase{
		{"an updated machine is waited for", fixed(3), old + "x dead updated=5m", "wait Joining x +15m0s"},
		{"a bad spec costs one", fixed(3), old + "x dead updated=20m", "blocked BrokenMachine x"},
		{"which goes first once that is corrected", fixed(3), old + "x dead outdated updated=1h since=1h", "update Outdated x"},
		{"it warms up", with(fixed(3), func(c *controlPlane) { c.MinReady = 10 * time.Minute }), old + "x updated=1m", "wait WarmingUp x +9m0s"},
		{"an update has an hour", three, old + "x updating updated=59m", "wait Updating x +1m0s"},
		{"and is then stuck", three, old + "x updating updated=1h", "blocked UpdateStuck x"},
		{"which can be set", controlPlane{Replicas: 1, UpdateTimeout: 2 * time.Hour}, "x updating updated=1h", "wait Updating x +1h0m0s"},
		{"a dead stray voter stops it", with(fixed(3), func(c *controlPlane) { c.Members = sketch.Members("m1 m2 m3 x") }), old + "m3", "blocked EtcdMembership"},
		{"a stray learner does not", with(fixed(3), func(c *controlPlane) { c.Members = sketch.Members("m1 m2 m3 x?") }), old + "m3", "update Outdated m1"},
		{"a freeze stops it", with(fixed(3), func(c *controlPlane) { c.Budgets = freeze(health.KindRollout) }), old + "m3", "wait Window m1 m2 +6h0m0s"},
		{"the only machine needs consent", with(fixed(1), func(c *controlPlane) { c.DeleteFirst = false }), "m1 outdated degraded", "blocked CannotCreate"},
	})
	assert.Equal(t, "m3", explained(t, fixed(3), old+"m3").Step.Successor.Name)
}

func TestWorkerUpdates(t *testing.T) {
	fleet := with(inPlace(rolling(2, 0, 1)), func(w *workers) { w.CannotCreate = "a fixed fleet" })
	runWorkers(t, []workersCase{
		{"it needs no room", fleet, "m1 outdated; m2", "update Outdated m1"},
		{"any outage slows it", fleet, "m1 outdated; m2 node-down", "blocked BrokenMachine m2"},
		{"an updated machine is waited for", fleet, "m1 outdated; m2 node-down updated=1m", "wait Joining m2 +19m0s"},
		{"and warms up", with(fleet, func(w *workers) { w.MinReady = time.Hour }), "m1 outdated; m2 updated=1m", "wait WarmingUp m2 +59m0s"},
		{"none starts in mid-repair", fleet, "m1 outdated repairing; m2", "wait Repairing m1"},
		{"a stuck one is said first", rolling(2, 0, 1), "m1 updating updated=1h; m2 nodeless age=1m", "blocked UpdateStuck m1 +19m0s"},
		{"a machine without a node is replaced", inPlace(rolling(2, 0, 1)), "m1 outdated nodeless; m2", "delete Outdated m1"},
		{"so is one that was asked to go", inPlace(rolling(2, 0, 1)), "m1 outdated delete-requested; m2", "delete Outdated m1"},
		{"or that no update mends", inPlace(rolling(2, 0, 1)), "m1 outdated replace-only; m2", "delete Outdated m1"},
		{"or awaits a repair", inPlace(limited(rolling(2, 0, 1), 0)), "m1 outdated awaiting; m2", "delete Outdated m1"},
		{"none is updated beyond the replicas", inPlace(rolling(2, 1, 2)), "m1 outdated; m2 updating; m3", "delete Outdated m1"},
		{"a dead machine does not stand by", inPlace(zoned(rolling(2, 1, 0))), "a1 in=a outdated node-down; b1 in=b outdated; new in=a", "delete Outdated a1"},

		{"a slow start tries one", slowly(rolling(4, 4, 4)), outdatedPool(4), "create Replacement -"},
		{"and waits for it", slowly(rolling(2, 2, 2)), outdatedPool(2) + "new nodeless age=1m", "wait Joining new +19m0s"},
		{"an update counts as that one", slowly(inPlace(rolling(2, 1, 1))), "m1 node-down updated=1m; z1 in=z outdated", "wait Joining m1 +19m0s"},
		{"it does not slow a scale-up", slowly(rolling(4, 4, 0)), "m1 outdated", "create Replacement - - - -"},
		{"nor a scale-down", slowly(rolling(1, 1, 1)), outdatedPool(4), "delete ScaleDown m1 m2 m3"},
		{"nor repairs", slowly(rolling(3, 1, 2)), "m1 outdated; m2 awaiting; m3 awaiting", "delete Repair m2 m3"},
		{"nor their surge", slowly(rolling(3, 3, 0)), "m1 outdated; m2 outdated awaiting; m3 outdated awaiting", "create Replacement - - -"},
	})
}

func TestSentencesOfUpdates(t *testing.T) {
	ranks := func(plan planner, machines string) (said []string) {
		why := explained(t, plan, machines)
		for _, rank := range why.Ranking {
			said = append(said, rank.String())
		}
		return append(said, why.Step.String()+why.Step.Remedy())
	}
	assert.Equal(t, []string{"m1 is updated in place now.", "m2 stays: too few other machines are available.", "Update m1 (outdated) in place."},
		ranks(inPlace(rolling(2, 0, 1)), outdatedPool(2)))
	for _, c := range [][2]string{
		{ranks(slowly(inPlace(rolling(2, 0, 2))), outdatedPool(2))[1], "m2 stays: the rollout starts slowly, and waits for the machines ahead of it to work."},
		{ranks(inPlace(rolling(2, 1, 0)), outdatedPool(2)+"new")[1], "m2 stays: it stands by while the others are updated."},
		{ranks(inPlace(limited(rolling(1, 0, 1), 0, health.KindRollout)), outdatedPool(1))[0], "The update of m1 is deferred: budget limit0 allows 0 at once, and has 0 under way."},
		{ranks(fixed(2), outdatedPool(2))[0], "m1 may not be restarted: etcd has 2 of 2 voters up, so it would lose its quorum."},
		{ranks(one, "m1 updating updated=2h")[1], "Blocked because the in-place update of m1 is taking too long.Check the updater of m1. Finish or cancel the update, or delete the machine by hand."},
	} {
		assert.Equal(t, c[1], c[0])
	}
}
