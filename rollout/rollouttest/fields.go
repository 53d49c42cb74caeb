package rollouttest

import (
	"cmp"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// fields is what both kinds of plan have. A suite draws those that are pointers.
type fields struct {
	owned       *[]*machine.Snapshot
	domains     *[]string
	capacity    *map[string]int
	budgets     *[]health.Budget
	minReady    *time.Duration
	inPlace     *filters.Func
	check       **health.Check
	rebalance   *bool
	fixed       *bool
	specChanged *time.Time

	avoid       []string
	joinTimeout time.Duration
}

func fieldsOfControlPlane(c *rollout.ControlPlane) fields {
	return fields{&c.Owned, &c.Domains, &c.Capacity, &c.Budgets, &c.MinReady, &c.InPlace, &c.Check, &c.Rebalance, &c.Fixed, &c.SpecChanged, c.Avoid, c.JoinTimeout}
}

func fieldsOfWorkers(w *rollout.Workers) fields {
	return fields{&w.Owned, &w.Domains, &w.Capacity, &w.Budgets, &w.MinReady, &w.InPlace, &w.Check, &w.Rebalance, &w.Fixed, &w.SpecChanged, w.Avoid, w.JoinTimeout}
}

// updatable matches the machines that the plan may update. It is nil if there can be none.
func (f fields) updatable() filters.Func {
	if *f.fixed && *f.inPlace == nil {
		return filters.Outdated
	}
	return *f.inPlace
}

// fit makes the world one that the plan's settings were meant for, and puts both on one clock.
func (f fields) fit(world *simulate.World) {
	if !f.specChanged.IsZero() {
		*f.specChanged = world.Start
	}
	timeToJoin := cmp.Or(f.joinTimeout, health.DefaultJoinTimeout)
	if check := *f.check; check != nil && check.StartupTimeout > 0 {
		timeToJoin = min(timeToJoin, check.StartupTimeout)
	}
	if timeToJoin <= bootTime {
		world.BootTime = (timeToJoin + 1) / 2 // rounded up, since zero means the default
	}
	for i, fault := range world.Faults {
		// After that time, a single wiped machine cannot be told from a first one that failed.
		if fault.Kind == simulate.Wipe {
			world.Faults[i].For = min(fault.For, timeToJoin, startupTimeout)
		}
	}
}
