package rollout_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file models a control plane. The model knows the truth about etcd, and
// shows the rules only what a controller could see.

var now = sketch.Now

// A kind is the true condition of a machine.
type kind uint16

const (
	sound kind = iota + 1
	degraded
	nodeDown
	apiDown
	etcdDown
	dead
	nodeless     // and not a member
	nodelessLive // secretly a live voter
	nodelessDead // secretly a dead voter
	booting      // just created; the world decides what it becomes
)

var kinds = [...]struct {
	name             string
	api, etcd, parts machine.Status
	joined           bool
	voter, live      bool
}{
	sound:        {"sound", machine.Healthy, machine.Healthy, machine.Healthy, true, true, true},
	degraded:     {"degraded", machine.Healthy, machine.Healthy, machine.Unhealthy, true, true, true},
	nodeDown:     {"nodeDown", machine.Healthy, machine.Healthy, machine.Healthy, true, true, true},
	apiDown:      {"apiDown", machine.Unhealthy, machine.Healthy, machine.Healthy, true, true, true},
	etcdDown:     {"etcdDown", machine.Healthy, machine.Unhealthy, machine.Healthy, true, true, false},
	dead:         {"dead", machine.Unknown, machine.Unknown, machine.Unknown, true, true, false},
	nodeless:     {name: "nodeless"},
	nodelessLive: {name: "nodelessLive", voter: true, live: true},
	nodelessDead: {name: "nodelessDead", voter: true},
	booting:      {name: "booting"},
}

// A cell is one machine: a kind in the low bits, and flags.
type cell uint32

const (
	kindBits cell = 1<<4 - 1

	outdated cell = 1 << (iota + 3)
	awaiting
	young
	fresh // it has just begun to fail, and has its grace; or to work, and is warming up
	deleteRequested
	repairRequested
	exempt
	repairing
	updating
	deleting
	replaceOnly // it cannot be updated in place
	stuck       // its update hangs
	untimed     // it has no Since
)

func (c cell) kind() kind         { return kind(c & kindBits) }
func (c cell) has(flag cell) bool { return c&flag != 0 }
func (c cell) awaits() bool       { return c.has(awaiting) && !c.has(exempt|repairing) }
func (c cell) become(k kind) cell { return c&^kindBits | cell(k) }
func (c cell) isSound() bool      { return c.kind() == sound }
func (c cell) isServing() bool {
	return c.kind() == sound || c.kind() == degraded || c.kind() == nodeDown
}
func (c cell) isOnTrial() bool    { return c.isSound() && c.has(fresh) && !c.has(outdated) }
func (c cell) isRestarting() bool { return c.has(updating | repairing) }
func (c cell) isJoined() bool     { return kinds[c.kind()].joined }

func (c cell) snapshot(name string, created time.Time, topology machine.Topology) machine.Snapshot {
	k := &kinds[c.kind()]
	m := machine.Snapshot{
		Name: name, Created: created, Joined: k.joined, APIServer: k.api, Components: k.parts,
		Outdated: c.has(outdated), AwaitingRepair: c.has(awaiting), DeleteRequested: c.has(deleteRequested),
		RepairRequested: c.has(repairRequested), RepairExempt: c.has(exempt), Repairing: c.has(repairing),
		Updating: c.has(updating), Deleting: c.has(deleting),
	}
	if k.joined {
		m.NodeName = name
	}
	if c.kind() == nodeDown {
		m.Node = machine.Unhealthy
	}
	if c.has(replaceOnly) {
		m.Version = "replace only"
	}
	if c.has(stuck) {
		m.UpdatedAt = now.Add(-time.Hour)
	}
	switch {
	case c.has(fresh):
		m.Since = now.Add(-time.Minute)
	case k.joined && !c.has(untimed):
		m.Since = now.Add(-8 * time.Minute)
	}
	if topology == machine.StackedEtcd {
		m.Etcd = k.etcd
	}
	if m.AwaitingRepair {
		m.HealthCheck = machine.Unhealthy
	}
	return m
}

// A state is a multiset of machines, sorted, with zeros after the last.
type state [8]cell

func stateOf(cells ...cell) (s state) {
	slices.Sort(s[:copy(s[:], cells)])
	return s
}

func (s *state) cells() []cell { return s[:slices.Index(s[:], 0)] }

// each returns the state with f applied to every machine; f returns zero to remove it.
func (s state) each(f func(i int, c cell) cell) state {
	var next state
	n := 0
	for i, c := range s.cells() {
		if c = f(i, c); c != 0 {
			next[n], n = c, n+1
		}
	}
	return stateOf(next[:n]...)
}

func (s state) count(f func(cell) bool) (n int) {
	for _, c := range s.cells() {
		if f(c) {
			n++
		}
	}
	return n
}

func (s state) any(flag cell) bool { return s.count(func(c cell) bool { return c.has(flag) }) > 0 }

func (s state) soundStaying() int {
	return s.count(func(c cell) bool { return c.isSound() && !c.has(deleting) && !c.isRestarting() })
}

func (s state) votes() (live, voters int) {
	return s.count(func(c cell) bool { return kinds[c.kind()].live }), s.count(func(c cell) bool { return kinds[c.kind()].voter })
}

// inRestart returns the state at the moment when every announced restart has stopped its machine.
func (s state) inRestart() state {
	return s.each(func(_ int, c cell) cell {
		if c.isRestarting() && c.isJoined() {
			return c.become(dead)
		}
		return c
	})
}

func (s state) hasQuorum() bool {
	live, voters := s.votes()
	return 2*live > voters
}

func (s state) String() string {
	var parts []string
	for i, c := range s.cells() {
		m := c.snapshot("", now, machine.StackedEtcd)
		parts = append(parts, fmt.Sprintf("m%d %s young=%t fresh=%t [%s]", i, kinds[c.kind()].name, c.has(young), c.has(fresh), m.Summary()))
	}
	return strings.Join(parts, "; ")
}

// multisets calls visit with every choice of n cells, repeats allowed.
func multisets(cells []cell, n int, chosen []cell, visit func([]cell)) {
	if n == 0 {
		visit(chosen)
		return
	}
	for i, c := range cells {
		multisets(cells[i:], n-1, append(chosen, c), visit)
	}
}

// variants returns each kind with each of the sets of flags.
func variants(ks []kind, flagSets ...cell) (cells []cell) {
	for _, k := range ks {
		for _, flags := range flagSets {
			cells = append(cells, cell(k)|flags)
		}
	}
	return cells
}
