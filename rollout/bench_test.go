package rollout_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

func manyWorkers(prefix string, n, domains int) workers {
	w := workers{Replicas: n, MaxUnavailable: health.Percent(10)}
	for i := range domains {
		w.Domains = append(w.Domains, fmt.Sprint("zone", i))
	}
	for i := range n {
		w.Owned = append(w.Owned, &machine.Snapshot{
			Name: fmt.Sprint(prefix, i), FailureDomain: w.Domains[i%domains], Created: ago(time.Duration(i) * time.Second), Joined: true, Outdated: i%4 > 0,
		})
	}
	return w
}

func measure(b *testing.B, name string, plan planner, want rollout.Action) {
	b.Run(name, func(b *testing.B) {
		for range b.N {
			if step, err := plan.Next(now); step.Action != want {
				b.Fatal(step, err)
			}
		}
	})
}

// BenchmarkRollout is a step that deletes, updates or creates a tenth of 100,000 workers.
func BenchmarkRollout(b *testing.B) {
	plan := manyWorkers("m", 100_000, 3)
	measure(b, "replace", plan, rollout.Delete)
	measure(b, "update", with(plan, func(w *workers) { w.InPlace = filters.Outdated }), rollout.Update)
	measure(b, "create", with(plan, func(w *workers) { w.MaxSurge = health.Percent(10) }), rollout.Create)
}

// BenchmarkSetbacks places one machine, with ten workers and a setback of its own age in each domain.
func BenchmarkSetbacks(b *testing.B) {
	for _, domains := range []int{300, 3_000} {
		plan := manyWorkers("m", 10*domains, domains)
		plan.Replicas, plan.Setbacks = plan.Replicas+1, rollout.Setbacks{}
		for i, domain := range plan.Domains {
			plan.Setbacks[domain] = ago(time.Duration(i) * time.Second)
		}
		measure(b, fmt.Sprint("domains=", domains), plan, rollout.Create)
	}
}

// BenchmarkFleet has pools of 30 workers, each with a budget of its own and a share in one for all.
func BenchmarkFleet(b *testing.B) {
	poolOf := func(m *machine.Snapshot) string { return m.Name[:strings.IndexByte(m.Name, '-')] }
	for _, pools := range []int{100, 1_000} {
		fleet := rollout.Fleet{Budgets: []health.Budget{
			{Name: "all", Max: health.Percent(5), Kinds: everyKind, CountNotJoined: true},
			{Name: "each", Max: health.Count(2), Kinds: everyKind, Per: poolOf},
		}}
		for i := range pools {
			fleet.Pools = append(fleet.Pools, manyWorkers(fmt.Sprint(i, "-"), 30, 3))
		}
		b.Run(fmt.Sprint("pools=", pools), func(b *testing.B) {
			for range b.N {
				if steps, err := fleet.Next(now); err != nil || steps[0].Action != rollout.Delete {
					b.Fatal(err)
				}
			}
		})
	}
}
