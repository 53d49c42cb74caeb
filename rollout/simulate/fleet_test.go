package simulate_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

func twoPools(first, second workers, b health.Budget) rollout.Fleet {
	return rollout.Fleet{Pools: []rollout.Plan{&first, second}, Budgets: []health.Budget{b}}
}

// eachAlone plans each pool as if it had the fleet's budgets to itself.
func eachAlone(f rollout.Fleet, at time.Time) (steps []rollout.Step, _ error) {
	for _, p := range f.Pools {
		own, err := rollout.Fleet{Pools: []rollout.Plan{p}, Budgets: f.Budgets}.Next(at)
		if err != nil {
			return nil, err
		}
		steps = append(steps, own...)
	}
	return steps, nil
}

func TestPoolsOfAFleetTakeTurns(t *testing.T) {
	servers := with(plane(3, "s1 outdated; s2; s3"), func(c *controlPlane) { c.DeleteFirst = true })
	fleet := twoPools(pool(1, 0, 1, "a1 outdated"), pool(1, 0, 1, "b1 outdated"), budget(1, health.KindRollout))
	fleet.Pools = append(fleet.Pools, &servers)
	traces, err := strictly(under()).Fleet(fleet, rollout.Fleet.Next)
	require.NoError(t, err)
	for i, trace := range traces {
		first := slices.IndexFunc(trace.Steps, func(m simulate.Moment) bool { return m.Step.Action == rollout.Delete })
		assert.Equal(t, now.Add(time.Duration(2*i)*time.Minute), trace.Steps[first].At)
		assert.Equal(t, fmt.Sprint("new-", i+1), trace.Final[len(trace.Final)-1].Name)
	}

	_, err = under().Fleet(fleet, eachAlone)
	assert.EqualError(t, err, "simulate: Pools[0]: law Budget is broken at 0m: budget b has no slot for a1")
}

func TestJudgeSeesAPoolStarve(t *testing.T) {
	shared := with(budget(1, health.KindRepair, health.KindRollout), func(b *health.Budget) { b.CountNotJoined = true })
	fleet := twoPools(with(pool(1, 0, 1, "a1 nodeless"), checking), pool(1, 0, 1, "b1 outdated"), shared)
	world := strictly(under(fault{Kind: simulate.NeverReady, For: 6 * time.Hour}))
	_, err := world.Fleet(fleet, rollout.Fleet.Next)
	require.NoError(t, err)

	_, err = world.Fleet(fleet, func(f rollout.Fleet, at time.Time) ([]rollout.Step, error) {
		first, err := f.Pools[0].Next(at)
		return []rollout.Step{first, {Action: rollout.Wait, Reason: rollout.ReasonBudgetFull}}, err
	})
	assert.ErrorContains(t, err, "keeps losing its slot")
}

func TestBadFleets(t *testing.T) {
	fleet := twoPools(pool(1, 0, 1, "a1"), pool(1, 0, 1, "b1"), budget(1))
	_, err := under().Fleet(fleet, nil)
	assert.EqualError(t, err, "simulate: the step function is nil")
	_, err = under().Fleet(fleet, func(rollout.Fleet, time.Time) ([]rollout.Step, error) { return nil, nil })
	assert.EqualError(t, err, "simulate: at 0m: 0 steps for 2 pools")
	traces, err := under().Fleet(rollout.Fleet{}, rollout.Fleet.Next)
	assert.NoError(t, err)
	assert.Empty(t, traces)
}
