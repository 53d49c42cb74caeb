package rollout_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

var oneAtOnce = []health.Budget{{Name: "one", Max: health.Count(1), Kinds: everyKind}}

func of(plan planner, machines string) planner { return owning(plan, sketch.Machines(machines)) }

// The expected steps are model-labelled.
func TestFleetRules(t *testing.T) {
	const down = " node-down since=1h"
	first, second := of(rolling(1, 0, 1), "a1 outdated"), of(rolling(1, 0, 1), "b1 outdated")
	untilJoined := []health.Budget{{Name: "one", Max: health.Count(1), Kinds: everyKind, CountNotJoined: true}}
	repairsOnly := []health.Budget{{Name: "one", Max: health.Count(1), Kinds: everyKind[:1]}}
	storm := []health.Breaker{{Name: "storm", MaxUnhealthy: health.Count(1)}}
	cannot := with(rolling(2, 0, 2), func(w *workers) { w.CannotCreate = "quota" })
	for _, c := range []struct {
		why   string
		fleet rollout.Fleet
		pools []planner
		want  string
	}{
		{"the earlier pool goes first", rollout.Fleet{Budgets: oneAtOnce}, []planner{second, first}, "delete Outdated b1; wait BudgetFull a1"},
		{"a control plane takes part", rollout.Fleet{Budgets: oneAtOnce}, []planner{first, of(deleteFirst, "m1 outdated; m2; m3")}, "delete Outdated a1; wait BudgetFull m1"},
		{"an update takes a slot", rollout.Fleet{Budgets: oneAtOnce}, []planner{of(inPlace(rolling(3, 0, 1)), "m1 outdated; m2; m3"), first}, "update Outdated m1; wait BudgetFull a1"},
		{"so does a scale-down", rollout.Fleet{Budgets: oneAtOnce}, []planner{of(rolling(0, 0, 1), "c1; c2"), first}, "delete ScaleDown c1; wait BudgetFull a1"},
		{"a create takes none", rollout.Fleet{Budgets: oneAtOnce}, []planner{of(rolling(1, 1, 0), "c1 outdated"), first}, "create Replacement -; delete Outdated a1"},
		{"nor does a pool that is stuck", rollout.Fleet{Budgets: untilJoined}, []planner{of(cannot, "c1 outdated"), first}, "blocked CannotCreate; delete Outdated a1"},
		{"or paused", rollout.Fleet{Budgets: untilJoined}, []planner{of(workers{Replicas: 2, Paused: true}, "c1 awaiting"+down), first}, "none Paused; delete Outdated a1"},
		{"a replacement on its way does", rollout.Fleet{Budgets: untilJoined}, []planner{first, of(rolling(1, 0, 1), "")}, "wait BudgetFull a1; create ScaleUp -"},
		{"a server's too", rollout.Fleet{Budgets: untilJoined}, []planner{first, of(three, "m1; m2")}, "wait BudgetFull a1; create ScaleUp -"},
		{"a repair goes before a rollout", rollout.Fleet{Budgets: oneAtOnce}, []planner{first, of(checking(rolling(1, 0, 1)), "b1"+down)}, "wait BudgetFull a1; delete Repair b1"},
		{"so does its replacement", rollout.Fleet{Budgets: oneAtOnce}, []planner{first, of(rolling(1, 1, 0), "b1 awaiting")}, "delete Outdated a1; create Replacement -"},
		{"but not if it is only a rollout's", rollout.Fleet{Budgets: oneAtOnce}, []planner{first, of(limited(rolling(1, 1, 0), 0), "b1 outdated awaiting")}, "delete Outdated a1; wait BudgetFull b1"},
		{"and it keeps its slot", rollout.Fleet{Budgets: repairsOnly}, []planner{first, of(rolling(1, 0, 1), "b1 awaiting"+down)}, "delete Outdated a1; delete Repair b1"},
		{"a pool's own budget still applies", rollout.Fleet{Budgets: oneAtOnce}, []planner{of(limited(rolling(1, 0, 1), 0, everyKind...), "c1 outdated"), first}, "blocked BudgetFull c1; delete Outdated a1"},
		{"a breaker counts every pool", rollout.Fleet{Breakers: storm}, []planner{first, of(checking(rolling(1, 0, 1)), "b1"+down), of(controlPlane{Replicas: 3, Check: fiveMinutes}, "m1; m2; m3"+down)},
			"blocked BreakerTripped a1; blocked BreakerTripped b1; blocked BreakerTripped m3"},
	} {
		c.fleet.Pools = c.pools
		steps, err := c.fleet.Next(now)
		require.NoError(t, err)
		assert.Equal(t, c.want, outcomes(steps), c.why)
	}
}

