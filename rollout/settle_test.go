package rollout_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A fleet carries out steps. A new machine has no node, and a deleted one lingers, until tick.
type fleet struct {
	machines []*machine.Snapshot
	created  int
}

func (f *fleet) apply(step rollout.Step) {
	for _, m := range step.Machines {
		m.Deleting = true
	}
	for _, domain := range step.Domains {
		f.created++
		f.machines = append(f.machines, &machine.Snapshot{Name: fmt.Sprint("new", f.created), FailureDomain: domain, Created: now})
	}
}

// tick ends deletions and brings new machines up. If nothing is under way, time passes.
func (f *fleet) tick(broken bool) {
	f.machines = slices.DeleteFunc(f.machines, filters.Deleting)
	for _, m := range f.machines {
		if m.Created.Equal(now) && !broken {
			m.Joined, m.APIServer, m.Etcd = true, machine.Healthy, machine.Healthy
		}
		m.Created = m.Created.Add(-time.Hour)
	}
}

// settle steps until the pool rests, calling check on the state before each step.
func (f *fleet) settle(t *testing.T, broken bool, next func() (rollout.Step, error), check func(rollout.Step)) rollout.Step {
	t.Helper()
	for range 100 {
		step, err := next()
		if err != nil {
			t.Fatal(err)
		}
		check(step)
		switch step.Action {
		case rollout.None, rollout.Blocked:
			return step
		case rollout.Wait:
			f.tick(broken)
		default:
			f.apply(step)
		}
	}
	t.Fatal("the run does not end")
	return rollout.Step{}
}

// everyFleet visits every multiset of up to most machines made of the given words.
func everyFleet(words []string, most int, visit func(text string)) {
	indices := make([]cell, len(words))
	for i := range indices {
		indices[i] = cell(i)
	}
	for n := range most + 1 {
		multisets(indices, n, nil, func(chosen []cell) {
			text := ""
			for i, c := range chosen {
				text += fmt.Sprintf("m%d %s; ", i, words[c])
			}
			visit(text)
		})
	}
}

func TestMisplacedRebalancesAndSettles(t *testing.T) {
	everyFleet([]string{"in=a", "in=b", "in=c", "in=gone", "in=a outdated", "in=b outdated"}, 6, func(text string) {
		for _, plan := range plans() {
			if plan.Topology == machine.ExternalEtcd {
				continue
			}
			f := &fleet{machines: sketch.Machines(text)}
			last := f.settle(t, false, func() (rollout.Step, error) {
				misplaced, err := selection.ControlPlane().Misplaced(selection.Pool{Owned: f.machines, Domains: abc}, plan.Replicas)
				require.NoError(t, err)
				for _, m := range misplaced {
					m.Outdated = true
					defer func() { m.Outdated = false }() // the mark is not stored
				}
				plan.Owned, plan.Domains = f.machines, abc
				return plan.Next(now)
			}, func(rollout.Step) {})

			require.Equal(t, rollout.ReasonSettled, last.Reason, text)
			require.Equal(t, plan.Replicas, filters.Count(f.machines, filters.InDomain(abc...)), text)
			require.LessOrEqual(t, failuredomain.Layout{Owned: f.machines, Domains: abc}.Skew(), 1, text)
			require.LessOrEqual(t, f.created, plan.Replicas, "%s: a machine moved twice", text)
		}
	})
}

func TestRolloutEndsEven(t *testing.T) {
	everyFleet([]string{"in=a", "in=b", "in=c", "in=a outdated", "in=b outdated", "in=gone outdated"}, 6, func(text string) {
		for _, plan := range plans() {
			f := &fleet{machines: sketch.Machines(text)}
			upToDate := filters.Select(f.machines, filters.Not(filters.Outdated))
			if len(upToDate) > plan.Replicas || (failuredomain.Layout{Owned: upToDate, Domains: abc}).Skew() > 1 {
				continue
			}
			f.settle(t, false, func() (rollout.Step, error) {
				plan.Owned, plan.Domains = f.machines, abc
				return plan.Next(now)
			}, func(rollout.Step) {})
			require.LessOrEqual(t, failuredomain.Layout{Owned: f.machines, Domains: abc}.Skew(), 1, text)
		}
	})
}

// checkBounds fails if a worker step breaches the floor or the ceiling.
func checkBounds(t require.TestingT, owned []*machine.Snapshot, step rollout.Step, replicas, surge, unavailable int) {
	if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	if lost := filters.Count(step.Machines, filters.Available); lost > 0 {
		require.GreaterOrEqual(t, filters.Count(owned, filters.Available)-lost, replicas-unavailable, "the floor: %v", step)
	}
	if len(step.Domains) > 0 {
		require.LessOrEqual(t, len(owned)+len(step.Domains), replicas+surge, "the ceiling: %v", step)
	}
	require.False(t, slices.ContainsFunc(step.Machines, filters.Deleting), "deleted twice: %v", step)
}

func TestEverySmallWorkerPool(t *testing.T) {
	words := []string{
		"", "outdated", "awaiting", "outdated awaiting", "delete-requested", "deleting",
		"node-down", "node-down outdated", "node-down awaiting", "nodeless age=0s",
	}
	most := 4
	if testing.Short() {
		most = 2
	}
	everyFleet(words, most, func(text string) {
		for _, replicas := range []int{0, 1, 3, 4} {
			for _, limits := range [][2]int{{0, 0}, {1, 0}, {0, 2}, {2, 1}} {
				plan := rolling(replicas, limits[0], limits[1])
				strict := budgeted(plan, 1, "")
				strict.Budgets[0].CountNotJoined = true
				for _, plan := range []workers{plan, budgeted(plan, 1, ""), strict} {
					settleWorkers(t, text, plan, limits, false)
					settleWorkers(t, text, plan, limits, true)
				}
			}
		}
	})
}

func settleWorkers(t *testing.T, text string, plan workers, limits [2]int, broken bool) {
	f := &fleet{machines: sketch.Machines(text)}
	last := f.settle(t, broken, func() (rollout.Step, error) {
		plan.Owned = f.machines
		return plan.Next(now)
	}, func(step rollout.Step) { checkBounds(t, f.machines, step, plan.Replicas, limits[0], limits[1]) })

	// Only a broken machine that nobody repairs may keep the pool from converging.
	unrepaired := slices.ContainsFunc(f.machines, filters.Not(filters.Or(filters.Available, filters.AwaitingRepair, filters.Outdated)))
	converged := last.Reason == rollout.ReasonSettled && len(f.machines) == plan.Replicas &&
		!slices.ContainsFunc(f.machines, filters.Or(filters.Outdated, filters.AwaitingRepair))
	if !converged && !unrepaired {
		t.Fatalf("%s with %d replicas and limits %v ends in: %v", text, plan.Replicas, limits, last)
	}
}
