package anycapi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// This file tests which servers count as live. The objects are invented, and the answers model-labelled.

const (
	kubeadm, rke2, k3s = "KubeadmControlPlane", "RKE2ControlPlane", "KThreesControlPlane"

	nodeUp       = " NodeHealthy=True NodeReady=True "
	pressure     = " NodeHealthy=False NodeReady=True "
	nodeNotReady = " NodeHealthy=False NodeReady=False/NodeNotReady "
	nodeSilent   = " NodeHealthy=Unknown NodeReady=Unknown "
	nodeGone     = " NodeHealthy=False/NodeDeleted NodeReady=False/NodeDeleted "
)

// What each provider writes on a Machine that has been deleting for a minute, while its host still runs.
var draining = map[string]string{
	kubeadm: "APIServerPodHealthy=False/Deleting@1m ControllerManagerPodHealthy=False/Deleting@1m SchedulerPodHealthy=False/Deleting@1m" +
		" EtcdPodHealthy=False/Deleting@1m EtcdMemberHealthy=False/Deleting@1m",
	rke2: "AgentHealthy=False/Deleting@1m EtcdMemberHealthy=False/Healthy@1m",
	k3s:  "AgentHealthy=False/Deleting@1m EtcdMemberHealthy=False/Deleting@1m",
}

func soundPlane(kind string) demo {
	if kind == kubeadm {
		return newControlPlane(kind, kubeadmSound+nodeUp)
	}
	return newControlPlane(kind, agentSound+nodeUp)
}

func (d demo) plan(t *testing.T) rollout.ControlPlane {
	plan, err := controlPlane(d.read(t), d)
	require.NoError(t, err)
	return plan
}

func (d demo) drain(name, conditionText string) {
	d[name].set("metadata.deletionTimestamp", now.Add(-time.Minute)).report(draining[d["cp"]["kind"].(string)]).report(conditionText)
}

func TestAStackedPlanNeedsTheMembers(t *testing.T) {
	asItComes := func(o *anycapi.Objects, d demo) (rollout.ControlPlane, error) { return o.ControlPlane(d["cp"], now) }
	for kind := range draining {
		runScenarios(t, func() demo { return soundPlane(kind) }, asItComes, []scenario{
			{kind + " repairs nothing without them", deadServer, "NoMemberList"},
			{kind + " has none before its first machine", all(noMachines, notInitialized), "FirstMachine +c"},
		})
	}
	d := soundPlane(rke2)
	plan, err := asItComes(d.read(t), demo{"cp": d["cp"].set("spec.serverConfig.externalDatastoreSecret.name", "db")})
	require.NoError(t, err)
	assert.False(t, plan.RequireMembers, "external etcd has none to count")
}

func TestADrainingServerServesAndIsNotSound(t *testing.T) {
	for kind := range draining {
		for conditionText, want := range map[string]machine.Grade{
			"":           machine.Serving,
			pressure:     machine.Serving,
			nodeNotReady: machine.Down,
			nodeSilent:   machine.Down,
			nodeGone:     machine.Down,

			"NodeHealthy=Unknown":                   machine.Down,
			"EtcdMemberHealthy=False/NotHealthy@1m": machine.Down, // its member has left
			"EtcdMemberHealthy=False/Deleting@20m":  machine.Down, // it had failed long before
		} {
			d := soundPlane(kind)
			d.drain("m1", conditionText)
			assert.Equal(t, want, d.plan(t).Owned[0].Grade(machine.StackedEtcd), "%s with %q", kind, conditionText)
		}
		d := soundPlane(kind)
		d.report("m1", draining[kind])
		assert.Equal(t, machine.Down, d.plan(t).Owned[0].Grade(machine.StackedEtcd), "%s: it is not deleting", kind)
	}
}

func TestMayLeaveAfterADrain(t *testing.T) {
	for kind := range draining {
		for _, tt := range []struct {
			story string
			edit  func(demo)
			want  bool
		}{
			{"the last step of a rollout of one replica", func(d demo) { delete(d, "m3") }, true},
			{"another restarts", func(d demo) { d.report("m2", "Updating=True@1m") }, false},
			{"another is off", func(d demo) { d.report("m2", nodeSilent+"AgentHealthy=Unknown EtcdPodHealthy=Unknown") }, false},
			{"it is not the last sound one", func(d demo) { d.report("m2 m3", pressure) }, true},
		} {
			d := soundPlane(kind)
			d.drain("m1", "")
			tt.edit(d)
			quorum, err := health.ControlPlane{Owned: d.plan(t).Owned}.Quorum(now)
			require.NoError(t, err)
			assert.Equal(t, tt.want, quorum.MayLeave("m1").Allowed, "%s: %s", kind, tt.story)
			assert.False(t, quorum.MayRestart("m2").Allowed, "%s: nothing else counts on its vote", kind)
		}
	}
}