// The new machine is past the join timeout of the last pool, but not past that of its own.
func TestAFleetUsesTheLongestJoinTimeout(t *testing.T) {
	slow := of(workers{Replicas: 1, JoinTimeout: time.Hour}, "new nodeless age=30m")
	quick := of(workers{Replicas: 1, JoinTimeout: time.Minute}, "b1 outdated")
	for _, pools := range [][]planner{{slow, quick}, {quick, slow}} {
		steps, err := rollout.Fleet{Pools: pools, Budgets: []health.Budget{{Name: "one", Max: health.Count(1), Kinds: everyKind, CountNotJoined: true}}}.Next(now)
		require.NoError(t, err)
		assert.False(t, slices.ContainsFunc(steps, acts), outcomes(steps))
	}
}

func outcomes(steps []rollout.Step) string {
	var words []string
	for _, step := range steps {
		words = append(words, timeless(step))
	}
	return strings.Join(words, "; ")
}

func TestFleetBadInput(t *testing.T) {
	good := of(rolling(0, 0, 1), "m1")
	for want, fleet := range map[string]rollout.Fleet{
		"Pools[1] is nil": {Pools: []planner{good, nil}},
		"Pools[0] is nil": {Pools: []planner{(*workers)(nil), good}},
		"Pools[2] is nil": {Pools: []planner{good, &workers{}, (*controlPlane)(nil)}},
		`Pools[1]: machine Name "m1" is in Pools[0] too`: {Pools: []planner{good, of(three, "m1")}},
		"Pools[1]: Replicas -1 is negative":              {Pools: []planner{good, workers{Replicas: -1}}},
		"Pools[1]: Replicas 2147483647":                  {Pools: []planner{good, workers{Replicas: math.MaxInt32}}},
		`budget Name "" is empty`:                        {Pools: []planner{good}, Budgets: []health.Budget{{}}},
	} {
		steps, err := fleet.Next(now)
		assert.ErrorContains(t, err, want)
		assert.Nil(t, steps)
	}
}

func TestAFleetWithRoomToSpareChangesNothing(t *testing.T) {
	forPlans(t, func(t *rapid.T, plan planner, _ []*machine.Snapshot, step rollout.Step) {
		idle := health.Budget{Name: "idle", Max: health.Count(100), Kinds: sometimes(t, "some kinds", everyKind[1:])}
		shared := sometimes(t, "budget", []health.Budget{idle})
		if w, ok := plan.(workers); ok && len(shared) > 0 && len(w.Budgets) > 0 && (w.Check != nil || slices.ContainsFunc(w.Owned, filters.AwaitingRepair)) {
			return // under a shared budget, the pool's own slots go to its repairs first
		}
		steps, err := rollout.Fleet{Pools: []planner{plan}, Budgets: shared}.Next(now)
		require.NoError(t, err)
		require.Equal(t, timeless(step), outcomes(steps))
	})
}

// A tenant is a pool of a drawn fleet.
type tenant struct {
	plan    planner
	owned   []*machine.Snapshot
	isStuck bool
}

func drawTenants(t *rapid.T) (tenants []*tenant) {
	words := rapid.SampledFrom([]string{"outdated", "outdated", "deleting", "node-down awaiting"})
	pools := rapid.IntRange(1, 4).Draw(t, "pools")
	for i := range pools {
		p := &tenant{owned: drawMachines(t, fmt.Sprint("p", i, "-"), words, 4)}
		w := rolling(len(p.owned), rapid.IntRange(0, 2).Draw(t, "surge"), rapid.IntRange(0, 2).Draw(t, "unavailable"))
		if !slices.ContainsFunc(p.owned, filters.AwaitingRepair) { // so that a pool's repair is its first step
			w.Replicas = rapid.IntRange(0, len(p.owned)).Draw(t, "replicas")
		}
		w.Domains, w.InPlace = abc, sometimes(t, "in place", filters.InDomain("a", "b"))
		w.Paused, w.CannotCreate = rapid.IntRange(0, 9).Draw(t, "paused") == 9, sometimes(t, "stuck", "quota")
		p.plan, p.isStuck = w, w.Paused || w.CannotCreate != ""
		if i == pools-1 && len(p.owned) >= 3 && rapid.Bool().Draw(t, "control plane") { // last, so that no pool waits for it
			p.plan, p.isStuck = controlPlane{Replicas: 3, Domains: abc, InPlace: w.InPlace, DeleteFirst: w.Replicas == 0, MinReady: -1, NeverInitialized: true}, false
		}
		tenants = append(tenants, p)
	}
	return tenants
}

func drawFleetBudgets(t *rapid.T) (budgets []health.Budget) {
	for i := range rapid.IntRange(1, 2).Draw(t, "budgets") {
		b := drawSlots(t, fmt.Sprint(i))
		b.Max, b.Window = health.Count(rapid.IntRange(1, 2).Draw(t, "open slots")), health.Window{}
		budgets = append(budgets, b)
	}
	return budgets
}

func fleetSteps(t *rapid.T, tenants []*tenant, budgets []health.Budget) []rollout.Step {
	fleet := rollout.Fleet{Budgets: budgets}
	for _, p := range tenants {
		fleet.Pools = append(fleet.Pools, owning(p.plan, p.owned))
	}
	steps, err := fleet.Next(now)
	require.NoError(t, err)
	return steps
}

