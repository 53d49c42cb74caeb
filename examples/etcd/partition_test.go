package main

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// repliesToStatus waits for the member's own reply to a status call.
func (c *cluster) repliesToStatus(m *server) {
	c.t.Helper()
	require.NoError(c.t, c.call(c.t.Context(), m, func(_ context.Context, etcd *clientv3.Client) error {
		ctx, cancel := context.WithTimeout(c.t.Context(), patience)
		defer cancel()
		status, err := etcd.Status(ctx, m.ClientURL)
		if err == nil {
			assert.Equal(c.t, m.member.ID, status.Header.MemberId)
		}
		return err
	}))
}

func TestMemberIsCutOffFromItsPeers(t *testing.T) {
	c := newCluster(t)
	all := c.settles()
	before := c.look(all...)

	alone := c.leader()
	others := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name == alone })
	c.partition(alone)
	v := c.look(others...)
	c.repliesToStatus(v.servers[alone])
	require.ElementsMatch(t, []health.Member{{NodeName: alone}, {NodeName: others[0], Live: true}, {NodeName: others[1], Live: true}}, v.members)

	// Under Kubernetes a machine's statuses lag behind etcd. These are from before the cut.
	v.owned = before.owned
	for _, m := range v.owned {
		require.Equal(t, machine.Sound, m.Grade(machine.StackedEtcd), m.Name)
	}
	later := v.now.Add(joinTimeout) // so that no machine is taken to be still joining

	// ask gives the answers for a machine that is marked for repair, and then for the end of its drain.
	ask := func(name string, members []health.Member) (rollout.Step, health.Ruling) {
		plan := c.plan(v, c.want)
		i := slices.IndexFunc(v.owned, func(m *machine.Snapshot) bool { return m.Name == name })
		marked := *v.owned[i]
		plan.Owned, plan.Members = slices.Clone(v.owned), members
		plan.Owned[i], marked.AwaitingRepair = &marked, true
		step, err := plan.Next(later)
		require.NoError(t, err)

		marked.Deleting, marked.DeletingSince = true, later
		quorum, err := health.ControlPlane{Owned: plan.Owned, Members: members}.Quorum(later)
		require.NoError(t, err)
		return step, quorum.MayLeave(name)
	}

	// Without one of the others, 1 of 2 voters would be live.
	step, ruling := ask(others[0], v.members)
	assert.Equal(t, rollout.Blocked, step.Action, step)
	assert.False(t, ruling.Allowed, ruling)
	assert.Equal(t, health.ReasonQuorumAtRisk, ruling.Reason)

	step, ruling = ask(alone, v.members)
	assert.Equal(t, rollout.Delete, step.Action, step)
	assert.True(t, ruling.Allowed, ruling)

	// Only Live prevents that loss. Had a reply to a status call been enough, both would allow it.
	trusting := slices.Clone(v.members)
	for i := range trusting {
		c.repliesToStatus(v.servers[trusting[i].NodeName])
		trusting[i].Live = true
	}
	step, ruling = ask(others[0], trusting)
	assert.Equal(t, rollout.Delete, step.Action, step)
	assert.True(t, ruling.Allowed, ruling)

	assert.ElementsMatch(t, append(others, "m4"), c.settles())
	assert.Equal(t, []string{"stop " + alone}, c.wrote("stop"))
}

func TestMemberIsCutOffFromItsPeersDuringADrain(t *testing.T) {
	c := newCluster(t)
	all := c.settles()
	c.want.replicas = 2
	c.until("a drain has begun", func(rollout.Step, error) bool { return len(c.wrote("drain")) > 0 })
	leaving := strings.TrimPrefix(c.wrote("drain")[0], "drain ")

	mend := c.partition(all[(slices.Index(all, leaving)+1)%len(all)])
	c.until("the removal is refused", func(_ rollout.Step, err error) bool {
		require.Empty(t, c.wrote("remove the member"))
		return err != nil && strings.Contains(err.Error(), leaving+" may not")
	})

	mend()
	assert.NotContains(t, c.settles(), leaving)
}
