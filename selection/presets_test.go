package selection_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
	st "github.com/machinepolicy/machinepolicy/selection/selectiontest"
)

func TestPresetsHoldTheirInvariants(t *testing.T) {
	for _, c := range []struct {
		name     string
		policy   selection.Policy
		promises []st.Option
	}{
		{"ControlPlane", selection.ControlPlane(), []st.Option{st.APIServerFirst, st.OldestFirst}},
		{"ControlPlane for repair", selection.ControlPlane().ForRepair(), []st.Option{st.APIServerFirst, st.OldestFirst}},
		{"Workers oldest", selection.Workers(selection.Oldest), []st.Option{st.OldestFirst}},
		{"Workers newest", selection.Workers(selection.Newest), []st.Option{st.NewestFirst}},
		{"Workers of any age", selection.Workers(selection.AnyAge), nil},
		{"Workers for repair", selection.Workers(selection.Oldest).ForRepair(), []st.Option{st.OldestFirst}},
	} {
		t.Run(c.name, func(t *testing.T) {
			st.CheckPolicy(t, c.policy)
			st.CheckPolicy(t, c.policy, append(c.promises, st.DeletingFirst, st.FullestDomain)...)
		})
	}
}

// A criterion is a rule of the naive twin: the lower key goes first.
type criterion struct {
	name selection.Reason
	key  func(pool selection.Pool, m *machine.Snapshot) int64
}

func when(name selection.Reason, holds func(m snapshot) bool) criterion {
	return criterion{name, func(_ selection.Pool, m snapshot) int64 {
		if holds(m) {
			return 0
		}
		return 1
	}}
}

// The presets again, as their documentation words them.
func twins() map[string][]criterion {
	const bad, unknown = machine.Unhealthy, machine.Unknown
	var (
		deleting  = when("Deleting", func(m snapshot) bool { return m.Deleting })
		apiServer = when("APIServerUnhealthy", func(m snapshot) bool { return m.APIServer == bad })
		repair    = when("RepairRequested", func(m snapshot) bool { return m.RepairRequested })
		requested = when("DeleteRequested", func(m snapshot) bool { return m.DeleteRequested })
		outdated  = when("Outdated", func(m snapshot) bool { return m.Outdated })
		cost      = criterion{"LowestCost", func(_ selection.Pool, m snapshot) int64 { return int64(m.Cost) }}
		oldest    = criterion{"Oldest", func(_ selection.Pool, m snapshot) int64 { return m.Created.Unix() }}
		newest    = criterion{"Newest", func(_ selection.Pool, m snapshot) int64 { return -m.Created.Unix() }}
		spread    = criterion{"Spread", func(pool selection.Pool, m snapshot) (key int64) {
			if len(pool.Domains) > 0 && !slices.Contains(pool.Domains, m.FailureDomain) {
				return -1000
			}
			for _, o := range pool.Owned {
				if !o.Deleting && o.FailureDomain == m.FailureDomain {
					key--
				}
			}
			return key
		}}
	)
	controlPlane := []criterion{
		when("EtcdFailing", func(m snapshot) bool { return m.Etcd == bad || m.Etcd == unknown }),
		when("Unreachable", func(m snapshot) bool { return !m.Joined || m.APIServer == unknown }),
		when("Degraded", func(m snapshot) bool {
			return m.Components == bad || m.Components == unknown || m.Node == bad || m.Node == unknown || m.HealthCheck == bad
		}),
		requested, outdated, cost, spread, oldest,
	}
	workers := []criterion{
		requested,
		when("Updating", func(m snapshot) bool { return m.Updating }),
		when("NotJoined", func(m snapshot) bool { return !m.Joined }),
		when("Unhealthy", func(m snapshot) bool { return m.Node == bad || m.HealthCheck == bad }),
		when("NotReady", func(m snapshot) bool {
			return m.Joined && m.Node != bad && m.HealthCheck != bad && (m.Node == unknown || m.Readiness == bad || m.Readiness == unknown)
		}),
		outdated, cost, spread,
	}
	return map[string][]criterion{
		"control plane":        slices.Concat([]criterion{deleting, apiServer}, controlPlane),
		"control plane repair": slices.Concat([]criterion{deleting, apiServer, repair}, controlPlane),
		"oldest":               slices.Concat([]criterion{deleting}, workers, []criterion{oldest}),
		"newest":               slices.Concat([]criterion{deleting}, workers, []criterion{newest}),
		"any age":              slices.Concat([]criterion{deleting}, workers),
		"any age repair":       slices.Concat([]criterion{deleting, repair}, workers),
	}
}