func inUse(m *machine.Snapshot) bool { return m.Deleting || m.Updating }

// naiveSteps plans one pool at a time, and counts the whole fleet anew for each.
func naiveSteps(t *rapid.T, tenants []*tenant, budgets []health.Budget) []rollout.Step {
	steps, taken := make([]rollout.Step, len(tenants)), map[*machine.Snapshot]bool{}
	for _, repairsFirst := range []bool{true, false} {
		for i, p := range tenants {
			var others []*machine.Snapshot
			for _, o := range slices.Concat(tenants[:i], tenants[i+1:]) {
				for _, m := range filters.Select(o.owned, func(m *machine.Snapshot) bool { return inUse(m) || taken[m] }) {
					others = append(others, &machine.Snapshot{Name: m.Name, FailureDomain: m.FailureDomain, Joined: true, Deleting: true})
				}
			}
			alone, err := rollout.Fleet{Pools: []planner{owning(p.plan, p.owned), workers{Owned: others, Paused: true}}, Budgets: budgets}.Next(now)
			require.NoError(t, err)
			step := alone[0]
			if steps[i].Repair || repairsFirst && !step.Repair {
				continue
			}
			steps[i] = step
			for _, m := range disrupted(step) {
				taken[m] = true
			}
		}
	}
	return steps
}

func TestFleetAgreesWithItsNaiveTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range rapid.IntRange(1, upTo(40, 800)).Draw(t, "fleets") {
			tenants, budgets := drawTenants(t), drawFleetBudgets(t)
			for i := range budgets {
				budgets[i].CountNotJoined, budgets[i].CountUnavailable = false, false
			}
			require.Equal(t, outcomes(naiveSteps(t, tenants, budgets)), outcomes(fleetSteps(t, tenants, budgets)))
		}
	})
}

func TestFleetNeverOverdrawsAndEveryPoolFinishes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range rapid.IntRange(1, upTo(10, 200)).Draw(t, "fleets") {
			runFleet(t, drawTenants(t), drawFleetBudgets(t))
		}
	})
}

func runFleet(t *rapid.T, tenants []*tenant, budgets []health.Budget) {
	for round := range 200 {
		steps := fleetSteps(t, tenants, budgets)
		var all []*machine.Snapshot
		for _, p := range tenants {
			all = append(all, p.owned...)
		}
		checkSlots(t, budgets, all, steps)
		if !slices.ContainsFunc(steps, acts) && !slices.ContainsFunc(all, filters.Or(inUse, filters.Not(filters.Joined))) {
			for i, p := range tenants {
				// A dead machine of a stuck pool really does use such a slot.
				if !p.isStuck && !slices.ContainsFunc(budgets, func(b health.Budget) bool { return b.CountUnavailable }) {
					require.Equal(t, rollout.ReasonSettled, steps[i].Reason, "pool %d: %v", i, steps[i])
				}
			}
			return
		}
		for i, p := range tenants {
			if (round+i)%3 == 0 { // what is under way ends, in each pool at another time
				p.owned = slices.DeleteFunc(p.owned, filters.Deleting)
				for _, m := range p.owned {
					m.Joined, m.Updating = true, false
				}
			}
			for _, m := range disrupted(steps[i]) {
				m.Deleting, m.Updating, m.Outdated = steps[i].Action == rollout.Delete, steps[i].Action == rollout.Update, false
			}
			for j, domain := range steps[i].Domains {
				m := sketch.Machines(fmt.Sprintf("new%d-%d-%d in=%s age=0s", round, i, j, domain))[0]
				m.Joined, p.owned = false, append(p.owned, m)
			}
		}
	}
	t.Fatal("the run does not end")
}

// checkSlots fails if a budget's machines, with those of the steps that it limits, are more than it allows.
func checkSlots(t *rapid.T, budgets []health.Budget, all []*machine.Snapshot, steps []rollout.Step) {
	kinds := map[rollout.Reason]health.Kind{rollout.ReasonRepair: health.KindRepair, rollout.ReasonOutdated: health.KindRollout, rollout.ReasonScaleDown: health.KindScaleDown}
	for _, b := range budgets {
		var victims []*machine.Snapshot
		for _, step := range steps {
			if kind := kinds[step.Reason]; slices.Contains(b.Kinds, kind) || len(b.Kinds) == 0 && kind != "" {
				victims = append(victims, disrupted(step)...)
			}
		}
		slots, _ := b.Max.Of(0, health.RoundDown)
		for _, v := range victims {
			using := filters.Count(all, func(m *machine.Snapshot) bool {
				return (b.Per == nil || m.FailureDomain == v.FailureDomain) && (inUse(m) || b.CountNotJoined && !m.Joined || slices.Contains(victims, m))
			})
			require.LessOrEqual(t, using, slots, "%s overdraws budget %s: %v", v.Name, b.Name, steps)
		}
	}
}
