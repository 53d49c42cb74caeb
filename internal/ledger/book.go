package ledger

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Budget is a health.Budget that applies now. K is the type of its kinds.
type Budget[K ~string] struct {
	Group
	Kinds []K
	Max   Share
	Until time.Time // the end of its window, if it has one

	CountNotJoined, CountUnavailable bool
}

// A Claim is a wish to take one machine out of service.
type Claim[K ~string] struct {
	Machine *machine.Snapshot
	Kind    K
	Missing int // replacements that its pool has not created yet
}

// The kinds of disruption that plans ask for.
const (
	Repair    = "Repair"
	Rollout   = "Rollout"
	ScaleDown = "ScaleDown"
)

// A Book keeps the slots of some budgets.
type Book[K ~string] struct {
	budgets []slots[K]
	undo    []func()
}

// slots is a budget, after it has counted the machines.
type slots[K ~string] struct {
	Budget[K]
	accounts accounts
	uses     map[string]use // by machine name
}

// A use is the way in which a machine uses a slot.
type use uint8

const (
	unused use = iota
	unavailable
	disrupted
	granted // to a claim of a kind that the budget limits
)

// Open counts the machines. Those that match isJoining are replacements on their way.
func Open[K ~string](budgets []Budget[K], machines []*machine.Snapshot, isJoining filters.Func) *Book[K] {
	book := new(Book[K])
	for _, b := range byName(budgets) {
		s := slots[K]{b, newAccounts(b.Group), map[string]use{}}
		for _, m := range machines {
			switch a := s.accounts.add(m); {
			case a == nil:
			case filters.Deleting(m) || state.Restarting(m) || b.CountNotJoined && isJoining(m):
				a.disrupted++
				s.uses[m.Name] = disrupted
			case b.CountUnavailable && !m.Available():
				a.unhealthy++
				s.uses[m.Name] = unavailable
			}
		}
		book.budgets = append(book.budgets, s)
	}
	return book
}

// accountFor returns nil if the budget has no say in c.
func (s *slots[K]) accountFor(c Claim[K]) *account {
	if slices.Contains(s.Kinds, c.Kind) || len(s.Kinds) == 0 && c.Kind == Repair {
		return s.accounts.of(c.Machine)
	}
	return nil
}

// Limits reports whether some budget has a say in c.
func (b *Book[K]) Limits(c Claim[K]) bool {
	return slices.ContainsFunc(b.budgets, func(s slots[K]) bool { return s.accountFor(c) != nil })
}

// Refusal returns the first budget that has no slot for c, or nil.
func (b *Book[K]) Refusal(c Claim[K]) *Refusal {
	for _, s := range b.budgets {
		a := s.accountFor(c)
		if a == nil {
			continue
		}
		byOthers := a.disrupted
		switch s.uses[c.Machine.Name] {
		case unused:
			byOthers += a.unhealthy
		case unavailable:
		case disrupted, granted:
			byOthers--
		}
		if s.CountNotJoined {
			byOthers += a.missing + c.Missing
		}
		if most := s.Max(a.total); byOthers >= most {
			return &Refusal{Machine: c.Machine, Kind: string(c.Kind), By: s.Name, Key: a.key, Until: s.Until, Most: most, count: byOthers, admitted: a.admitted}
		}
	}
	return nil
}

// Take gives c a slot in each budget that has a say in it. A machine uses one slot at most.
func (b *Book[K]) Take(c Claim[K]) {
	for _, s := range b.budgets {
		if a := s.accountFor(c); a != nil {
			b.take(s, a, c.Machine)
		}
	}
}

func (b *Book[K]) take(s slots[K], a *account, m *machine.Snapshot) {
	before, was := *a, s.uses[m.Name]
	if was >= disrupted {
		return
	}
	if was == unavailable {
		a.unhealthy--
	}
	a.disrupted, a.admitted, s.uses[m.Name] = a.disrupted+1, &admitted{m, a.admitted}, granted
	b.undo = append(b.undo, func() { *a, s.uses[m.Name] = before, was })
}

// Room returns the free slots of each budget, as "name", or as "name/key" for each key.
func (b *Book[K]) Room() map[string]int {
	room := map[string]int{}
	for _, s := range b.budgets {
		for key, a := range s.accounts.byKey {
			label := s.Name
			if s.Per != nil {
				label += "/" + key
			}
			room[label] = max(0, s.Max(a.total)-a.disrupted-a.unhealthy)
		}
	}
	return room
}