func naiveCompare(criteria []criterion, pool selection.Pool, a, b snapshot) (first bool, by selection.Reason) {
	for _, c := range criteria {
		if ka, kb := c.key(pool, a), c.key(pool, b); ka != kb {
			return ka < kb, c.name
		}
	}
	return a.Name < b.Name, selection.ReasonName
}

func TestExplainEqualsNaiveTwin(t *testing.T) {
	for name, policy := range map[string]selection.Policy{
		"control plane":        selection.ControlPlane(),
		"control plane repair": selection.ControlPlane().ForRepair().ForRepair(),
		"oldest":               selection.Workers(selection.Oldest),
		"newest":               selection.Workers(selection.Newest),
		"any age":              selection.Workers(selection.AnyAge),
		"any age repair":       selection.Workers(selection.AnyAge).ForRepair(),
	} {
		criteria := twins()[name]
		t.Run(name, func(t *testing.T) {
			require.Len(t, policy.Rules(), len(criteria))
			for i, rule := range policy.Rules() {
				require.Equal(t, criteria[i].name, rule.Name())
			}
			rapid.Check(t, func(t *rapid.T) {
				pool := st.Pool().Draw(t, "pool")
				pool.Owned = slices.Clone(pool.Owned[rapid.IntRange(0, len(pool.Owned)/2).Draw(t, "not owned"):])
				for _, m := range pool.Owned {
					m.Readiness = machine.Status(rapid.IntRange(0, 3).Draw(t, "readiness"))
				}
				why := policy.Explain(pool)
				require.Len(t, why.Ranking, len(pool.Candidates))
				require.Equal(t, policy.Victim(pool), why.Victim)
				for i, rank := range why.Ranking {
					for j, later := range why.Ranking[i+1:] {
						first, by := naiveCompare(criteria, pool, rank.Machine, later.Machine)
						require.True(t, first, "%s before %s", rank.Machine.Name, later.Machine.Name)
						if j == 0 {
							require.Equal(t, by, rank.Reason)
							require.NotContains(t, rank.String(), "says so", "a preset's rule has words of its own")
						}
					}
					pool.Owned = slices.DeleteFunc(pool.Owned, func(m snapshot) bool { return m == rank.Machine })
				}
			})
		})
	}
}

// Victim works through a large pool in parts, which the small pools above never reach.
func TestVictimOfALargePoolLeadsTheRanking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kinds := rapid.SliceOfN(st.Snapshot(), 1, 4).Draw(t, "kinds")
		pool := selection.Pool{Domains: st.Pool().Draw(t, "pool").Domains}
		for i := range rapid.IntRange(60, 200).Draw(t, "size") {
			m := *kinds[i%len(kinds)]
			m.Name = fmt.Sprint("m", i)
			pool.Owned = append(pool.Owned, &m)
		}
		pool.Candidates = rapid.Permutation(append(slices.Clone(pool.Owned), nil)).Draw(t, "order")
		for _, policy := range []selection.Policy{selection.ControlPlane(), selection.Workers(selection.Newest), {}} {
			require.Same(t, policy.Victims(pool, 1)[0], policy.Victim(pool))
		}
	})
}

func TestVictimDoesNotAllocate(t *testing.T) {
	var pool selection.Pool
	for i := range 200 {
		pool.Owned = append(pool.Owned, healthy(fmt.Sprint("m", i), fmt.Sprint("d", i%16), i))
	}
	pool.Candidates = pool.Owned
	own, err := selection.ControlPlane().After(selection.ReasonDeleting,
		selection.Highest("Version", func(m snapshot) string { return m.Version }))
	require.NoError(t, err)
	victims := func() {
		selection.ControlPlane().Victim(pool)
		selection.Workers(selection.Newest).Victim(pool)
		own.Victim(pool)
	}
	assert.Zero(t, testing.AllocsPerRun(10, victims), "16 domains in use")
	for _, m := range pool.Owned {
		pool.Domains = append(pool.Domains, m.FailureDomain)
	}
	assert.Zero(t, testing.AllocsPerRun(10, victims), "16 domains declared")
}
