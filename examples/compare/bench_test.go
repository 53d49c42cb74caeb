package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/failuredomains"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

var (
	sizes = []int{4, 7, 100, 1_000, 10_000, 100_000}
	zones = []string{"us-east-1a", "us-east-1b", "us-east-1c"}
	later = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

	onlyRepairs = []health.Kind{health.KindRepair}
)

// midRollout has n healthy machines in three domains, three quarters of them outdated, with
// a dozen conditions on each. Neither their names nor their ages are in order.
func midRollout(b *testing.B, n int) controlPlane {
	random := rand.New(rand.NewPCG(1, 2))
	owned := make([]*machine.Snapshot, n)
	for i, age := range random.Perm(n) {
		owned[i] = healthy(age, zones[i%3], i%4 != 3)
		owned[i].Name = fmt.Sprintf("demo-cp-%010x", random.Int64N(1<<40))
	}
	// Decoded, as in a cache, no two strings share their bytes.
	data, err := json.Marshal(objects(owned))
	require.NoError(b, err)
	var machines []clusterv1.Machine
	require.NoError(b, json.Unmarshal(data, &machines))
	return newControlPlane(machines, zones)
}

// An impl is one way to get an answer, which it returns so that the work is not optimized away.
type impl struct {
	name string
	run  func() int
}

func race(b *testing.B, sizes []int, impls func(c controlPlane, pool selection.Pool) []impl) {
	for _, n := range sizes {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			c := midRollout(b, n)
			runEach(b, impls(c, c.pool()))
		})
	}
}

func runEach(b *testing.B, impls []impl) {
	for _, impl := range impls {
		b.Run("impl="+impl.name, func(b *testing.B) {
			b.ReportAllocs()
			require.Positive(b, impl.run())
			for b.Loop() {
				impl.run()
			}
		})
	}
}

// BenchmarkVictim starts from snapshots, and from typed Machines in each form that a controller has them.
func BenchmarkVictim(b *testing.B) {
	race(b, sizes, func(c controlPlane, pool selection.Pool) []impl {
		from := func(machines any) func() int {
			return func() int { return len(selection.ControlPlane().Victim(c.poolFrom(machines)).Name) }
		}
		pointers := make([]*clusterv1.Machine, len(c.machines))
		for i := range pointers {
			pointers[i] = &c.machines[i]
		}
		return []impl{
			{"upstream", func() int { return len(c.theirVictim()) }},
			{"snapshots", func() int { return len(selection.ControlPlane().Victim(pool).Name) }},
			{"objects", from(c.machines)},
			{"pointers", from(pointers)},
			{"list", from(&clusterv1.MachineList{Items: c.machines})},
			{"map", from(c.upstream.Machines)},
		}
	})
}

// BenchmarkScan is the limit: it only finds the oldest outdated machine.
func BenchmarkScan(b *testing.B) {
	race(b, sizes, func(_ controlPlane, pool selection.Pool) []impl {
		return []impl{{"snapshots", func() int {
			oldest := pool.Owned[0]
			for _, m := range pool.Owned {
				if m.Outdated && m.Created.Before(oldest.Created) {
					oldest = m
				}
			}
			return len(oldest.Name)
		}}}
	})
}

func BenchmarkPlace(b *testing.B) {
	race(b, sizes, func(c controlPlane, pool selection.Pool) []impl {
		domains, upToDate := c.upstream.FailureDomains(), c.upstream.UpToDateMachines()
		layout := failuredomain.Layout{Owned: pool.Owned, Domains: pool.Domains, Seed: "demo"}
		return []impl{
			{"upstream", func() int { return len(failuredomains.PickFewest(quiet, domains, c.upstream.Machines, upToDate)) }},
			{"snapshots", func() int { return len(layout.Place().Domain) }},
		}
	})
}

