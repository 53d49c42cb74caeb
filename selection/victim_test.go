package selection_test

import (
	"fmt"
	"math/bits"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

type snapshot = *machine.Snapshot

func healthy(name, domain string, ageInDays int) snapshot {
	return &machine.Snapshot{
		Name: name, FailureDomain: domain, Joined: true, APIServer: machine.Healthy, Etcd: machine.Healthy,
		Created: time.Date(2026, time.June, 1-ageInDays, 0, 0, 0, 0, time.UTC),
	}
}

func all(machines ...snapshot) selection.Pool {
	return selection.Pool{Owned: machines, Candidates: machines}
}

func names(machines []snapshot) []string {
	var names []string
	for _, m := range machines {
		names = append(names, m.Name)
	}
	return names
}

func TestVictimOutsideTheFullestDomain(t *testing.T) {
	owned := []snapshot{healthy("m1", "a", 3), healthy("m2", "b", 2), healthy("m3", "b", 1)}
	pool := selection.Pool{Owned: owned, Candidates: owned[:1], Domains: []string{"a", "b"}}
	assert.Same(t, owned[0], selection.ControlPlane().Victim(pool))
}

func TestListOrderCausesNoExtraDeletion(t *testing.T) {
	var owned []snapshot
	for i := range 5 {
		owned = append(owned, healthy(fmt.Sprint("m", i+1), "", 1))
	}
	// Each reconcile sees the list in another order, and gets only one deletion through.
	var deleted []string
	for range owned {
		owned = append(owned[1:], owned[0])
		victims, err := selection.Workers(selection.Oldest).ScaleDown(all(owned...), 3)
		require.NoError(t, err)
		if len(victims) > 0 {
			last := victims[len(victims)-1]
			last.Deleting, deleted = true, append(deleted, last.Name)
		}
	}
	assert.Equal(t, []string{"m2", "m1"}, deleted)
}

func TestBrokenAPIServerBeatsOldest(t *testing.T) {
	oldest, broken := healthy("m1", "a", 900), healthy("m4", "b", 0)
	oldest.DeleteRequested, oldest.Cost, broken.APIServer = true, -1, machine.Unhealthy
	assert.Same(t, broken, selection.ControlPlane().Victim(all(oldest, healthy("m2", "a", 800), broken)))
}

func TestTimestampsAreComparedExactly(t *testing.T) {
	a, b := healthy("a", "", 200_000), healthy("b", "", 200_000)
	b.Created = b.Created.Add(-time.Nanosecond).In(time.FixedZone("east", 3600))
	assert.Same(t, b, selection.Workers(selection.Oldest).Victim(all(a, b)))
}

func TestNoCandidateMeansNoVictim(t *testing.T) {
	for _, pool := range []selection.Pool{{}, {Owned: []snapshot{healthy("m1", "", 1), nil}, Candidates: []snapshot{nil}}} {
		policy := selection.ControlPlane()
		assert.Nil(t, policy.Victim(pool))
		assert.Empty(t, policy.Victims(pool, 1))
		victims, err := policy.ScaleDown(pool, 0)
		require.NoError(t, err)
		assert.Empty(t, victims)
		why := policy.Explain(pool)
		assert.Equal(t, selection.ReasonNoCandidate, why.Reason)
		assert.Equal(t, "No machine goes: there is no candidate.", why.String())
	}
}

func TestCandidateThatIsNotOwned(t *testing.T) {
	owned, stranger := healthy("m1", "", 1), healthy("m2", "", 2)
	pool := selection.Pool{Owned: []snapshot{owned}, Candidates: []snapshot{owned, stranger}}
	assert.Same(t, stranger, selection.ControlPlane().Victim(pool))
	victims, err := selection.ControlPlane().ScaleDown(pool, 0)
	require.NoError(t, err)
	assert.Equal(t, []string{"m1"}, names(victims))
}

func TestCandidatesAreMatchedByName(t *testing.T) {
	pool := selection.Pool{
		Owned:      []snapshot{healthy("a1", "a", 3), healthy("a2", "a", 2), healthy("b1", "b", 1), healthy("b2", "b", 1)},
		Candidates: []snapshot{healthy("a1", "a", 3), healthy("a1", "a", 3), healthy("a2", "a", 2), healthy("b1", "b", 1)},
	}
	assert.Equal(t, []string{"a1", "b1", "a2"}, names(selection.ControlPlane().Victims(pool, 9)))
	assert.Empty(t, selection.ControlPlane().Victims(pool, -1))

	pool.Owned[0].Deleting, pool.Candidates[3].Deleting = true, true
	victims, err := selection.ControlPlane().ScaleDown(pool, 0)
	require.NoError(t, err)
	assert.Equal(t, []string{"a2"}, names(victims), "deleting in either list is deleting")
}

func TestBadInputDeletesNothing(t *testing.T) {
	m := healthy("m1", "z", 1)
	policy := selection.ControlPlane()
	for _, call := range []func(selection.Pool, int) ([]snapshot, error){policy.ScaleDown, policy.Misplaced} {
		victims, err := call(all(m), -1)
		assert.EqualError(t, err, "selection: replicas -1 is negative")
		assert.Empty(t, victims)
		victims, err = call(all(m, m), 1)
		assert.EqualError(t, err, `selection: Owned: machine Name "m1" appears twice`)
		assert.Empty(t, victims)
	}
}

func TestEligible(t *testing.T) {
	owned := []snapshot{{Name: "plain"}, nil, {Name: "deleting", Deleting: true}, {Name: "asked", DeleteRequested: true}}
	assert.Equal(t, []string{"plain", "deleting", "asked"}, names(selection.Eligible(owned)))
	owned = append(owned, &machine.Snapshot{Name: "outdated", Outdated: true})
	assert.Equal(t, []string{"deleting", "asked", "outdated"}, names(selection.Eligible(owned)))
}

func TestMisplaced(t *testing.T) {
	misplaced := func(replicas int, domains []string, owned ...snapshot) []string {
		got, err := selection.ControlPlane().Misplaced(selection.Pool{Owned: owned, Domains: domains}, replicas)
		require.NoError(t, err)
		return names(got)
	}
	abc := []string{"a", "b", "c"}
	a1, a2, a3, z := healthy("a1", "a", 3), healthy("a2", "a", 2), healthy("a3", "a", 1), healthy("z", "z", 0)
	assert.Equal(t, []string{"z", "a1", "a2"}, misplaced(3, abc, a3, a2, a1, z, nil))
	assert.Equal(t, []string{"a1"}, misplaced(4, abc, a3, a2, a1))
	assert.Empty(t, misplaced(3, nil, a1, a2, a3, z))

	for _, leaving := range []*bool{&a3.Deleting, &a3.AwaitingRepair, &a3.Outdated} {
		*leaving = true
		assert.Equal(t, []string{"a1"}, misplaced(3, abc, a1, a2, a3), "a machine that is leaving anyway is not counted")
		*leaving = false
	}
}

func TestMisplacedNeedsRoomAndSparesTheProtected(t *testing.T) {
	a1, a2, a3 := healthy("a1", "a", 3), healthy("a2", "a", 2), healthy("a3", "a", 1)
	misplaced := func(pool selection.Pool) []string {
		pool.Owned, pool.Domains = []snapshot{a1, a2, a3}, []string{"a", "b", "c"}
		got, err := selection.ControlPlane().Misplaced(pool, 3)
		require.NoError(t, err)
		return names(got)
	}
	assert.Equal(t, []string{"a2", "a3"}, misplaced(selection.Pool{Candidates: []snapshot{a2, a3, nil}}))
	assert.Equal(t, []string{"a1", "a3"}, misplaced(selection.Pool{Candidates: []snapshot{a3}}), "no other would do")
	assert.Equal(t, []string{"a1"}, misplaced(selection.Pool{Avoid: []string{"b"}}))
	assert.Empty(t, misplaced(selection.Pool{Avoid: []string{"b"}, Capacity: map[string]int{"c": 0}}))
}

// Work is counted in comparisons, which unlike time is exact.
func TestLargePoolsAreNotQuadratic(t *testing.T) {
	const n = 100_000
	var pool selection.Pool
	for i := range n {
		pool.Owned = append(pool.Owned, healthy(fmt.Sprint("m", i), fmt.Sprint("d", i%1000), i*7919%n))
		pool.Domains = append(pool.Domains, pool.Owned[i].FailureDomain)
	}
	pool.Candidates, pool.Domains = pool.Owned, pool.Domains[:1000]
	comparisons := 0
	policy, err := selection.Workers(selection.Oldest).Before(selection.ReasonDeleting,
		selection.Compare("Counted", func(_, _ snapshot) int { comparisons++; return 0 }))
	require.NoError(t, err)

	victim := policy.Victim(pool)
	assert.Equal(t, n-1, comparisons)

	comparisons = 0
	victims := policy.Victims(pool, n)
	assert.Less(t, comparisons, 2*n*bits.Len(n))
	assert.Same(t, victim, victims[0])
	firstRound := victims[:1000]
	slices.SortFunc(firstRound, func(a, b snapshot) int { return slices.Compare([]byte(a.FailureDomain), []byte(b.FailureDomain)) })
	assert.Len(t, slices.CompactFunc(firstRound, func(a, b snapshot) bool { return a.FailureDomain == b.FailureDomain }), 1000)
}
