package selectiontest

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/selection"
)

// CheckPlacement checks a function that returns the failure domain for the next
// machine.
//
// With no invariant named it checks [DeclaredDomain], [EvenSpread],
// [InputsUnchanged] and [Deterministic]. Otherwise it checks just those named,
// which may also be [FairTies].
func CheckPlacement(t testing.TB, place func(failuredomain.Layout) string, options ...Option) {
	t.Helper()
	run(t, placer(place).properties(), options)
}

type placer func(failuredomain.Layout) string

func (place placer) properties() []property {
	return slices.Concat(
		[]property{
			{invariant: DeclaredDomain, check: place.declaredDomain},
			{invariant: EvenSpread, check: place.evenSpread},
		},
		pure(func(t trial, pool selection.Pool) (string, error) {
			return strconv.Quote(place(layoutOf(pool, t.seed))), nil
		}),
		[]property{{invariant: FairTies, optional: true, once: true, check: place.fairTies}},
	)
}

func (place placer) declaredDomain(t trial) error {
	domain := place(layoutOf(t.pool(), t.seed))
	if slices.Contains(t.domains, domain) || len(t.domains) == 0 && domain == "" {
		return nil
	}
	return fmt.Errorf("chose %q, which is not declared", domain)
}

func (place placer) evenSpread(t trial) error {
	upToDate := filters.Select(t.pool().Owned, filters.Not(filters.Or(filters.Outdated, filters.Deleting)))
	count := func(domain string) int { return filters.Count(upToDate, filters.InDomain(domain)) }
	chosen := place(layoutOf(t.pool(), t.seed))
	for _, other := range t.domains {
		if count(other) < count(chosen) {
			return fmt.Errorf("chose %q, although %q has fewer up-to-date machines", chosen, other)
		}
	}
	return nil
}

func (place placer) fairTies(trial) error {
	const seeds, tolerance = 30_000, 2
	percent := map[string]float64{}
	for i := range seeds {
		layout := failuredomain.Layout{Domains: []string{"a", "b", "c"}, Seed: "cluster-" + strconv.Itoa(i)}
		percent[place(layout)] += 100.0 / seeds
	}
	for _, domain := range []string{"a", "b", "c"} {
		if math.Abs(percent[domain]-100.0/3) > tolerance {
			return fmt.Errorf("three empty domains got %.0f%%, %.0f%% and %.0f%%", percent["a"], percent["b"], percent["c"])
		}
	}
	return nil
}
