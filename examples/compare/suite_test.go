package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/internal/failure"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
	st "github.com/machinepolicy/machinepolicy/selection/selectiontest"
)

func theirPick(pool selection.Pool) *machine.Snapshot {
	c := newControlPlane(objects(pool.Owned), pool.Domains)
	isCandidate := func(m *clusterv1.Machine) bool {
		return slices.ContainsFunc(pool.Candidates, func(s *machine.Snapshot) bool { return s.Name == m.Name })
	}
	name := c.theirVictimAmong(c.upstream.Machines.Filter(isCandidate), c.upstream.MachinesNotUpToDate.Filter(isCandidate))
	if name == "" {
		return nil
	}
	return &machine.Snapshot{Name: name}
}

func theirPlace(layout failuredomain.Layout) string {
	domain, err := newControlPlane(objects(layout.Owned), layout.Domains).upstream.NextFailureDomainForScaleUp(quiet)
	if err != nil {
		panic(err) // the suite reports it, with the input
	}
	return domain
}

func TestWhatHoldsOfClusterAPI(t *testing.T) {
	st.CheckVictim(t, theirPick, st.NeverNil, st.OnlyCandidates, st.OldestFirst)
	st.CheckPlacement(t, theirPlace, st.DeclaredDomain, st.EvenSpread)
}

func TestWhatDoesNotHoldOfClusterAPI(t *testing.T) {
	broken := func(invariant st.Invariant, check func(testing.TB)) {
		report := failure.Of(t, check)
		t.Log(report)
		assert.Contains(t, report, invariant+" is broken")
	}
	for _, invariant := range []st.Invariant{st.Deterministic, st.StrictOrder, st.DeletingFirst, st.APIServerFirst, st.FullestDomain} {
		broken(invariant, func(t testing.TB) { st.CheckVictim(t, theirPick, invariant) })
	}
	for _, invariant := range []st.Invariant{st.Deterministic, st.FairTies} {
		broken(invariant, func(t testing.TB) { st.CheckPlacement(t, theirPlace, invariant) })
	}
}
