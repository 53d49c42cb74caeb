package roster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
)

func TestIndex(t *testing.T) {
	a, b := &machine.Snapshot{Name: "a"}, &machine.Snapshot{Name: "b"}
	byName, err := roster.Index([]*machine.Snapshot{a, nil, b})
	require.NoError(t, err)
	assert.Equal(t, map[string]*machine.Snapshot{"a": a, "b": b}, byName)

	_, err = roster.Index([]*machine.Snapshot{a, b, a})
	assert.EqualError(t, err, `machine Name "a" appears twice`)
	_, err = roster.Index([]*machine.Snapshot{a, {}})
	assert.EqualError(t, err, `machine Name "" is empty`)
}

func TestAtNeedsTheTimes(t *testing.T) {
	now := time.Unix(1, 0)
	byName, err := roster.At([]*machine.Snapshot{{Name: "a", Joined: true}, nil, {Name: "b", Created: now}}, now)
	require.NoError(t, err)
	assert.Len(t, byName, 2)

	_, err = roster.At(nil, time.Time{})
	assert.EqualError(t, err, "now is the zero time")
	_, err = roster.At([]*machine.Snapshot{{Name: "a"}}, now)
	assert.EqualError(t, err, `machine "a" has not joined, and its Created is the zero time`)
}

func TestSortedLeavesItsInputAlone(t *testing.T) {
	a, b := &machine.Snapshot{Name: "a"}, &machine.Snapshot{Name: "b"}
	machines := []*machine.Snapshot{b, nil, a}
	assert.Equal(t, []*machine.Snapshot{a, b}, roster.Sorted(machines))
	assert.Equal(t, []*machine.Snapshot{b, nil, a}, machines)
}

func TestGrouped(t *testing.T) {
	a, b, c, d := &machine.Snapshot{}, &machine.Snapshot{Outdated: true}, &machine.Snapshot{Joined: true, Outdated: true}, &machine.Snapshot{Name: "d"}
	joined, outdated := func(m *machine.Snapshot) bool { return m.Joined }, func(m *machine.Snapshot) bool { return m.Outdated }
	assert.Equal(t, []*machine.Snapshot{c, b, a, d}, roster.Grouped([]*machine.Snapshot{a, b, c, d}, joined, outdated))
}