func TestDiskPressureStopsNoRolloutOfAgents(t *testing.T) {
	for _, kind := range []string{rke2, k3s} {
		runScenarios(t, func() demo { return soundPlane(kind) }, controlPlane, []scenario{
			{kind, all(oldServer, func(d demo) { d.report("m3", pressure) }), "Replacement +a"},
			{kind + " on 1.8, which has no NodeReady", all(oldServer, func(d demo) {
				d["m3"].set("status.conditions", conditions(agentSound+" NodeHealthy=False"))
			}), "BrokenMachine"},
		})
	}
}

func TestEachAgentHasItsOwnRules(t *testing.T) {
	const doubted = "API server unknown, etcd member unknown, "
	for _, tt := range []struct{ kind, conditions, want string }{
		{rke2, agentSound + nodeNotReady, doubted + "node unhealthy"},
		{rke2, agentSound + nodeSilent, doubted + "node unknown"},
		{rke2, agentSound + " NodeHealthy=False/NodeNotFound", doubted + "node unhealthy"},
		{k3s, agentSound + nodeNotReady, "node unhealthy"},
		{k3s, agentSound + nodeSilent, doubted + "node unknown"},
		{k3s, agentSound + nodeGone, doubted + "node unhealthy"},
		{k3s, "AgentHealthy=True EtcdMemberHealthy=Unknown" + nodeNotReady, "etcd member unknown, node unhealthy"},
	} {
		d := soundPlane(tt.kind)
		d["m1"].set("status.conditions", conditions(tt.conditions))
		assert.Equal(t, tt.want, d.plan(t).Owned[0].Summary(), "%s with %s", tt.kind, tt.conditions)
	}
}

// K3s writes no AgentHealthy until a node has been ready once.
func TestK3sAsksAMemberWhoseNodeWasNeverReady(t *testing.T) {
	runScenarios(t, func() demo { return soundPlane(k3s) }, controlPlane, []scenario{
		{"the second of one replica is repaired", func(d demo) {
			delete(d, "m3")
			oldServer(d)
			d["cp"].set("spec.replicas", 1)
			d["m2"].set("status.conditions", conditions("EtcdMemberHealthy=True"+nodeNotReady+awaitingRepair))
		}, "Repair m2"},
	})
}

func TestAHostThatDoesNotAnswerIsNoLiveVoter(t *testing.T) {
	const member = "EtcdMemberHealthy"
	for _, feeds := range []anycapi.Conditions{
		{APIServer: []string{"APIServerPodHealthy"}, Etcd: []string{member}, Node: []string{"NodeHealthy"}},
		{APIServer: []string{"APIServerPodHealthy"}, Etcd: []string{member}},
		{APIServer: []string{member}, Etcd: []string{member}},
	} {
		for conditionText, want := range map[string]machine.Status{
			"APIServerPodHealthy=Unknown" + nodeSilent: machine.Unknown,
			"APIServerPodHealthy=False" + nodeGone:     machine.Unknown,
			"APIServerPodHealthy=False" + nodeNotReady: machine.Unknown,
			"APIServerPodHealthy=False" + nodeUp:       machine.Healthy,
			"APIServerPodHealthy=False" + pressure:     machine.Healthy,
		} {
			owned, err := feeds.Snapshots(newMachine("m").report(member+"=True@9h "+conditionText), "")
			require.NoError(t, err)
			assert.Equal(t, want, owned[0].Etcd, "%v with %s", feeds, conditionText)
			if want == machine.Unknown {
				assert.Equal(t, hourAgo, owned[0].Since, "%v with %s", feeds, conditionText)
			}
		}
	}
	onlyEtcdRuns := newMachine("m").report("EtcdPodHealthy=True EtcdMemberHealthy=True APIServerPodHealthy=False" + nodeNotReady)
	assert.Equal(t, machine.Healthy, snapshotOf(t, onlyEtcdRuns, "").Etcd)
}
