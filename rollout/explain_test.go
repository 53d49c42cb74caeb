package rollout_test

import (
	"fmt"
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

// checkExplanation fails unless the explanation has the step of Next, and a ranking that agrees with it.
func checkExplanation(t require.TestingT, plan planner, owned []*machine.Snapshot, at time.Time) {
	step, err := plan.Next(at)
	require.NoError(t, err)
	why, err := plan.Explain(at)
	require.NoError(t, err)
	require.Equal(t, step, why.Step)

	var ranked []*machine.Snapshot
	deleting := filters.Count(owned, filters.Deleting)
	for i, rank := range why.Ranking {
		ranked = append(ranked, rank.Machine)
		require.Equal(t, i < deleting, filters.Deleting(rank.Machine))
		require.Equal(t, deleting <= i && i < deleting+len(step.Machines), rank.Goes)
		require.NotEqual(t, rank.Machine.Name+" stays.", rank.String(), "reason %q has no words", rank.Reason)
		require.Contains(t, rank.String(), rank.Machine.Name)
		if rank.Reason == rollout.ReasonNotFirst {
			require.True(t, acts(step), "%s could go, and yet: %v", rank.Machine.Name, step)
		}
	}
	require.ElementsMatch(t, owned, ranked)
	require.ElementsMatch(t, disrupted(step), ranked[deleting:][:len(disrupted(step))])
	require.Equal(t, sketch.Names(step.Machines...), sketch.Names(ranked[deleting:][:len(step.Machines)]...))
}

func explained(t *testing.T, plan planner, machines string) rollout.Explanation {
	why, err := owning(plan, sketch.Machines(machines)).Explain(now)
	require.NoError(t, err)
	return why
}

func TestEveryMachineHasAReason(t *testing.T) {
	for _, c := range []struct {
		plan     planner
		machines string
		want     string // name:Reason, and after ">" the rule that puts it ahead of the next
	}{
		{three, "m1 outdated; m2 outdated; m3 outdated; m4 outdated api-down", "m4:Outdated>APIServerUnhealthy m1:NotFirst>Oldest m2:NotFirst>Oldest m3:NotFirst"},
		{three, "m1 outdated; m2 outdated; m3; m4 check-failed exempt", "m1:Outdated m4:NotDue>Degraded m2:NotFirst>Outdated m3:NotDue"},
		{three, "m1 outdated; m2; m3", "m1:Needed>Outdated m2:NotDue>Oldest m3:NotDue"},
		{three, "m1 outdated; m2; m3; m4 deleting", "m4:Deleting>Deleting m1:Deleting>Outdated m2:NotDue>Oldest m3:NotDue"},
		{deleteFirst, "m1 outdated; m2 outdated etcd-down since=1m; m3", "m2:Grace>EtcdFailing m1:BrokenMachine>Outdated m3:NotDue"},
		{three, "m1 outdated; m2; m3; m4; m5 updating", "m1:Updating>Outdated m2:NotDue>Oldest m3:NotDue>Oldest m4:NotDue>Oldest m5:NotDue"},
		{fixed(3), "m1 outdated; m2; m3 dead updating updated=2h", "m3:NotDue>EtcdFailing m1:UpdateStuck>Outdated m2:NotDue"},
		{retried(1, 2, 0), "m1 awaiting", "m1:RetryLimit"},
		{controlPlane{Paused: true}, "m1", "m1:Paused"},

		{rolling(2, 1, 0), "m0 deleting; m1 outdated; m2 outdated; m3", "m0:Deleting>Deleting m1:Outdated>Oldest m2:Needed>Outdated m3:NotDue"},
		{rolling(2, 0, 1), "m1 outdated protected; m2 outdated", "m2:Outdated m1:Protected"},
		{rolling(1, 0, 1), "m1 outdated unobservable", "m1:Unobservable"},
		{rolling(1, 0, 0), "m1; m2; m3 node-down awaiting", "m3:Repair>Unhealthy m1:NotFirst>Oldest m2:NotDue"},
		{budgeted(rolling(1, 0, 0), 0), "m1 awaiting", "m1:BudgetFull"},
		{rolling(1, 1, 0), "m1 awaiting", "m1:Needed"},
		{workers{Replicas: 2, OneDomainAtATime: true}, "a1 in=a outdated; b1 in=b outdated", "a1:Outdated>Oldest b1:OtherDomain"},
		{workers{Replicas: 1, CannotCreate: "no"}, "m1 outdated", "m1:CannotCreate"},
		{workers{Replicas: 1, Budgets: freeze(health.KindScaleDown)}, "m1; m2", "m1:Window>Oldest m2:NotDue"},
		{workers{Deleting: true}, "m1", "m1:OwnerDeleting"},
	} {
		var got []string
		for _, rank := range explained(t, c.plan, c.machines).Ranking {
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%s:%s>%s", rank.Machine.Name, rank.Reason, rank.AheadBy), ">"))
		}
		assert.Equal(t, c.want, strings.Join(got, " "), c.machines)
	}
}

func TestRankSentences(t *testing.T) {
	first := func(plan planner, machines string) string { return explained(t, plan, machines).Ranking[0].String() }
	for _, c := range [][2]string{
		{first(one, "m1; m2 api-down"), "m2 goes before m1: its API server is unhealthy."},
		{first(rolling(2, 0, 1), "m1 outdated protected; m2 outdated"), "m2 goes now."},
		{first(one, "m1 deleting"), "m1 is being deleted."},
		{first(one, "m1 outdated"), "m1 may not be removed: no other machine is sure to keep serving."},
		{first(budgeted(rolling(1, 0, 0), 0), "m1 awaiting"), "The repair of m1 is deferred: budget shared allows 0 at once, and has 0 under way."},
		{first(one, "m1"), "m1 stays: nothing calls for its deletion."},
		{rollout.Rank{}.String(), "no machine stays."},
	} {
		assert.Equal(t, c[1], c[0])
	}
}

func TestExplainReportsBadInput(t *testing.T) {
	for _, plan := range []planner{controlPlane{Replicas: -1}, workers{Replicas: -1}} {
		why, err := plan.Explain(now)
		require.EqualError(t, err, "rollout: Replicas -1 is negative")
		assert.Zero(t, why)
	}
}

func TestProtectionSpeaksBeforeSight(t *testing.T) {
	why := explained(t, rolling(1, 0, 1), "m1 outdated protected unobservable")
	assert.Equal(t, rollout.ReasonProtected, why.Ranking[0].Reason)
}
