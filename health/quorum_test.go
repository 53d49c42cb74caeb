package health_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
)

// plane sketches a control plane. The member list is as for [sketch.Members], or "external".
func plane(machines, members string) health.ControlPlane {
	c := health.ControlPlane{Owned: append(sketch.Machines(machines), nil), Members: sketch.Members(members)}
	if members == "external" {
		c.Topology = machine.ExternalEtcd
	}
	return c
}

// ask returns the ruling, which must not depend on the order of either list.
func ask(t *testing.T, c health.ControlPlane, query func(health.Quorum) health.Ruling) health.Ruling {
	t.Helper()
	var rulings [2]health.Ruling
	for i := range rulings {
		q, err := c.Quorum(now)
		require.NoError(t, err)
		rulings[i] = query(q)
		slices.Reverse(c.Owned)
		slices.Reverse(c.Members)
	}
	r := rulings[0]
	assert.Equal(t, r.String(), rulings[1].String())
	assert.Equal(t, r.Reason == health.ReasonQuorumHolds || r.Reason == health.ReasonNoVoteNeeded, r.Allowed)
	return r
}

func removeX(q health.Quorum) health.Ruling { return q.MayRemove("x") }

func TestMayRemove(t *testing.T) {
	for _, c := range []struct {
		why, machines, members string
		want                   health.Reason
	}{
		{"one of three", "x; a; b", "", "QuorumHolds"},
		{"one of two", "x; a", "", "QuorumHolds"},
		{"a dead one of three", "x dead; a; b", "", "QuorumHolds"},
		{"a live one, beside a dead one", "x; a; b etcd-down", "", "QuorumAtRisk"},
		{"a deleting voter is not live", "x; a; b deleting", "", "QuorumAtRisk"},
		{"an unreported member is not live", "x; a; b no-etcd", "", "QuorumAtRisk"},
		{"quorum is needed before too", "x dead; a", "", "QuorumLost"},
		{"the last serving one", "x; a api-down; b api-down", "", "LastServing"},
		{"a deleting machine does not serve", "x; a deleting", "external", "LastServing"},
		{"the last sound one", "x; a degraded; b degraded", "", "LastSound"},
		{"a deleting machine is not sound", "x; a degraded; b deleting", "external", "LastSound"},
		{"none is sound", "x degraded; a degraded", "", "QuorumHolds"},
		{"nothing serves", "x api-down; a api-down", "", "NothingServing"},
		{"a stranger", "a; b", "", "UnknownMachine"},
		{"external etcd needs no vote", "x no-etcd; a no-etcd; b dead; c dead", "external", "NoVoteNeeded"},

		{"a voter that restarts is not one that is left", "x; a; b updating", "", "QuorumAtRisk"},
		{"nor one under repair", "x; a; b repairing", "x a b", "QuorumAtRisk"},
		{"it may itself go", "x updating; a; b", "", "QuorumHolds"},
		{"but not one that looks dead beside it, since that may still vote", "x dead; a; b updating", "", "QuorumAtRisk"},
		{"but not one that may be live", "x nodeless; a; b updating", "", "QuorumAtRisk"},
		{"a server that restarts is not one that is left", "x; a updating", "external", "LastServing"},
		{"even for another that restarts", "x updating; a updating", "external", "LastServing"},
		{"nor is it the sound one that is left", "x; a degraded; b updating", "external", "LastSound"},
		{"a voter that cannot be seen is not live", "x; a; b unobservable", "", "QuorumAtRisk"},
		{"nor serving", "x; a unobservable", "external", "LastServing"},

		{"one that never joined", "x nodeless age=20m; a", "", "QuorumHolds"},
		{"one that may yet join", "x nodeless age=19m; a", "", "QuorumUnprovable"},
		{"one that may yet join, with quorum either way", "x nodeless age=1m; a; b", "", "QuorumHolds"},
		{"two that never joined", "x nodeless; a; b nodeless", "", "QuorumUnprovable"},
		{"one that may hold the deciding vote", "x dead; a; b nodeless", "", "QuorumUnprovable"},
		{"one that never joined cannot excuse two dead", "x nodeless; a; b dead; c dead", "", "QuorumLost"},

		{"a listed voter", "x; a; b", "x a b", "QuorumHolds"},
		{"the list beats the machines", "x; a; b dead", "x a", "QuorumHolds"},
		{"a dead orphan votes", "x; a", "x a orphan", "QuorumAtRisk"},
		{"a live orphan votes", "x; a", "x+ a+ orphan+", "QuorumHolds"},
		{"the list beats a bad status", "x; a; b dead", "x+ a+ b+", "QuorumHolds"},
		{"and a good one", "x; a; b", "x+ a+ b", "QuorumAtRisk"},
		{"with no member Live, the statuses decide", "x; a; b dead", "x a b", "QuorumAtRisk"},
		{"a member that is not Live does not serve", "x; a api-down; b", "x+ a+ b", "LastServing"},
		{"one that is Live does", "x; a etcd-unknown", "x+ a+", "QuorumHolds"},
		{"a draining member is restarting, even if it is Live", "x; a; b deleting", "x+ a+ b+", "QuorumAtRisk"},
		{"a learner needs no vote", "x; a; b dead", "x? a b orphan", "NoVoteNeeded"},
		{"a learner has no vote", "x; a; b; c dead", "x a b? c", "QuorumAtRisk"},
		{"a non-member needs no vote", "x dead; a; b dead", "a b orphan", "NoVoteNeeded"},
		{"nodeless, and no voter lacks a machine", "x nodeless age=1m; a; b dead", "a b orphan?", "NoVoteNeeded"},
		{"nodeless, and maybe the dead orphan", "x nodeless; a; b", "a b orphan", "QuorumHolds"},
		{"nodeless, and maybe the live orphan", "x nodeless; a", "a+ one+ other", "QuorumAtRisk"},
		{"nodeless, and the only way back to quorum", "x nodeless; a", "a orphan", "QuorumLost"},
		{"healthy members under other names", "x; a; b dead", "x-1f a-2e b-3d", "QuorumLost"},
	} {
		assert.Equal(t, c.want, ask(t, plane(c.machines, c.members), removeX).Reason, c.why)
	}
}

