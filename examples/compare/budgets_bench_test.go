package main

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// BenchmarkBudgets admits repairs with a budget and a breaker for each pool of 40 machines, of which
// a tenth are down. They are written either as one of each per key, or as a scope for each pool.
func BenchmarkBudgets(b *testing.B) {
	race(b, []int{3_000, 30_000, 300_000}, func(_ controlPlane, pool selection.Pool) []impl {
		perKey := health.Repairs{
			Budgets:  []health.Budget{{Name: "pool", Kinds: onlyRepairs, Per: func(m *machine.Snapshot) string { return m.Labels["pool"] }, Max: health.Percent(5)}},
			Breakers: []health.Breaker{{Name: "pool", Per: func(m *machine.Snapshot) string { return m.Labels["pool"] }, MaxUnhealthy: health.Percent(40)}},
		}
		var scoped health.Repairs
		for i, m := range pool.Owned {
			key := strconv.Itoa(i / 40)
			m.Labels, m.NodeDeleted = map[string]string{"pool": key}, i%10 == 0
			if i%40 == 0 {
				scoped.Budgets = append(scoped.Budgets, health.Budget{Name: key, Kinds: onlyRepairs, Scope: filters.LabelIs("pool", key), Max: health.Percent(5)})
				scoped.Breakers = append(scoped.Breakers, health.Breaker{Name: key, Scope: filters.LabelIs("pool", key), MaxUnhealthy: health.Percent(40)})
			}
		}
		report, err := health.Check{StartupTimeout: time.Minute}.Judge(pool.Owned, later)
		require.NoError(b, err)
		admit := func(repairs health.Repairs) func() int {
			return func() int {
				admission, _ := repairs.Admit(report.Verdicts)
				return len(admission.Started)
			}
		}
		if len(pool.Owned) > 30_000 {
			return []impl{{"perkey", admit(perKey)}} // the other would take minutes
		}
		return []impl{{"scopes", admit(scoped)}, {"perkey", admit(perKey)}}
	})
}

// BenchmarkPlaceWithCapacities has a domain, with a capacity, for each 40 machines.
func BenchmarkPlaceWithCapacities(b *testing.B) {
	race(b, []int{1_000, 10_000, 100_000}, func(_ controlPlane, pool selection.Pool) []impl {
		layout := failuredomain.Layout{Owned: pool.Owned, Capacity: map[string]int{}}
		for i, m := range pool.Owned {
			if m.FailureDomain = fmt.Sprint("rack-", i/40); i%40 == 0 {
				layout.Domains, layout.Capacity[m.FailureDomain] = append(layout.Domains, m.FailureDomain), 40+i/40%2
			}
		}
		return []impl{{"snapshots", func() int { return len(layout.Place().Domain) }}}
	})
}
