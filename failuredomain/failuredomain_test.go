package failuredomain_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection/selectiontest"
)

// in returns one machine per word, in the domain that the word names.
// A trailing "o" means outdated, "x" deleting, and "-" is the blank domain.
func in(words string) []*machine.Snapshot {
	machines := []*machine.Snapshot{nil}
	for _, w := range strings.Fields(words) {
		machines = append(machines, &machine.Snapshot{
			FailureDomain: strings.TrimRight(w, "ox-"),
			Outdated:      strings.HasSuffix(w, "o"), Deleting: strings.HasSuffix(w, "x"),
		})
	}
	return machines
}

func layout(machines, domains string) failuredomain.Layout {
	return failuredomain.Layout{Owned: in(machines), Domains: strings.Fields(domains)}
}

func TestPlacementInvariants(t *testing.T) {
	place := func(l failuredomain.Layout) string { return l.Place().Domain }
	selectiontest.CheckPlacement(t, place)
	selectiontest.CheckPlacement(t, place, selectiontest.FairTies)
}

func TestPlace(t *testing.T) {
	for _, c := range []struct {
		machines, domains, want string
		reason                  failuredomain.Reason
		says                    string
	}{
		{"a b", "", "", failuredomain.ReasonNoDomain, "gets no failure domain: none is declared."},
		{"a a", "a a", "a", failuredomain.ReasonOnlyDomain, "goes to a: it is the only domain to choose from."},
		{"a b co co", "a b c", "c", failuredomain.ReasonFewestUpToDate, "goes to c: it has the fewest up-to-date machines."},
		{"a bx bx c", "a b c", "b", failuredomain.ReasonFewestUpToDate, "goes to b"},
		{"ao bo bo c", "a b c", "a", failuredomain.ReasonFewestMachines, "it has the fewest in all."},
		{"ao z -", "a b c", "b", failuredomain.ReasonSeed, "the seed chose it"},
	} {
		got := layout(c.machines, c.domains).Place()
		assert.Equal(t, c.want, got.Domain, c.machines)
		assert.Equal(t, c.reason, got.Reason, c.machines)
		assert.Contains(t, got.String(), c.says)
	}
}

// A change here would move machines in every cluster that upgrades.
func TestSeedsKeepTheirAnswers(t *testing.T) {
	var got string
	for i := range 24 {
		got += failuredomain.Layout{Domains: []string{"a", "b", "c"}, Seed: "cluster-" + strconv.Itoa(i)}.Place().Domain
	}
	assert.Equal(t, "bbcabbbabcababbcbabcbbbc", got)
}

func TestPlaceNEqualsRepeatedPlace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pool := selectiontest.Pool().Draw(t, "pool")
		l := failuredomain.Layout{Owned: pool.Owned, Domains: pool.Domains, Seed: rapid.String().Draw(t, "seed")}
		n := rapid.IntRange(0, 12).Draw(t, "n")
		batch, err := l.PlaceN(n)
		require.NoError(t, err)
		require.Len(t, batch, n)
		for _, domain := range batch {
			require.Equal(t, l.Place().Domain, domain)
			l.Owned = append(l.Owned, &machine.Snapshot{FailureDomain: domain})
		}
	})
}

func TestNewMachinesDoNotPileUp(t *testing.T) {
	l := layout("", "a b c d e f g h i j k l m n o p q r s t")
	batch, err := l.PlaceN(70)
	require.NoError(t, err)
	for _, domain := range batch {
		l.Owned = append(l.Owned, &machine.Snapshot{FailureDomain: domain})
		require.LessOrEqual(t, l.Skew(), 1)
	}
}

func TestPlaceDoesNotAllocate(t *testing.T) {
	l := layout("a b c", "a b c d e f g h i j k l m n p q")
	l.Seed = strings.Repeat("long-name-", 10)
	assert.Zero(t, testing.AllocsPerRun(10, func() { l.Place() }))
}

func TestCountsAndSkew(t *testing.T) {
	declared := layout("a ao a b bx z -", "a b c")
	assert.Equal(t, map[string]int{"a": 3, "b": 1, "c": 0}, declared.Counts())
	assert.Equal(t, 3, declared.Skew())

	inUse := layout("a a a - cx", "")
	assert.Equal(t, map[string]int{"a": 3, "": 1}, inUse.Counts())
	assert.Equal(t, 2, inUse.Skew())

	assert.Zero(t, failuredomain.Layout{}.Skew())
}

func TestExcess(t *testing.T) {
	for _, c := range []struct {
		why, machines, domains string
		replicas               int
		want                   map[string]int
	}{
		{"even", "a b c", "a b c", 3, map[string]int{}},
		{"piled up", "a a a ax", "a b c", 3, map[string]int{"a": 2}},
		{"the fullest takes the remainder", "a a b b b", "a b c", 4, map[string]int{"a": 1, "b": 1}},
		{"a tie goes by name", "a a b b", "c b a", 4, map[string]int{"b": 1}},
		{"outside has no share", "a z z zx -", "a", 9, map[string]int{"z": 2, "": 1}},
		{"no replicas", "a", "a b", 0, map[string]int{"a": 1}},
		{"no domains", "a a a", "", 1, map[string]int{}},
	} {
		got, err := layout(c.machines, c.domains).Excess(c.replicas)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.why)
	}
}

func TestFullestHoldsACandidate(t *testing.T) {
	l := layout("a b b c c c z", "a b c")
	for candidates, want := range map[string]string{"a": "a", "a b": "b", "b a": "b", "c z": "z", "z -": ""} {
		got, ok := l.Fullest(in(candidates))
		assert.True(t, ok)
		assert.Equal(t, want, got, candidates)
	}
	got, _ := layout("", "a").Fullest(in("a"))
	assert.Equal(t, "a", got, "an empty domain can be the fullest")
	_, ok := l.Fullest(in(""))
	assert.False(t, ok)
}

func TestBadCounts(t *testing.T) {
	l := layout("", "")
	_, err := l.Excess(-1)
	assert.ErrorContains(t, err, "replicas -1 is negative")
	_, err = l.PlaceN(-1)
	assert.ErrorContains(t, err, "cannot place -1 machines")
	_, err = l.PlaceN(1_000_001)
	assert.ErrorContains(t, err, "cannot place 1000001 machines")
	_, err = l.PlaceN(1_000_000)
	assert.NoError(t, err)
}
