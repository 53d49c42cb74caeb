package selectiontest_test

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/failure"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
	st "github.com/machinepolicy/machinepolicy/selection/selectiontest"
)

type snapshots = []*machine.Snapshot

var sound = selection.ControlPlane()

func policyOf(t *testing.T, compare func(a, b *machine.Snapshot) int) selection.Policy {
	t.Helper()
	policy, err := selection.New(selection.Compare("Faulty", compare))
	require.NoError(t, err)
	return policy
}

func fullestRegardlessOfCandidates(pool selection.Pool) *machine.Snapshot {
	domain, _ := failuredomain.Layout{Owned: pool.Owned}.Fullest(pool.Owned)
	pool.Candidates = filters.Select(pool.Candidates, filters.InDomain(domain))
	return sound.Victim(pool)
}

func firstInList(pool selection.Pool) *machine.Snapshot {
	if len(pool.Candidates) == 0 {
		return nil
	}
	return pool.Candidates[0]
}

func byAge(a, b *machine.Snapshot) int { return a.Created.Compare(b.Created) }

func bySaturatingScore(a, b *machine.Snapshot) int {
	now := time.Date(2025, time.January, 2, 0, 0, 0, 0, time.UTC)
	score := func(m *machine.Snapshot) float64 { return 1 - math.Exp(-now.Sub(m.Created).Hours()/240) }
	return cmp.Compare(score(b), score(a))
}

// outdatedEitherWay lets two outdated machines each precede the other.
func outdatedEitherWay(a, _ *machine.Snapshot) int {
	if a.Outdated {
		return -1
	}
	return 1
}

func rockPaperScissors(a, b *machine.Snapshot) int {
	hand := func(m *machine.Snapshot) int { return int(m.Name[len(m.Name)-1]) % 3 }
	return []int{0, 1, -1}[(3+hand(a)-hand(b))%3]
}

func TestFaultyPickersAreCaught(t *testing.T) {
	oldest := policyOf(t, byAge).Victim
	for _, c := range []struct {
		fault    string
		pick     func(selection.Pool) *machine.Snapshot
		breaks   st.Invariant
		says     string
		machines int // left after shrinking; none can be dropped
	}{
		{"fullest domain regardless of candidates", fullestRegardlessOfCandidates, st.NeverNil, "picked no machine", 2},
		{"first in list order", firstInList, st.Deterministic, "for the machines in the order", 2},
		{"oldest regardless of API server", oldest, st.APIServerFirst, "API server unhealthy", 2},
		{"oldest regardless of deletions", oldest, st.DeletingFirst, "deleting", 2},
		{"oldest regardless of domains", oldest, st.FullestDomain, "passed over", 3},
		{"withdrawn domains taken for declared", func(pool selection.Pool) *machine.Snapshot {
			pool.Domains = nil
			return sound.Victim(pool)
		}, st.FullestDomain, "passed over", 2},
		{"no spread without declared domains", func(pool selection.Pool) *machine.Snapshot {
			if len(pool.Domains) == 0 {
				return oldest(pool)
			}
			return sound.Victim(pool)
		}, st.FullestDomain, "declared domains: []", 3},
		{"oldest for newest", oldest, st.NewestFirst, "passed over", 2},
		{"age squeezed into a float", policyOf(t, bySaturatingScore).Victim, st.OldestFirst, "passed over", 2},
		{"each precedes the other", policyOf(t, outdatedEitherWay).Victim, st.StrictOrder, "of [", 2},
		{"a cycle of three", policyOf(t, rockPaperScissors).Victim, st.StrictOrder, "cycle", 3},
		{"pairs disagree with the whole", func(pool selection.Pool) *machine.Snapshot {
			if len(pool.Candidates) > 2 {
				return sound.Victims(pool, 2)[1]
			}
			return sound.Victim(pool)
		}, st.StrictOrder, "from every pair", 3},
		{"owned for candidates", func(pool selection.Pool) *machine.Snapshot {
			pool.Candidates = pool.Owned
			return sound.Victim(pool)
		}, st.OnlyCandidates, "not a candidate", 1},
		{"sorts its input", func(pool selection.Pool) *machine.Snapshot {
			slices.SortFunc(pool.Candidates, byAge)
			return firstInList(pool)
		}, st.InputsUnchanged, "reordered", 2},
		{"never picks", func(selection.Pool) *machine.Snapshot { return nil }, st.OldestFirst, "picked no machine", 1},
		{"panics on an empty list", func(pool selection.Pool) *machine.Snapshot { return pool.Candidates[0] }, st.OnlyCandidates, "panic", 0},
	} {
		t.Run(c.fault, func(t *testing.T) {
			report := failure.Of(t, func(t testing.TB) { st.CheckVictim(t, c.pick, c.breaks) })
			assert.Contains(t, report, string(c.breaks)+" is broken")
			assert.Contains(t, report, c.says)
			assert.Equal(t, c.machines, rows(report), report)
		})
	}
}

