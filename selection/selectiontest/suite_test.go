package selectiontest_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/failure"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
	st "github.com/machinepolicy/machinepolicy/selection/selectiontest"
)

func rows(report string) int {
	return len(regexp.MustCompile(`(?m)^m\d+ +(true|false) `).FindAllString(report, -1))
}

func TestFailureIsASmallTable(t *testing.T) {
	oldest := policyOf(t, byAge)
	report := failure.Of(t, func(t testing.TB) { st.CheckVictim(t, oldest.Victim, st.APIServerFirst) })
	assert.Contains(t, report, `APIServerFirst is broken: picked m2 and passed over m1
NAME  CANDIDATE  DOMAIN  CREATED              STATE
m1    true       a       2025-01-01 00:00:00  API server unhealthy
m2    true       a       2024-12-31 23:59:59  -
declared domains: [a b c]`)
}

func TestTableShowsAllThatDiffers(t *testing.T) {
	report := failure.Of(t, func(t testing.TB) {
		st.CheckVictim(t, func(pool selection.Pool) *machine.Snapshot {
			if m := sound.Victim(pool); m != nil && (m.Cost == 0 || m.APIServer != machine.Unreported) {
				return m
			}
			return nil
		})
	})
	assert.Regexp(t, ` API server unreported, cost -?1\n`, report)
}

func TestDefaultsHoldOfAnySelector(t *testing.T) {
	oldest := policyOf(t, byAge)
	assert.Empty(t, failure.Of(t, func(t testing.TB) { st.CheckVictim(t, oldest.Victim) }), "promises are checked only when named")
	assert.Contains(t, failure.Of(t, func(t testing.TB) { st.CheckVictim(t, firstInList) }), "Deterministic is broken")
	assert.Empty(t, failure.Of(t, func(t testing.TB) { st.CheckVictim(t, firstInList, st.NeverNil) }), "only what is named is checked")
}

func TestInvariantOfAnotherSuiteIsRefused(t *testing.T) {
	assert.Equal(t, `selectiontest: this suite has no invariant "FairTies"`,
		failure.Of(t, func(t testing.TB) { st.CheckVictim(t, sound.Victim, st.FairTies) }))
}

func TestVaryReachesRulesOverLabels(t *testing.T) {
	spotFirst, err := sound.Before(selection.ReasonDeleting, selection.First("Spot", filters.HasLabel("spot")))
	require.NoError(t, err)
	someSpot := st.Vary(func(t *rapid.T, m *machine.Snapshot) {
		if rapid.Bool().Draw(t, "spot") {
			m.Version, m.Labels = "v1", map[string]string{"spot": "yes"}
		}
	})
	assert.Empty(t, failure.Of(t, func(t testing.TB) { st.CheckPolicy(t, spotFirst, st.DeletingFirst, nil, st.Vary(nil)) }))
	assert.Regexp(t, `(?s)DeletingFirst is broken.* version v1, spot=yes\n`, failure.Of(t, func(t testing.TB) { st.CheckPolicy(t, spotFirst, st.DeletingFirst, someSpot) }))

	relabels := func(pool selection.Pool) *machine.Snapshot {
		for _, m := range pool.Owned {
			clear(m.Labels)
		}
		return sound.Victim(pool)
	}
	assert.Contains(t, failure.Of(t, func(t testing.TB) { st.CheckVictim(t, relabels, someSpot) }), "InputsUnchanged is broken")
}

func TestPoolsAreValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pool := st.Pool().Draw(t, "pool")
		owned, err := roster.Index(pool.Owned)
		require.NoError(t, err)
		for _, m := range pool.Candidates {
			require.Same(t, owned[m.Name], m)
		}
	})
}