func TestRemovalWaitsForTheJoinTimeout(t *testing.T) {
	c := plane("x nodeless age=5m; a", "")
	assert.Equal(t, now.Add(15*time.Minute), ask(t, c, removeX).RecheckAt)
	c.JoinTimeout = 5 * time.Minute
	assert.True(t, ask(t, c, removeX).Allowed)
}

func TestMayAdd(t *testing.T) {
	for _, c := range []struct {
		machines, members string
		want              health.Reason
	}{
		{"a; b api-down", "", "QuorumHolds"},
		{"", "", "NothingServing"},
		{"a api-down", "external", "NothingServing"},
		{"a; b dead", "external", "NoVoteNeeded"},
		{"a; b; c dead", "", "VoterDown"},
		{"a; b; c repairing", "", "VoterDown"},
		{"a; b nodeless", "", "VoterDown"},
		{"a; b nodeless", "a", "QuorumHolds"},
		{"a; b dead", "", "QuorumLost"},
		{"a; b", "a b orphan", "VoterDown"},
		{"a; b", "a+ b+ orphan+", "QuorumHolds"},
		{"a; b", "a b?", "Learner"},
		{"a", "a ? ?", "Learner"},
	} {
		assert.Equal(t, c.want, ask(t, plane(c.machines, c.members), health.Quorum.MayAdd).Reason, c)
	}
}

func TestIsVoter(t *testing.T) {
	for members, want := range map[string][]bool{"": {true, true, false}, "a b? x": {true, false, false}, "external": {false, false, false}} {
		q, err := plane("a dead; b", members).Quorum(now)
		require.NoError(t, err)
		assert.Equal(t, want, []bool{q.IsVoter("a"), q.IsVoter("b"), q.IsVoter("x")}, members)
	}
}