func TestFaultyScaleDownsAreCaught(t *testing.T) {
	deletingNotCounted := func(pool selection.Pool, replicas int) (snapshots, error) {
		pool.Candidates = filters.Select(pool.Candidates, filters.Not(filters.Deleting))
		return sound.Victims(pool, len(pool.Owned)-replicas), nil
	}
	for _, c := range []struct {
		fault  string
		scale  func(selection.Pool, int) (snapshots, error)
		breaks st.Invariant
	}{
		{"deleting machines not counted", deletingNotCounted, st.ExactCount},
		{"deleting machines not counted, seen later", deletingNotCounted, st.Resumable},
		{"deleting machines picked again", func(pool selection.Pool, replicas int) (snapshots, error) {
			return sound.Victims(pool, len(pool.Owned)-replicas), nil
		}, st.OnlyCandidates},
		{"one machine picked twice", func(pool selection.Pool, replicas int) (snapshots, error) {
			victims, err := sound.ScaleDown(pool, replicas)
			return append(victims, victims...), err
		}, st.OnlyCandidates},
		{"first in list order", func(pool selection.Pool, _ int) (snapshots, error) {
			return pool.Candidates[:len(pool.Candidates)/2], nil
		}, st.Deterministic},
		{"marks its victims", func(pool selection.Pool, replicas int) (snapshots, error) {
			victims, err := sound.ScaleDown(pool, replicas)
			for _, m := range victims {
				m.Deleting = true
			}
			return victims, err
		}, st.InputsUnchanged},
		{"fails", func(selection.Pool, int) (snapshots, error) { return nil, errors.New("no") }, st.Resumable},
		{"fails, alike in every order", func(selection.Pool, int) (snapshots, error) { return nil, errors.New("no") }, st.Deterministic},
	} {
		t.Run(c.fault, func(t *testing.T) {
			assert.Contains(t, failure.Of(t, func(t testing.TB) { st.CheckScaleDown(t, c.scale, c.breaks) }), string(c.breaks)+" is broken")
		})
	}
}

func TestFaultyPoliciesAreCaught(t *testing.T) {
	calls := 0
	moody := func(a, b *machine.Snapshot) int {
		calls++
		return cmp.Compare(a.Name, b.Name) * (calls%3%2*2 - 1)
	}
	for breaks, policy := range map[st.Invariant]selection.Policy{
		st.StrictOrder: policyOf(t, outdatedEitherWay),
		st.Recount:     policyOf(t, rockPaperScissors),
		st.Prefix:      policyOf(t, moody),
	} {
		assert.Contains(t, failure.Of(t, func(t testing.TB) { st.CheckPolicy(t, policy, breaks) }), string(breaks)+" is broken")
	}
}

func TestFaultyPlacementsAreCaught(t *testing.T) {
	firstDeclared := func(l failuredomain.Layout) string { return cmp.Or(l.Domains...) }
	for _, c := range []struct {
		fault  string
		place  func(failuredomain.Layout) string
		breaks st.Invariant
	}{
		{"piles into one domain", firstDeclared, st.EvenSpread},
		{"follows list order", firstDeclared, st.Deterministic},
		{"invents a domain", func(l failuredomain.Layout) string { return cmp.Or(l.Place().Domain, "default") }, st.DeclaredDomain},
		{"ignores the declared domains", func(failuredomain.Layout) string { return "" }, st.DeclaredDomain},
		{"counts machines about to be replaced", func(l failuredomain.Layout) string {
			for _, m := range l.Owned {
				m.Outdated = false
			}
			return l.Place().Domain
		}, st.EvenSpread},
		{"reverses its input", func(l failuredomain.Layout) string {
			slices.Reverse(l.Domains)
			return l.Place().Domain
		}, st.InputsUnchanged},
		{"ignores the seed", func(l failuredomain.Layout) string {
			l.Seed = ""
			return l.Place().Domain
		}, st.FairTies},
	} {
		t.Run(c.fault, func(t *testing.T) {
			assert.Contains(t, failure.Of(t, func(t testing.TB) { st.CheckPlacement(t, c.place, c.breaks) }), string(c.breaks)+" is broken")
		})
	}
}