// BenchmarkOwnRules is BenchmarkVictim's snapshots with two rules of a user's own added.
func BenchmarkOwnRules(b *testing.B) {
	policy, err := selection.ControlPlane().Before(selection.ReasonLowestCost,
		selection.Last("Exempt", filters.RepairExempt), selection.Lowest("Version", func(m *machine.Snapshot) string { return m.Version }))
	require.NoError(b, err)
	race(b, []int{7, 100_000}, func(_ controlPlane, pool selection.Pool) []impl {
		return []impl{{"snapshots", func() int { return len(policy.Victim(pool).Name) }}}
	})
}

// BenchmarkScaleDown removes a tenth of the machines, with every one a candidate.
func BenchmarkScaleDown(b *testing.B) {
	race(b, []int{100_000}, func(_ controlPlane, pool selection.Pool) []impl {
		pool.Candidates = pool.Owned
		policy, order := selection.Workers(selection.Oldest), workerOrder(pool)
		require.Same(b, policy.Victim(pool), slices.MinFunc(pool.Candidates, order))
		return []impl{
			{"sort", func() int {
				sorted := slices.Clone(pool.Candidates)
				slices.SortFunc(sorted, order)
				return len(sorted)
			}},
			{"snapshots", func() int {
				victims, _ := policy.ScaleDown(pool, len(pool.Owned)*9/10)
				return len(victims)
			}},
		}
	})
}

// workerOrder is selection.Workers(selection.Oldest) written out by hand, with domains counted once.
func workerOrder(pool selection.Pool) func(a, b *machine.Snapshot) int {
	counts := failuredomain.Layout{Owned: pool.Owned, Domains: pool.Domains}.Counts()
	urgency := func(m *machine.Snapshot) (bits int) {
		for _, set := range [...]bool{m.Deleting, m.DeleteRequested, m.Updating, !m.Joined, m.Node == machine.Unhealthy || m.HealthCheck == machine.Unhealthy, !m.Available(), m.Outdated} {
			if bits *= 2; set {
				bits++
			}
		}
		return bits
	}
	return func(a, b *machine.Snapshot) int {
		if c := cmp.Or(cmp.Compare(urgency(b), urgency(a)), cmp.Compare(a.Cost, b.Cost)); c != 0 {
			return c
		}
		if c := cmp.Compare(counts[b.FailureDomain], counts[a.FailureDomain]); c != 0 {
			return c
		}
		if c := a.Created.Compare(b.Created); c != 0 {
			return c
		}
		return strings.Compare(a.Name, b.Name)
	}
}

// BenchmarkHealth judges every machine and admits repairs, with a tenth down and room for half of those.
func BenchmarkHealth(b *testing.B) {
	race(b, []int{10_000, 100_000}, func(_ controlPlane, pool selection.Pool) []impl {
		for i, m := range pool.Owned {
			m.NodeConditions = []machine.Condition{{Type: "Ready", Status: "True", Since: m.Created}}
			if i%10 == 0 {
				m.NodeConditions[0].Status = "False"
			}
		}
		check := health.Check{NodeConditions: []health.Timeout{{Type: "Ready", Status: "False", After: time.Minute}}}
		repairs := health.Repairs{Budgets: []health.Budget{{Name: "pool", Kinds: onlyRepairs, Max: health.Percent(5)}}}
		return []impl{{"snapshots", func() int {
			report, _ := check.Judge(pool.Owned, later)
			admission, _ := repairs.Admit(report.Verdicts)
			return len(admission.Started)
		}}}
	})
}

// BenchmarkWorkers is a rollout step that deletes a tenth of the machines.
func BenchmarkWorkers(b *testing.B) {
	race(b, []int{10_000, 100_000}, func(_ controlPlane, pool selection.Pool) []impl {
		plan := rollout.Workers{Owned: pool.Owned, Replicas: len(pool.Owned), Domains: pool.Domains, MaxUnavailable: health.Percent(10)}
		return []impl{{"snapshots", func() int {
			step, _ := plan.Next(later)
			return len(step.Machines)
		}}}
	})
}
