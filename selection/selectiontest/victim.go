package selectiontest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// CheckVictim checks a function that picks one machine, or nil for none.
// Machines are matched by name, so pick may convert them to a type of its own.
//
// With no invariant named it checks [NeverNil], [OnlyCandidates],
// [InputsUnchanged], [Deterministic] and [StrictOrder]. Otherwise it checks just
// those named, which may also be [DeletingFirst], [APIServerFirst],
// [FullestDomain], [OldestFirst] and [NewestFirst].
func CheckVictim(t testing.TB, pick func(selection.Pool) *machine.Snapshot, options ...Option) {
	t.Helper()
	run(t, picker(pick).properties(), options)
}

type picker func(selection.Pool) *machine.Snapshot

func (pick picker) properties() []property {
	apiServerDown := filters.APIServer(machine.Unhealthy)
	return slices.Concat(
		[]property{
			{invariant: NeverNil, check: pick.neverNil},
			{invariant: OnlyCandidates, check: pick.onlyCandidates},
		},
		pure(func(_ trial, pool selection.Pool) (string, error) { return phrase.Machine(pick(pool)), nil }),
		[]property{
			{invariant: StrictOrder, check: pick.strictOrder},
			{invariant: DeletingFirst, optional: true, check: pick.nonePassedOver(func(_ trial, m, victim *machine.Snapshot) bool {
				return filters.Deleting(m) && !filters.Deleting(victim)
			})},
			{invariant: APIServerFirst, optional: true, check: pick.nonePassedOver(func(_ trial, m, victim *machine.Snapshot) bool {
				return apiServerDown(m) && !apiServerDown(victim) && !filters.Deleting(victim)
			})},
			{invariant: FullestDomain, optional: true, prepare: alike, check: pick.nonePassedOver(func(t trial, m, victim *machine.Snapshot) bool {
				return fullness(t, m) > fullness(t, victim)
			})},
			{invariant: OldestFirst, optional: true, prepare: alikeInOneDomain, check: pick.nonePassedOver(func(_ trial, m, victim *machine.Snapshot) bool {
				return m.Created.Before(victim.Created)
			})},
			{invariant: NewestFirst, optional: true, prepare: alikeInOneDomain, check: pick.nonePassedOver(func(_ trial, m, victim *machine.Snapshot) bool {
				return m.Created.After(victim.Created)
			})},
		},
	)
}

func (pick picker) neverNil(t trial) error {
	if candidates := t.pool().Candidates; len(candidates) > 0 && pick(t.pool()) == nil {
		return fmt.Errorf("picked no machine, although %s is a candidate", candidates[0].Name)
	}
	return nil
}

func (pick picker) onlyCandidates(t trial) error {
	if victim := pick(t.pool()); victim != nil && find(t.pool().Candidates, victim) == nil {
		return fmt.Errorf("picked %s, which is not a candidate", phrase.Machine(victim))
	}
	return nil
}

// nonePassedOver checks that no candidate has a better claim than the victim.
func (pick picker) nonePassedOver(better func(t trial, m, victim *machine.Snapshot) bool) func(trial) error {
	return func(t trial) error {
		candidates, picked := t.pool().Candidates, pick(t.pool())
		victim := find(candidates, picked)
		for _, m := range candidates {
			if victim == nil || better(t, m, victim) {
				return fmt.Errorf("picked %s and passed over %s", phrase.Machine(picked), m.Name)
			}
		}
		return nil
	}
}

func (pick picker) strictOrder(t trial) error {
	candidates := t.pool().Candidates
	duel := func(i, j int) string {
		pool := t.pool()
		pool.Candidates = []*machine.Snapshot{pool.Candidates[i], pool.Candidates[j]}
		return phrase.Machine(pick(pool))
	}
	wins := map[string]int{}
	for j, b := range candidates {
		for i, a := range candidates[:j] {
			winner, again := duel(i, j), duel(j, i)
			if winner != again || winner != a.Name && winner != b.Name {
				return fmt.Errorf("picked %s of [%s %s], and %s of [%[3]s %[2]s]", winner, a.Name, b.Name, again)
			}
			wins[winner]++
		}
	}
	// The duels form a chain, with no cycle, exactly if no two candidates win equally often.
	byWins := map[int]string{}
	for _, m := range candidates {
		if _, tied := byWins[wins[m.Name]]; tied {
			return fmt.Errorf("the picks among pairs form a cycle through %s", m.Name)
		}
		byWins[wins[m.Name]] = m.Name
	}
	if first, ok := byWins[len(candidates)-1]; ok {
		if victim := phrase.Machine(pick(t.pool())); victim != first {
			return fmt.Errorf("picked %s, although %s is picked from every pair", victim, first)
		}
	}
	return nil
}

// alike leaves only domain and age to tell candidates apart. As in a rollout,
// the candidates are the outdated machines.
func alike(t trial) trial {
	return t.edit(func(r *row) bool {
		m := plain(r.machine.Name)
		m.FailureDomain, m.Created, m.Outdated = r.machine.FailureDomain, r.machine.Created, r.candidate
		r.machine = m
		return true
	})
}

func alikeInOneDomain(t trial) trial {
	return alike(t).edit(func(r *row) bool {
		r.machine.FailureDomain = domains[0]
		return true
	})
}

// fullness counts m's domain naively; outside the declared ones it is above any count.
func fullness(t trial, m *machine.Snapshot) int {
	if len(t.domains) > 0 && !slices.Contains(t.domains, m.FailureDomain) {
		return maxMachines + 1
	}
	return filters.Count(t.pool().Owned, filters.InDomain(m.FailureDomain))
}

// find returns the machine with m's name, or nil.
func find(machines []*machine.Snapshot, m *machine.Snapshot) *machine.Snapshot {
	for _, other := range machines {
		if m != nil && other.Name == m.Name {
			return other
		}
	}
	return nil
}
