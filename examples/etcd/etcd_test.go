package main

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/rollout"
)

// Each test that calls newCluster also fails if quorum or an acknowledged write is ever lost,
// or if a machine is not drained, removed from etcd and stopped in that order.

func TestShow(t *testing.T) {
	onRealEtcd(t)
	var out strings.Builder
	err := run(t.Context(), &out)
	t.Log("\n" + out.String())
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^== Boot.*m3 works`+
		`.*== Replace(.*start m.*drain m.*stop m){3}`+
		`.*== Raise(.*restart m){3}`+
		`.*== Kill.*stop m.*start m`+
		`.*== [1-9]\d* writes acknowledged, 0 lost\n$`, out.String())
}

func TestMembersCrashSoonAfterJoining(t *testing.T) {
	c := newCluster(t)
	old := c.settles()

	c.want.image = "crashes"
	c.until("the retries are used up", func(step rollout.Step, _ error) bool {
		for name, m := range c.stored().Machines {
			if m.Image == "crashes" && m.Working {
				require.NoError(t, c.hosts.kill(name))
			}
			require.False(t, m.deleting() && slices.Contains(old, name), "%s goes for a machine that has not proved itself", name)
		}
		return step.Reason == rollout.ReasonRetryLimit
	})
	assert.Equal(t, []string{"stop m4", "stop m5"}, c.wrote("stop"), "a first attempt, and one retry")

	c.want.image = "v1"
	assert.Equal(t, old, c.settles())
}

func TestZoneWhereNothingStarts(t *testing.T) {
	c := newCluster(t)
	c.want.replicas = 1
	c.settles()
	// Each empty zone gets one of the next two machines.
	c.hosts.deadZone = zones[(slices.Index(zones, c.stored().Machines["m1"].Zone)+1)%len(zones)]

	c.want.replicas = 3
	c.until("it has settled", func(step rollout.Step, _ error) bool {
		require.LessOrEqual(t, c.stored().Serial, 4, "the dead zone is tried again")
		return step.Reason == rollout.ReasonSettled
	})
	c.settles()
	assert.Len(t, c.wrote("stop"), 1)
	assert.Contains(t, c.stored().Setbacks, c.hosts.deadZone)
}

func TestControllerRestartsAfterEachWrite(t *testing.T) {
	c := newCluster(t)
	c.crashAfterWrites = true
	c.settles()

	c.want.image = "v2"
	require.Equal(t, []string{"m4", "m5", "m6"}, c.settles())

	c.want.quota, c.want.noSpareHost = 2<<30, true
	require.Equal(t, []string{"m4", "m5", "m6"}, c.settles())
	assert.ElementsMatch(t, []string{"restart m4", "restart m5", "restart m6"}, c.wrote("restart"))
	assert.NotEmpty(t, c.wrote("move the leader"))

	// A failure that began while no controller was looking still gets its time.
	require.NoError(t, c.hosts.kill("m5"))
	stored, restarted := c.stored(), time.Now()
	stored.Machines["m5"].Working, stored.Machines["m5"].Since = false, restarted.Add(-time.Hour)
	require.NoError(t, newController(c.recordsFile, c.hosts, func(string) {}).save(stored, ""))
	c.controller = newController(c.recordsFile, c.hosts, c.report)
	c.until("the repair has begun", func(rollout.Step, error) bool { return c.stored().Machines["m5"].deleting() })
	assert.GreaterOrEqual(t, c.stored().Machines["m5"].DeletingSince.Sub(restarted), failingFor)
	require.Equal(t, []string{"m4", "m6", "m7"}, c.settles())
	assert.Len(t, c.wrote("start"), 7)
}

func TestControllerIsCutOffFromAHealthyMember(t *testing.T) {
	c := newCluster(t)
	all := c.settles()

	// With a second member really dead, removing either could end quorum, for all that the controller knows.
	hidden := c.leader()
	others := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name == hidden })
	c.cutOff(hidden)
	require.NoError(t, c.hosts.kill(others[0]))
	c.until("it is blocked", reason(rollout.ReasonQuorumLost))
	require.Empty(t, c.wrote("drain"))

	c.reconnect()
	require.ElementsMatch(t, []string{hidden, others[1], "m4"}, c.settles())

	// Alone, a member that stays out of reach is replaced. It cannot even be asked to hand its leadership over.
	hidden = c.leader()
	c.cutOff(hidden)
	assert.NotContains(t, c.settles(), hidden)
	assert.Equal(t, []string{"stop " + others[0], "stop " + hidden}, c.wrote("stop"))
}

func TestThreeToFiveToOne(t *testing.T) {
	c := newCluster(t)
	for _, c.want.replicas = range []int{3, 5, 1} {
		c.settles()
	}
	assert.Len(t, c.wrote("start"), 5)
}

func TestVoterFailsDuringTheDrain(t *testing.T) {
	c := newCluster(t)
	all := c.settles()
	c.want.replicas = 2
	c.until("a drain has begun", func(rollout.Step, error) bool { return len(c.wrote("drain")) > 0 })
	leaving := strings.TrimPrefix(c.wrote("drain")[0], "drain ")

	// The voter only seems to fail, so etcd's own check would allow the removal.
	c.cutOff(all[(slices.Index(all, leaving)+1)%len(all)])
	c.until("the removal is refused", func(_ rollout.Step, err error) bool {
		require.Empty(t, c.wrote("remove the member"))
		return err != nil && strings.Contains(err.Error(), leaving+" may not")
	})

	c.reconnect()
	assert.NotContains(t, c.settles(), leaving)
}

func TestLostRecordsStartNoSecondCluster(t *testing.T) {
	c := newCluster(t)
	c.want.replicas = 2
	c.settles()

	require.NoError(t, os.Remove(c.recordsFile))
	step, err := c.reconcile(t.Context(), c.want)
	require.NoError(t, err)
	assert.Equal(t, rollout.ReasonUnownedMachine, step.Reason)
	assert.Empty(t, c.stored().Machines)
}
