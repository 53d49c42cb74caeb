package rollout_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A cluster is a control plane to which anything may happen between two steps.
type cluster struct {
	plan       rollout.ControlPlane
	memberList bool
	now        time.Time
	nodes      []*node
	strays     []health.Member // members with no machine
	created    int
}

type node struct {
	name    string
	cell    cell
	created time.Time
	learner bool
}

func (c *cluster) add(k kind) {
	c.created++
	c.nodes = append(c.nodes, &node{name: fmt.Sprint("m", c.created), cell: cell(k), created: c.now})
}

func (c *cluster) pick(t *rapid.T) *node { return rapid.SampledFrom(c.nodes).Draw(t, "machine") }

func (c *cluster) votes() (live, voters, learners int) {
	for _, member := range c.members() {
		if member.Learner {
			learners++
		} else if voters++; member.LiveWithoutMachine {
			live++
		}
	}
	return live, voters, learners
}

func (c *cluster) members() []health.Member {
	members := slices.Clone(c.strays)
	for _, n := range c.nodes {
		if member, ok := n.cell.member(n.name); ok {
			member.Learner = n.learner
			members = append(members, member)
		}
	}
	return members
}

func (c *cluster) hasQuorum() bool {
	live, voters, _ := c.votes()
	return 2*live > voters
}

func (c *cluster) count(f func(cell) bool) (n int) {
	for _, node := range c.nodes {
		if f(node.cell) {
			n++
		}
	}
	return n
}

// reconcile takes one step, and checks it against the truth.
func (c *cluster) reconcile(t *rapid.T) rollout.Step {
	plan := c.plan
	for _, n := range c.nodes {
		m := n.cell.snapshot(n.name, n.created, plan.Topology)
		plan.Owned = append(plan.Owned, &m)
	}
	if c.memberList {
		plan.Members = c.members()
	}
	step, err := plan.Next(c.now)
	require.NoError(t, err)

	if step.Action == rollout.Wait || step.Action == rollout.Blocked {
		sooner, err := plan.Next(cmp.Or(step.RecheckAt, c.now.Add(time.Hour)).Add(-time.Nanosecond))
		require.NoError(t, err)
		require.Equal(t, step.Action, sooner.Action, "the step changed before the time it gave")
	}
	switch step.Action {
	case rollout.Create:
		live, voters, learners := c.votes()
		require.True(t, live == voters && learners == 0, "etcd would refuse the new member")
		require.LessOrEqual(t, len(c.nodes), plan.Replicas)
		c.add(booting)
	case rollout.Delete:
		hadQuorum, hadSound := c.hasQuorum(), c.count(cell.isSound) > 0
		c.nodes = slices.DeleteFunc(c.nodes, func(n *node) bool { return n.name == step.Machines[0].Name })
		require.True(t, c.hasQuorum() || !hadQuorum, "lost quorum: %v", step)
		require.True(t, c.count(cell.isSound) > 0 || !hadSound, "lost the last sound machine: %v", step)
		require.Positive(t, c.count(cell.isServing))
	default:
	}
	return step
}

func TestControlPlaneUnderChange(t *testing.T) {
	replicas := rapid.SampledFrom([]int{1, 3, 5})
	rapid.Check(t, func(t *rapid.T) {
		c := &cluster{now: now, memberList: rapid.Bool().Draw(t, "member list")}
		c.plan = controlPlane{Replicas: replicas.Draw(t, "replicas"), DeleteFirst: rapid.Bool().Draw(t, "delete first")}
		for range c.plan.Replicas {
			c.add(sound)
		}
		actions := map[string]func(*rapid.T){
			"": func(t *rapid.T) { c.reconcile(t) },
			"time passes": func(t *rapid.T) {
				c.now = c.now.Add(time.Duration(rapid.IntRange(1, 30).Draw(t, "minutes")) * time.Minute)
			},
			"scale": func(t *rapid.T) { c.plan.Replicas = replicas.Draw(t, "replicas") },
			"change the spec": func(t *rapid.T) {
				rollback := rapid.Bool().Draw(t, "rollback")
				for _, n := range c.nodes {
					if n.cell ^= outdated; !rollback {
						n.cell |= outdated
					}
				}
			},
			"fail": func(t *rapid.T) {
				n, fates := c.pick(t), []kind{degraded, apiDown, etcdDown, dead}
				if !n.cell.isJoined() {
					fates = []kind{nodeless, nodelessLive, nodelessDead}
				}
				n.cell = n.cell.become(rapid.SampledFrom(fates).Draw(t, "fate"))
			},
			"recover": func(t *rapid.T) { n := c.pick(t); n.cell = n.cell.become(sound) &^ awaiting },
			"flag": func(t *rapid.T) {
				c.pick(t).cell ^= rapid.SampledFrom([]cell{awaiting, deleteRequested, exempt}).Draw(t, "flag")
			},
		}
		if c.memberList {
			actions["join as learner"] = func(t *rapid.T) {
				if n := c.pick(t); n.cell.kind() == booting {
					n.cell, n.learner = n.cell.become(sound), true
				}
			}
			actions["promote"] = func(t *rapid.T) { c.pick(t).learner = false }
			actions["stray members"] = func(t *rapid.T) {
				c.strays = rapid.SliceOfN(rapid.SampledFrom([]health.Member{{}, {LiveWithoutMachine: true}, {Learner: true}}), 0, 2).Draw(t, "strays")
			}
		}
		t.Repeat(actions)

		// Once the trouble ends, the control plane converges from wherever it is.
		c.strays = nil
		for range 50 {
			for _, n := range c.nodes {
				n.cell, n.learner = n.cell.become(sound), false
			}
			if c.reconcile(t).Reason == rollout.ReasonSettled {
				require.Len(t, c.nodes, c.plan.Replicas)
				require.Zero(t, c.count(func(c cell) bool { return c.has(outdated) || c.awaits() }))
				return
			}
		}
		t.Fatal("does not converge")
	})
}

