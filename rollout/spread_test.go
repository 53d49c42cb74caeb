package rollout_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

func skew(machines []*machine.Snapshot) int {
	return failuredomain.Layout{Owned: machines, Domains: abc}.Skew()
}

func created(trace simulate.Trace) (n int) {
	for _, moment := range trace.Steps {
		n += len(moment.Created)
	}
	return n
}

func TestMisplacedRebalancesAndSettles(t *testing.T) {
	everyFleet([]string{"in=a", "in=b", "in=c", "in=gone", "in=a outdated", "in=b outdated"}, upTo(3, 6), func(text string) {
		for _, plan := range plans() {
			if plan.Topology == machine.ExternalEtcd {
				continue
			}
			plan.Owned, plan.Domains, plan.Rebalance, plan.NeverInitialized = sketch.Machines(text), abc, true, text == ""
			trace, err := simulate.World{Start: now}.ControlPlane(plan, controlPlane.Next)
			require.NoError(t, err, trace)
			require.Equal(t, plan.Replicas, filters.Count(trace.Final, filters.InDomain(abc...)), text)
			require.LessOrEqual(t, skew(trace.Final), 1, text)
			require.LessOrEqual(t, created(trace), plan.Replicas, "%s: a machine moved twice", text)
		}
	})
}

func TestRebalancingBesideAClosedDomainSettles(t *testing.T) {
	everyFleet([]string{"in=a", "in=b", "in=c", "in=gone"}, upTo(4, 5), func(text string) {
		plan := controlPlane{Owned: sketch.Machines(text), Replicas: 5, Domains: abc, Rebalance: true, Capacity: room{"b": 1, "c": 0}, NeverInitialized: text == ""}
		trace, err := simulate.World{Start: now}.ControlPlane(plan, controlPlane.Next)
		require.NoError(t, err, trace)
		require.Equal(t, rollout.ReasonSettled, trace.Steps[len(trace.Steps)-1].Step.Reason, trace)
		require.LessOrEqual(t, created(trace), plan.Replicas, "%s: a machine moved twice", text)
	})
}

func TestRolloutEndsEven(t *testing.T) {
	everyFleet([]string{"in=a", "in=b", "in=c", "in=a outdated", "in=b outdated", "in=gone outdated"}, upTo(3, 6), func(text string) {
		for _, plan := range plans() {
			plan.Owned, plan.Domains, plan.NeverInitialized = sketch.Machines(text), abc, text == ""
			if upToDate := filters.Select(plan.Owned, filters.Not(filters.Outdated)); len(upToDate) > plan.Replicas || skew(upToDate) > 1 {
				continue
			}
			trace, err := simulate.World{Start: now}.ControlPlane(plan, controlPlane.Next)
			require.NoError(t, err, trace)
			require.LessOrEqual(t, skew(trace.Final), 1, text)
		}
	})
}

func TestOneDomainAtATimeKeepsEachDomainWhole(t *testing.T) {
	for surge := range 4 {
		for unavailable := range 4 {
			plan := rolling(9, surge, unavailable)
			plan.Domains, plan.OneDomainAtATime = abc, true
			plan.Owned = sketch.Machines(oldInABC + "a2 in=a outdated; b2 in=b outdated; c2 in=c outdated; a3 in=a outdated; b3 in=b outdated; c3 in=c outdated")
			trace, err := simulate.World{Start: now}.Workers(plan, workers.Next)
			require.NoError(t, err, trace)
			var order string
			for _, moment := range trace.Steps {
				for _, m := range moment.Step.Machines {
					order += m.FailureDomain
				}
			}
			require.Equal(t, "aaabbbccc", order, trace)
			require.Zero(t, skew(trace.Final), trace)
		}
	}
}
