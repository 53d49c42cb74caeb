package ledger

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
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
	granted map[string]bool // by machine name: repairs that no budget refuses any more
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
	updating
	disrupted
)

// Open counts the machines. Those that match isJoining are replacements on their way.
func Open[K ~string](budgets []Budget[K], machines []*machine.Snapshot, isJoining filters.Func) *Book[K] {
	book := &Book[K]{granted: map[string]bool{}}
	for _, b := range byName(budgets) {
		s := slots[K]{b, newAccounts(b.Group), map[string]use{}}
		for _, m := range machines {
			switch a := s.accounts.add(m); {
			case a == nil:
			case m.Updating && !filters.Deleting(m):
				a.disrupted, a.updating, s.uses[m.Name] = a.disrupted+1, a.updating+1, updating
			case filters.Deleting(m) || m.Repairing || b.CountNotJoined && isJoining(m):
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
	if c.Kind == Repair && b.granted[c.Machine.Name] {
		return nil
	}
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
		case updating:
			if byOthers--; c.Kind == Repair {
				byOthers -= a.updating - 1 // or hung updates would block each other's repair
			}
		case disrupted:
			byOthers--
		}
		if s.CountNotJoined {
			byOthers += max(a.missing, c.Missing) // the first may include the second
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
	switch was {
	case unused:
	case unavailable:
		a.unhealthy--
	case updating:
		a.disrupted, a.updating = a.disrupted-1, a.updating-1
	case disrupted:
		return
	}
	a.disrupted, a.admitted, s.uses[m.Name] = a.disrupted+1, &admitted{m, a.admitted}, disrupted
	b.undo = append(b.undo, func() { *a, s.uses[m.Name] = before, was })
}

// Release gives back every slot that Take has given.
func (b *Book[K]) Release() {
	for _, undo := range slices.Backward(b.undo) {
		undo()
	}
	b.undo = nil
}

// Start gives m a slot for good. Like any deleting machine, it uses one in every budget over it.
// Slots that Take has given must have been released.
func (b *Book[K]) Start(m *machine.Snapshot) {
	for _, s := range b.budgets {
		if a := s.accounts.of(m); a != nil {
			b.take(s, a, m)
		}
	}
	b.undo = nil
}

// Grant says that the repair of m has had its turn. Slots that are started later do not stop it.
func (b *Book[K]) Grant(m *machine.Snapshot) { b.granted[m.Name] = true }

// Expect counts n machines that a pool is about to create. They may be in any account that its machines are in.
func (b *Book[K]) Expect(n int, pool []*machine.Snapshot) {
	for _, s := range b.budgets {
		accounts := map[*account]bool{}
		if s.Scope == nil && s.Per == nil {
			accounts[s.accounts.byKey[""]] = true // even if the pool is empty
		}
		for _, m := range pool {
			accounts[s.accounts.of(m)] = true
		}
		delete(accounts, nil)
		for a := range accounts {
			a.missing += n
		}
	}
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
