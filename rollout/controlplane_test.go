package rollout_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

var (
	one, three  = controlPlane{Replicas: 1}, controlPlane{Replicas: 3}
	deleteFirst = controlPlane{Replicas: 3, DeleteFirst: true}
	external    = controlPlane{Replicas: 3, Topology: machine.ExternalEtcd}
	neverServed = controlPlane{Replicas: 3, NeverInitialized: true}
)

func listed(members string) controlPlane {
	return controlPlane{Replicas: 3, Members: sketch.Members(members)}
}

// retried returns a plan in which m1 came from a repair ten minutes ago.
func retried(replicas, retries int, period time.Duration) controlPlane {
	maxRetries := 2
	return controlPlane{
		Replicas:    replicas,
		RetryLimits: health.RetryLimits{MaxRetries: &maxRetries, RetryPeriod: period},
		History:     map[string]health.Attempt{"m1": {Machine: "m0", At: ago(10 * time.Minute), Retries: retries}},
	}
}

func TestControlPlaneRules(t *testing.T) {
	runControlPlane(t, []controlPlaneCase{
		{"a paused owner takes no step", controlPlane{Replicas: 3, Paused: true}, "", "none Paused"},
		{"a deleting owner takes no step", controlPlane{Replicas: 3, Deleting: true}, "", "none OwnerDeleting"},
		{"an unowned machine blocks", controlPlane{Replicas: 3, Unowned: sketch.Machines("x")}, "", "blocked UnownedMachine x"},
		{"a nil unowned machine does not", controlPlane{Replicas: 1, Unowned: []*machine.Snapshot{nil}}, "m1", "none Settled"},

		{"1: a deletion holds even a repair", three, "m1 deleting; m2; m3; m4; m5 dead awaiting", "wait Deleting m1"},

		{"2: the first machine needs no quorum", neverServed, "", "create FirstMachine -"},
		{"2: zero replicas get no machine", controlPlane{}, "", "none Settled"},

		{"3: a repair comes before an update in place", controlPlane{Replicas: 5}, "m1 updating; m2; m3 dead awaiting; m4; m5", "delete Repair m3"},
		{"3: a repair comes before a surge", three, "m1 outdated; m2; m3 degraded awaiting", "delete Repair m3"},
		{"3: a repair asked for comes first", three, "m1 awaiting; m2 awaiting repair-requested; m3", "delete Repair m2"},
		{"3: first skips what is not removable", three, "m1 awaiting repair-requested; m2 etcd-down awaiting; m3", "delete Repair m2"},
		{"3: an exempt machine is not repaired", three, "m1; m2; m3 dead awaiting exempt", "none Degraded m3"},
		{"3: nor one being repaired in place", three, "m1; m2; m3 dead awaiting repairing", "wait Repairing m3"},

		{"4: an update in place holds a rollout", three, "m1 updating; m2 outdated; m3 outdated", "wait Updating m1"},

		{"5: no create while a machine joins", three, "m1; m2 degraded age=5m", "wait Joining m2 +15m0s"},
		{"5: joining ends at the timeout", three, "m1; m2 degraded age=20m", "create ScaleUp -"},
		{"5: the timeout can be set", controlPlane{Replicas: 3, JoinTimeout: time.Hour}, "m1; m2 degraded age=20m", "wait Joining m2 +40m0s"},
		{"5: a machine that awaits repair is not joining", three, "m1; m2 degraded awaiting age=5m", "create ScaleUp -"},
		{"5: no create while a voter is down", controlPlane{Replicas: 5}, "m1; m2; m3 etcd-down", "blocked BrokenMachine m3"},
		{"5: unless etcd is external", external, "m1 no-etcd; m2 dead", "create ScaleUp -"},
		{"5: no surge while an up-to-date machine is unsound", three, "m1 outdated; m2 outdated; m3 degraded", "blocked BrokenMachine m3"},
		{"5: an unsound outdated machine does not stop the surge", three, "m1 outdated api-down; m2; m3", "create Replacement -"},
		{"5: failing that, an unsound outdated machine goes", three, "m1 outdated; m2 outdated dead since=1h; m3 outdated", "delete Outdated m2"},
		{"5: but never a sound one", listed("m1 m2 m3 x?"), "m1 outdated; m2; m3", "blocked EtcdMembership"},
		{"5: one replica always surges", controlPlane{Replicas: 1, DeleteFirst: true}, "m1 outdated", "create Replacement -"},
		{"5: one replica surges for a repair", controlPlane{Replicas: 1, Domains: abc[:1]}, "m1 in=a degraded awaiting", "create Replacement a"},

		{"6: without an outdated machine, any is eligible", three, "m1; m2; m3; m4 api-down", "delete ScaleDown m4"},
		{"6: with one, an up-to-date machine is not", three, "m1 outdated; m2 outdated; m3 outdated; m4 api-down", "blocked BrokenMachine m4"},
		{"6: unless it was asked for", three, "m1 outdated; m2 outdated; m3 outdated; m4 api-down delete-requested", "delete ScaleDown m4"},
		{"6: a request alone deletes nothing", three, "m1 delete-requested; m2; m3", "none Settled"},
		{"6: the policy can be set", controlPlane{Replicas: 1, Policy: selection.Workers(selection.Newest)}, "m1; m2", "delete ScaleDown m2"},
		{"6: a withdrawn domain empties first", controlPlane{Replicas: 2, Domains: abc}, "m1 in=a; m2 in=a; m3 in=z", "delete ScaleDown m3"},

		{"removable: a joining machine may itself go", three, "m1; m2; m3; m4 outdated nodeless age=1m", "delete Outdated m4"},
		{"removable: not while another joins", external, "m1; m2; m3 outdated dead age=2m; m4 dead age=1m", "wait Joining m3 m4 +18m0s"},
		{"removable: a serving machine stays while below replicas", three, "m1; m2 awaiting", "create ScaleUp -"},
		{"removable: even one without a vote", listed("m1"), "m1; m2 awaiting", "create ScaleUp -"},
		{"removable: a down one need not", external, "m1; m2 api-down awaiting", "delete Repair m2"},
		{"removable: a sound machine outlasts a serving one", deleteFirst, "m1 outdated; m2; m3 degraded", "blocked BrokenMachine m3"},
		{"removable: a serving machine outlasts a down one", deleteFirst, "m1 outdated degraded; m2; m3 api-down", "blocked BrokenMachine m3"},
		{"removable: equal grades do not hold each other", deleteFirst, "m1 outdated degraded since=1h; m2; m3 outdated degraded", "delete Outdated m1"},
		{"removable: a first machine that failed", neverServed, "m1 nodeless awaiting", "delete Repair m1"},
		{"removable: not a first machine that is outdated and overdue", neverServed, "m1 nodeless outdated age=20m", "blocked NothingServing m1"},
		{"removable: not a first machine that is merely slow", controlPlane{NeverInitialized: true}, "m1 nodeless", "blocked LastMachine m1"},
		{"removable: not once a machine has joined", neverServed, "m1 dead awaiting", "blocked NothingServing m1"},
		{"removable: not unless the caller says so", three, "m1 nodeless awaiting", "blocked NothingServing m1"},

		{"members: a learner is waited for", listed("m1 m2 m3 m4?"), "m1 outdated; m2; m3; m4 age=5m", "wait Joining m4 +15m0s"},
		{"members: no voter is traded for a learner", listed("m1 m2 m3 m4?"), "m1 outdated; m2; m3; m4", "blocked EtcdMembership m4"},
		{"members: not even a degraded one", listed("m1 m2 m3 m4?"), "m1 outdated degraded; m2; m3; m4", "blocked EtcdMembership m4"},
		{"members: nor for a machine with no member", listed("m1 m2 m3"), "m1 outdated; m2; m3; m4", "blocked EtcdMembership m4"},
		{"members: which may itself go", listed("m1 m2 m3"), "m1; m2; m3; m4", "delete ScaleDown m4"},
		{"members: as may a voter that is down", listed("m1 m2 m3"), "m1 dead awaiting; m2; m3; m4", "delete Repair m1"},
		{"members: misspelt names are not a lost quorum", listed("x1 x2 x3"), "m1 outdated; m2; m3", "blocked EtcdMembership m1 m2 m3"},
		{"members: no first machine beside a running etcd", listed("x+"), "", "blocked EtcdMembership"},
		{"members: external etcd has no say", controlPlane{Replicas: 1, NeverInitialized: true, Topology: machine.ExternalEtcd, Members: sketch.Members("x+")}, "", "create FirstMachine -"},

		{"retry: within the limits", retried(3, 1, 10*time.Minute), "m1 dead awaiting; m2; m3", "delete Repair m1"},
		{"retry: wait inside the period", retried(3, 1, 15*time.Minute), "m1 dead awaiting; m2; m3", "wait RetryPeriod m1 +5m0s"},
		{"retry: blocked at the maximum", retried(3, 2, 0), "m1 dead awaiting; m2; m3", "blocked RetryLimit m1 +50m0s"},
		{"retry: blocked at once, although young", retried(3, 2, 0), "m1 dead awaiting age=9m; m2; m3", "blocked RetryLimit m1 +11m0s"},
		{"retry: a joining machine is waited for first", retried(3, 2, 0), "m1 dead awaiting; m2; m3 dead age=9m", "wait Joining m3 +11m0s"},
		{"retry: not if the caller marked it outdated", retried(3, 2, 0), "m1 dead awaiting outdated; m2; m3", "delete Repair m1"},
		{"retry: nor does a scale-down get around it", retried(3, 2, 0), "m1 dead awaiting; m2; m3; m4", "blocked RetryLimit m1 +50m0s"},
		{"retry: one replica gets no replacement meanwhile", retried(1, 2, 0), "m1 awaiting", "blocked RetryLimit m1 +50m0s"},
		{"retry: nor loses the one it has", retried(1, 2, 0), "m1 awaiting; m2", "blocked RetryLimit m1 +50m0s"},

		{"7: a young machine is waited for, even awaiting repair", three, "m1; m2 dead; m3 dead awaiting age=5m", "wait Joining m3 +15m0s"},
		{"7: with no work, an unsound machine is only named", three, "m1; m2; m3 dead", "none Degraded m3"},
		{"7: quorum is lost", three, "m1; m2 dead; m3 dead awaiting", "blocked QuorumLost m2 m3"},
		{"7: nothing is serving", three, "m1 api-down awaiting; m2 api-down; m3 api-down", "blocked NothingServing m1 m2 m3"},
		{"7: nodeless machines make quorum unprovable", three, "m1; m2 nodeless awaiting; m3 nodeless awaiting", "blocked QuorumUnprovable m2 m3"},
		{"7: a member list settles it", listed("m1"), "m1; m2 nodeless awaiting; m3 nodeless awaiting", "delete Repair m2"},
		{"7: unless it shows a dead voter with no machine", listed("m1+ x+ y"), "m1; m2 nodeless awaiting; m3 nodeless awaiting", "blocked EtcdMembership m2 m3"},
		{"7: such a voter also holds a scale-down", listed("m1 m2 m3 m4 x y z"), "m1; m2; m3; m4", "blocked EtcdMembership"},
		{"7: the last machine is never deleted", controlPlane{}, "m1", "blocked LastMachine m1"},
		{"7: nor are the others", controlPlane{}, "m1; m2", "blocked LastMachine m1 m2"},
	})
}