// Three pools, one per zone and each with its own policy, reconcile at the same
// moment from the same view, under budgets that overlap.
func TestWorkerPoolsUnderChange(t *testing.T) {
	small := rapid.IntRange(0, 2)
	rapid.Check(t, func(t *rapid.T) {
		f := &fleet{}
		slots := map[string]int{"fleet": 1 + small.Draw(t, "fleet slots"), "a and b": 1 + small.Draw(t, "zone slots")}
		budgets := []health.Budget{
			{Name: "fleet", Scope: filters.And(), Max: health.Count(slots["fleet"]), CountNotJoined: rapid.Bool().Draw(t, "count joining")},
			{Name: "a and b", Scope: filters.InDomain("a", "b"), Max: health.Count(slots["a and b"])},
		}
		replicas, surge, unavailable := []int{3, 3, 3}, small.Draw(t, "surge"), small.Draw(t, "unavailable")

		reconcile := func(t *rapid.T) (settled bool) {
			var steps []rollout.Step
			var repairs []*machine.Snapshot
			for i, zone := range abc {
				plan := rolling(replicas[i], surge, unavailable)
				plan.Owned, plan.Domains = filters.Select(f.machines, filters.InDomain(zone)), []string{zone}
				plan.Policy, plan.Budgets, plan.Peers = selection.Workers(selection.Age(i)), budgets, f.machines
				step, err := plan.Next(now)
				require.NoError(t, err)
				checkBounds(t, plan.Owned, step, replicas[i], surge, unavailable)
				if steps = append(steps, step); step.Repair {
					repairs = append(repairs, step.Machines...)
				}
			}
			for _, b := range budgets {
				if started := filters.Count(repairs, b.Scope); started > 0 {
					require.LessOrEqual(t, started+filters.Count(f.machines, filters.And(b.Scope, filters.Deleting)), slots[b.Name], b.Name)
				}
			}
			for _, step := range steps {
				f.apply(step)
			}
			return !slices.ContainsFunc(steps, func(s rollout.Step) bool { return s.Reason != rollout.ReasonSettled })
		}
		some := func(change func(m *machine.Snapshot)) func(*rapid.T) {
			return func(t *rapid.T) {
				for _, m := range f.machines {
					if rapid.Bool().Draw(t, m.Name) {
						change(m)
					}
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"":                func(t *rapid.T) { reconcile(t) },
			"time passes":     func(*rapid.T) { f.tick(false) },
			"scale":           func(t *rapid.T) { replicas[small.Draw(t, "pool")] = rapid.IntRange(0, 5).Draw(t, "replicas") },
			"change the spec": some(func(m *machine.Snapshot) { m.Outdated = true }),
			"fail":            some(func(m *machine.Snapshot) { m.Node, m.AwaitingRepair = machine.Unhealthy, true }),
			"ask for repair":  some(func(m *machine.Snapshot) { m.AwaitingRepair = true }),
			"recover":         some(func(m *machine.Snapshot) { m.Node, m.AwaitingRepair = machine.Healthy, false }),
		})

		for range 100 {
			if f.tick(false); reconcile(t) {
				require.Len(t, f.machines, replicas[0]+replicas[1]+replicas[2])
				require.Zero(t, filters.Count(f.machines, filters.Or(filters.Outdated, filters.AwaitingRepair)))
				return
			}
		}
		t.Fatal("does not converge")
	})
}
