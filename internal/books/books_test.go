package books_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/books"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
)

var (
	now      = sketch.Now
	unmarked = books.Marks{Original: func(m *machine.Snapshot) *machine.Snapshot { return m }, IsUnwell: filters.Not(filters.Available)}
)

// Plans and the health checks of other controllers must count alike, or each waits for the other.
func TestBooksAgreeWithTheLedger(t *testing.T) {
	kinds := rapid.SampledFrom([]health.Kind{health.KindRepair, health.KindRollout})
	words := rapid.SampledFrom([]string{"", "in=a", "in=b", "deleting", "node-down in=a", "nodeless age=1m"})
	hourly := func(t time.Time) time.Time { return t.Truncate(time.Hour).Add(time.Hour) }
	windows := rapid.SampledFrom([]health.Window{{}, {Next: hourly, Duration: time.Minute}, {Next: func(t time.Time) time.Time { return t.Add(time.Hour) }, Duration: time.Minute}})
	rapid.Check(t, func(t *rapid.T) {
		l := health.Ledger{JoinTimeout: time.Hour, Budgets: []health.Budget{{
			Name: "b", Max: health.Percent(rapid.IntRange(0, 100).Draw(t, "percent")), Rounding: health.Rounding(rapid.IntRange(0, 1).Draw(t, "rounding")),
			Kinds: rapid.SliceOfN(kinds, 0, 2).Draw(t, "kinds"), Window: windows.Draw(t, "window"),
			CountNotJoined: rapid.Bool().Draw(t, "joining"), CountUnavailable: rapid.Bool().Draw(t, "unavailable"),
		}}, Breakers: []health.Breaker{{Name: "b", MaxUnhealthy: health.Count(1), CountDeleting: rapid.Bool().Draw(t, "deleting")}}}
		if rapid.Bool().Draw(t, "per zone") {
			l.Budgets[0].Scope, l.Budgets[0].Per = filters.InDomain("a", "b"), func(m *machine.Snapshot) string { return m.FailureDomain }
		}
		var wanted []health.Disruption
		for i, words := range rapid.SliceOfN(words, 0, 6).Draw(t, "machines") {
			l.Machines = append(l.Machines, sketch.Machines(fmt.Sprint("m", i, " ", words))...)
			wanted = append(wanted, health.Disruption{Machine: l.Machines[i], Kind: kinds.Draw(t, "kind")})
		}
		admission, err := l.Admit(wanted, now)
		require.NoError(t, err)
		all, err := books.Open(l, unmarked, now)
		require.NoError(t, err)

		var want, got []string
		for _, d := range admission.Deferred {
			want = append(want, d.String())
		}
		for _, d := range wanted {
			if r := all.Admit(books.Claim{Machine: d.Machine, Kind: d.Kind}); r != nil {
				got = append(got, r.String())
			}
		}
		require.Equal(t, want, got)
		require.Equal(t, admission.RecheckAt, all.ChangeAt())
	})
}

func TestEveryBookHasItsSay(t *testing.T) {
	m := sketch.Machines("m0 node-down; m1; m2")
	repair := func(i int) books.Claim { return books.Claim{Machine: m[i], Kind: health.KindRepair} }
	storm, err := books.Open(health.Ledger{Machines: m, Breakers: []health.Breaker{{Name: "storm"}}}, unmarked, now)
	require.NoError(t, err)
	all := slices.Concat(storm, books.RepairLimit("limit", 2, m))
	assert.False(t, storm.Limits(repair(0)))
	assert.True(t, all.Limits(repair(0)))
	assert.Equal(t, "storm", all.Tripped(m[0]).By)

	all.Start(m[:1])
	assert.Nil(t, all.Admit(repair(1)))
	assert.NotNil(t, all.Refusal(repair(2)))
	all.Release()
	assert.Nil(t, all.Refusal(repair(2)))
	all.Expect(1, m)
	assert.NotNil(t, all.Refusal(repair(2)))
	all.Grant(m[2:])
	assert.Nil(t, all.Refusal(repair(2)))
}

func TestACallersFunctionsSeeTheOriginal(t *testing.T) {
	m := sketch.Machines("marked in=z; original in=a")
	marks := books.Marks{Original: func(*machine.Snapshot) *machine.Snapshot { return m[1] }}
	freeze := health.Budget{Name: "b", Scope: filters.InDomain("a"), Per: func(m *machine.Snapshot) string { return m.Name }}
	all, err := books.Open(health.Ledger{Machines: m[:1], Budgets: []health.Budget{freeze}}, marks, now)
	require.NoError(t, err)
	assert.Equal(t, "original", all.Admit(books.Claim{Machine: m[0], Kind: health.KindRepair}).Key)
}

func TestOpenChecksItsInput(t *testing.T) {
	none, err := books.Open(health.Ledger{}, unmarked, now)
	require.NoError(t, err)
	assert.Empty(t, none)
	_, err = books.Open(health.Ledger{Budgets: []health.Budget{{}}}, unmarked, now)
	assert.ErrorContains(t, err, `budget Name "" is empty`)
}