func TestDeleteCarriesSuccessorAndRecord(t *testing.T) {
	plan := retried(3, 1, 0)
	plan.Owned = sketch.Machines("m1 dead awaiting; m2; m3 outdated")
	step, err := plan.Next(now)
	require.NoError(t, err)
	assert.Same(t, plan.Owned[0], step.Machines[0])
	assert.Same(t, plan.Owned[1], step.Successor)
	assert.Equal(t, health.Attempt{Machine: "m1", At: now, Retries: 2}, step.Attempt)

	plan.Owned[0].Outdated = true
	step, err = plan.Next(now)
	require.NoError(t, err)
	assert.Equal(t, health.Attempt{Machine: "m1", At: now}, step.Attempt, "a new configuration starts a new series")
}

func TestControlPlaneBadInput(t *testing.T) {
	surplus := sketch.Machines("m1 awaiting; m2; m3")
	for want, plan := range map[string]controlPlane{
		"Replicas -1 is negative":     {Owned: surplus, Replicas: -1},
		`Name "m1" appears twice`:     {Owned: sketch.Machines("m1; m1; m2"), Paused: true},
		`Name "" is empty`:            {Owned: []*machine.Snapshot{{Joined: true}}},
		"Created is the zero time":    {Owned: []*machine.Snapshot{{Name: "m1"}}},
		"JoinTimeout -1s is negative": {Owned: surplus, JoinTimeout: -time.Second},
		"Grace -1s is negative":       {Owned: surplus, Grace: -time.Second},
		"Retries -2 is negative":      {Owned: surplus, LastAttempt: health.Attempt{Retries: -2}},
		"RetryPeriod -1s is negative": {RetryLimits: health.RetryLimits{RetryPeriod: -time.Second}},
		"Topology 7 is not known":     {Owned: surplus, Topology: 7},
		"Retries -1 is negative":      {Owned: surplus, History: map[string]health.Attempt{"m1": {Retries: -1}}},
	} {
		step, err := plan.Next(now)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, rollout.Step{}, step)
	}
	_, err := one.Next(time.Time{})
	assert.ErrorContains(t, err, "now is the zero time")
}