func TestSuccessor(t *testing.T) {
	for _, c := range [][3]string{
		{"a; b; x", "", "b"},
		{"b age=1h; a age=1h; x", "", "a"},
		{"a; b outdated; x", "", "a"},
		{"a outdated; b degraded; x", "", "a"},
		{"a degraded; b api-down; c deleting; x", "", "a"},
		{"a; b; c; x", "a b? x", "a"},
		{"a degraded; b awaiting; c delete-requested; d updating; x", "", "a"},
		{"a awaiting; x", "", "a"},
		{"x", "", ""},
		{"a; x", "external", ""},
	} {
		q, err := plane(c[0], c[1]).Quorum(now)
		require.NoError(t, err)
		for range 20 { // the machines are kept in a map
			require.Equal(t, c[2], sketch.Names(q.Successor("x")), c)
		}
	}
}

func TestRulingSentences(t *testing.T) {
	remove := func(machines, members string) string { return ask(t, plane(machines, members), removeX).String() }
	add := func(machines, members string) string {
		return ask(t, plane(machines, members), health.Quorum.MayAdd).String()
	}
	for _, c := range [][2]string{
		{remove("x; a", ""), "x may be removed: etcd has 2 of 2 voters up, and keeps its quorum."},
		{remove("x; a", "a x?"), "x may be removed: it has no vote in etcd."},
		{remove("x", ""), "x may not be removed: no other machine is sure to keep serving."},
		{remove("x; a degraded", ""), "x may not be removed: no other machine is sure to stay fully healthy."},
		{remove("x dead; a; b dead", ""), "x may not be removed: etcd has 1 of 3 voters up (b and x are down), so it has no quorum."},
		{remove("x; a; b; c dead; d updating", ""), "x may not be removed: etcd has 3 of 5 voters up (c is down; d is restarting), so it would lose its quorum."},
		{remove("x nodeless age=1m; a", ""), "x may not be removed: etcd has 1 of 2 voters up (x is down), but a machine that has not joined may have a vote."},
		{health.Quorum{}.MayRemove("x").String(), "x may not be removed: it is not a machine of this control plane."},
		{health.Quorum{}.MayAdd().String(), "A machine may not be added: no machine is serving."},
		{add("a; b; c dead", ""), "A machine may not be added: etcd has 2 of 3 voters up (c is down), and every voter must be up before one is added."},
		{add("a", "a ?"), "A machine may not be added: etcd has a learner (an unstarted member), and allows only one."},
	} {
		assert.Equal(t, c[1], c[0])
	}
}

func TestQuorumBadInput(t *testing.T) {
	listed := sketch.Members("a")
	for want, c := range map[string]health.ControlPlane{
		`health: machine Name "x" appears twice`: plane("x; x; a", ""),
		"JoinTimeout -1ns is negative":           {JoinTimeout: -1},
		`machine "x": NodeName "" is empty`:      {Members: listed, Owned: []*machine.Snapshot{{Name: "x", Joined: true}}},
		`NodeName "n" is empty or repeated`: {Members: listed, Owned: []*machine.Snapshot{
			{Name: "x", Joined: true, NodeName: "n"}, {Name: "y", Joined: true, NodeName: "n"},
		}},
	} {
		q, err := c.Quorum(now)
		assert.ErrorContains(t, err, want)
		assert.False(t, q.MayRemove("x").Allowed)
	}
}

// A host was reused, and the member of its last machine is still listed.
func TestSecondMemberOfOneNameIsDown(t *testing.T) {
	for members, want := range map[string]string{
		"a b c c":    "A machine may not be added: etcd has 3 of 4 voters up (c is down), and every voter must be up before one is added.",
		"a+ b+ c c+": "A machine may not be added: etcd has 3 of 4 voters up (c is down), and every voter must be up before one is added.",
		"a b c c?":   "A machine may not be added: etcd has 2 of 3 voters up (c is down), and every voter must be up before one is added.",
		"a b c? c":   "A machine may not be added: etcd has 2 of 3 voters up (c is down), and every voter must be up before one is added.",
	} {
		q, err := health.ControlPlane{Owned: sketch.Machines("a; b; c"), Members: sketch.Members(members)}.Quorum(sketch.Now)
		require.NoError(t, err)
		assert.Equal(t, want, q.MayAdd().String(), members)
		assert.True(t, q.MayRemove("c").Allowed, members)
	}
}
