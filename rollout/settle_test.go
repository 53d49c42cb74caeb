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
	if lost := filters.Count(step.Machines, filters.And(filters.Available, filters.Not(filters.DeleteRequested))); lost > 0 {
		require.GreaterOrEqual(t, filters.Count(owned, filters.Available)-lost, replicas-unavailable, "the floor: %v", step)
	}
	if len(step.Domains) > 0 {
		require.LessOrEqual(t, len(owned)+len(step.Domains), replicas+surge, "the ceiling: %v", step)
	}
	require.False(t, slices.ContainsFunc(step.Machines, filters.Deleting), "deleted twice: %v", step)
}
