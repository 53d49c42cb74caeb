package main

import (
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// minReady is how long a rebooted host must work before the rollout relies on it.
const minReady = 10 * time.Minute

// A policy is what the cluster's owner has chosen.
type policy struct {
	window         health.Window // when reboots may begin; with no Next, always
	maxUnavailable health.Limit  // of the workers
	topology       machine.Topology
	allowOutage    bool // a single server may reboot
}

// fleet describes the cluster to the library, which makes every decision.
func (p policy) fleet(hosts map[string]*host, members []health.Member) rollout.Fleet {
	servers := rollout.ControlPlane{
		Fixed: true, MinReady: minReady, Topology: p.topology, DeleteFirst: p.allowOutage,
		Members: members, RequireMembers: true,
		// A control plane has no Protected, so a server that is held counts as one that cannot be updated.
		InPlace: func(m *machine.Snapshot) bool { return hosts[m.Name].canReboot() && !hosts[m.Name].isHeld() },
	}
	workers := rollout.Workers{
		Fixed: true, MinReady: minReady, MaxUnavailable: p.maxUnavailable,
		SlowStart: true, OneDomainAtATime: true,
		InPlace:   func(m *machine.Snapshot) bool { return hosts[m.Name].canReboot() },
		Protected: func(m *machine.Snapshot) bool { return hosts[m.Name].isHeld() },
	}
	// The newest mark is the last change of the spec. A host that has rebooted since, and is still marked, fell back.
	for _, h := range hosts {
		if h.isServer() {
			servers.Owned, servers.SpecChanged = append(servers.Owned, h.snapshot()), latest(servers.SpecChanged, h.needed)
		} else {
			workers.Owned, workers.SpecChanged = append(workers.Owned, h.snapshot()), latest(workers.SpecChanged, h.needed)
		}
	}

	fleet := rollout.Fleet{Pools: []rollout.Plan{servers, workers}} // in this order, so that workers wait for servers
	if p.window.Next != nil {
		closed := p.window
		closed.Outside = true
		fleet.Budgets = []health.Budget{{Name: "maintenance window", Window: closed, Max: health.Count(0)}}
	}
	return fleet
}

// poolNames is in the order of the fleet's pools.
var poolNames = []string{"servers", "workers"}
