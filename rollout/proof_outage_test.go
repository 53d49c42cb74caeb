package rollout_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
)

// An outageRun is a pool in which no replacement ever works, for twelve hours.
type outageRun struct {
	plan      workers
	registers bool // a replacement gets a node, which is never ready
	noSince   bool // the snapshots have conditions, and no Since
}

func (r outageRun) failFrom(m *machine.Snapshot, at time.Time) {
	m.Joined, m.Node, m.NodeConditions = true, machine.Unknown, []machine.Condition{{Type: "Ready", Status: "Unknown", Since: at}}
	if !r.noSince {
		m.Since = at
	}
}

// lost returns how many of the plan's first machines are deleted.
func (r outageRun) lost(t *testing.T) (n int) {
	isOld := func(m *machine.Snapshot) bool { return m.Created.Before(now) }
	for _, m := range filters.Select(r.plan.Owned, filters.Node(machine.Unknown)) {
		r.failFrom(m, ago(time.Minute))
	}
	for at := now; at.Before(now.Add(12 * time.Hour)); at = at.Add(7 * time.Minute) {
		r.plan.Owned = slices.DeleteFunc(r.plan.Owned, filters.Deleting)
		for _, m := range filters.Select(r.plan.Owned, filters.Not(filters.Joined)) {
			if r.registers {
				r.failFrom(m, at)
			}
		}
		for acted := true; acted; {
			step, err := r.plan.Next(at)
			require.NoError(t, err)
			acted, r.plan.Setbacks, n = acts(step), step.Setbacks, n+filters.Count(step.Machines, isOld)
			for _, m := range step.Machines {
				m.Deleting = true
			}
			for _, domain := range step.Domains {
				r.plan.Owned = append(r.plan.Owned, &machine.Snapshot{Name: fmt.Sprint("new", at.Unix(), len(r.plan.Owned)), FailureDomain: domain, Created: at})
			}
		}
	}
	return n
}

func TestAnOutageCostsNoMoreThanTheRepairLimit(t *testing.T) {
	onConditions := &health.Check{NodeConditions: []health.Timeout{{Type: "Ready", Status: "Unknown", After: 5 * time.Minute}}}
	options := map[string]func(*workers){
		"nothing":   func(*workers) {},
		"a budget":  func(w *workers) { w.Budgets = []health.Budget{{Name: "wide", Max: health.Count(9)}} },
		"a freeze":  func(w *workers) { *w = inA(limited(*w, 0)) },
		"a surge":   func(w *workers) { w.MaxSurge, w.CreateWhileDeleting = health.Count(2), true },
		"a warm-up": func(w *workers) { w.MinReady, w.Domains = time.Hour, abc },
	}
	everyFleet([]string{"in=a", "in=a node-unknown", "in=b node-unknown", "in=b node-unknown age=10m"}, upTo(3, 6), func(text string) {
		for name, option := range options {
			for unavailable := range upTo(3, 4) {
				for _, r := range []outageRun{{}, {registers: true}, {registers: true, noSince: true}} {
					r.plan = workers{Owned: sketch.Machines(text), MaxUnavailable: health.Count(unavailable), Check: fiveMinutes}
					if r.plan.Replicas = len(r.plan.Owned); r.noSince {
						r.plan.Check = onConditions
					}
					option(&r.plan)
					working := filters.Count(r.plan.Owned, filters.Available)
					require.LessOrEqual(t, r.lost(t), max(1, min(unavailable, working)), "%s with %s, MaxUnavailable %d: %+v", text, name, unavailable, r)
				}
			}
		}
	})
}

// Here some statuses fail on every server, old or new, and etcd keeps its quorum.
func TestAnOutageCostsAControlPlaneOneMachine(t *testing.T) {
	outages := map[string]func(*machine.Snapshot){
		"nodes":       func(m *machine.Snapshot) { m.Node = machine.Unknown },
		"components":  func(m *machine.Snapshot) { m.Components = machine.Unhealthy },
		"API servers": func(m *machine.Snapshot) { m.APIServer = machine.Unhealthy },
	}
	for name, fail := range outages {
		for _, text := range []string{"m1", "m1; m2; m3", "m1 outdated; m2 outdated; m3", "m1; m2; m3; m4; m5"} {
			for spared := range 2 {
				for _, topology := range []machine.Topology{machine.StackedEtcd, machine.ExternalEtcd} {
					plan := controlPlane{Owned: sketch.Machines(text), Topology: topology, Check: fiveMinutes}
					plan.Replicas = len(plan.Owned)
					for _, m := range plan.Owned[spared:] {
						fail(m)
						m.Since = ago(time.Minute)
					}
					require.LessOrEqual(t, serversLost(t, plan, fail), 1, "%s of %s, but for %d, with %v", name, text, spared, topology)
				}
			}
		}
	}
}

func serversLost(t *testing.T, plan controlPlane, fail func(*machine.Snapshot)) (n int) {
	for at := now; at.Before(now.Add(12 * time.Hour)); at = at.Add(3 * time.Minute) {
		step, err := plan.Next(at)
		require.NoError(t, err)
		n += filters.Count(step.Machines, func(m *machine.Snapshot) bool { return m.Created.Before(now) })
		plan.Setbacks, plan.Owned = step.Setbacks, slices.DeleteFunc(plan.Owned, func(m *machine.Snapshot) bool { return slices.Contains(step.Machines, m) })
		if len(step.Domains) > 0 {
			m := sketch.Machines(fmt.Sprint("new", at.Unix()))[0]
			fail(m)
			m.Created, m.Since, plan.Owned = at, at, append(plan.Owned, m)
		}
	}
	return n
}
