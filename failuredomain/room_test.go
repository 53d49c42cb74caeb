package failuredomain_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection/selectiontest"
)

type room = map[string]int

func limited(machines, domains string, capacity room, avoid string) failuredomain.Layout {
	l := layout(machines, domains)
	l.Capacity, l.Avoid = capacity, strings.Fields(avoid)
	return l
}

func TestPlaceWithLimitedRoom(t *testing.T) {
	for _, c := range []struct {
		why    string
		layout failuredomain.Layout
		want   []string // of three
		first  failuredomain.Reason
	}{
		{"a full domain is passed over", limited("a a b", "a b", room{"b": 2}, ""), []string{"b", "a", "a"}, failuredomain.ReasonFewestUpToDate},
		{"a deleting machine still takes room", limited("a bx", "a b", room{"b": 1}, ""), []string{"a", "a", "a"}, failuredomain.ReasonOnlyDomain},
		{"an avoided domain is the last resort", limited("", "a b", room{"a": 2}, "b z"), []string{"a", "a", "b"}, failuredomain.ReasonOnlyDomain},
		{"avoided domains are spread among themselves", limited("a a a", "a b", nil, "a b"), []string{"b", "b", "b"}, failuredomain.ReasonFewestUpToDate},
		{"the room runs out", limited("a", "a b", room{"a": 2, "b": 0, "z": 5}, ""), []string{"a"}, failuredomain.ReasonOnlyDomain},
		{"or there is none", limited("a a", "a", room{"a": 1}, ""), []string{}, failuredomain.ReasonNoRoom},
		{"the blank domain can have a capacity", limited("- -x z", "", room{"": 3}, ""), []string{""}, failuredomain.ReasonNoDomain},
	} {
		got, err := c.layout.PlaceN(3)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.why)
		assert.Equal(t, c.first, c.layout.Place().Reason, c.why)
	}
	assert.Equal(t, "No failure domain has room for the next machine.", limited("", "a", room{"a": -1}, "").Place().String())
}

func TestExcessHasSomewhereBetterToGo(t *testing.T) {
	for _, c := range []struct {
		why    string
		layout failuredomain.Layout
		want   room
	}{
		{"closing a domain evicts nothing", limited("a b c", "a b c", room{"c": 0}, ""), room{}},
		{"nor does avoiding one", limited("a b c", "a b c", nil, "c"), room{}},
		{"a closed domain is no place to go", limited("a a b", "a b c", room{"c": 0}, ""), room{}},
		{"nor an avoided one", limited("a a a", "a b c", nil, "c"), room{"a": 1}},
		{"a small one takes what it can", limited("a a a", "a b", room{"b": 1}, ""), room{"a": 1}},
		{"outside, as many move as fit", limited("a y z", "a", room{"a": 2}, ""), room{"z": 1}},
	} {
		got, err := c.layout.Excess(3)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.why)
	}
}

func TestNegativeCapacityIsAnError(t *testing.T) {
	l := limited("", "a", room{"a": -1}, "")
	_, err := l.PlaceN(1)
	assert.EqualError(t, err, `failuredomain: Capacity["a"] -1 is negative`)
	_, err = l.Excess(1)
	assert.EqualError(t, err, `failuredomain: Capacity["a"] -1 is negative`)
}

func TestNoDomainExceedsItsCapacity(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "c", ""})
	rapid.Check(t, func(t *rapid.T) {
		pool := selectiontest.Pool().Draw(t, "pool")
		l := failuredomain.Layout{
			Owned: pool.Owned, Domains: pool.Domains,
			Capacity: rapid.MapOf(names, rapid.IntRange(0, 4)).Draw(t, "capacity"), Avoid: rapid.SliceOfN(names, 0, 2).Draw(t, "avoid"),
		}
		batch, err := l.PlaceN(8)
		require.NoError(t, err)
		for _, domain := range batch {
			require.Equal(t, l.Place().Domain, domain)
			l.Owned = append(l.Owned, &machine.Snapshot{FailureDomain: domain})
			if limit, ok := l.Capacity[domain]; ok {
				require.LessOrEqual(t, filters.Count(l.Owned, filters.InDomain(domain)), limit)
			}
		}
		require.True(t, len(batch) == 8 || l.Place().Reason == failuredomain.ReasonNoRoom, "room was left unused")
	})
}

func TestPlaceWithCapacitiesDoesNotAllocate(t *testing.T) {
	for _, l := range []failuredomain.Layout{limited("a b c", "a b c d e f g h i j k l m n p q", room{"a": 1}, "d"), limited("-", "", room{"": 2}, "")} {
		assert.Zero(t, testing.AllocsPerRun(10, func() { l.Place() }))
	}
}
