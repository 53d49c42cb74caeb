package ledger

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Budget is a health.Budget that applies now.
type Budget struct {
	Group
	Kinds []string
	Max   Share
	Until time.Time // the end of its window, if it has one

	CountNotJoined, CountUnavailable bool
}

// slots is a budget, after it has counted the machines.
type slots struct {
	Budget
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

// A usage is the slots of one account that are in use.
type usage struct {
	count [disrupted + 1]int // by use

	// Of the disrupted machines, these have only just been given their slot.
	// A sentence names a few, so only those are kept.
	admitted int
	first    []*machine.Snapshot
}

// with returns u once m is admitted. A machine uses one slot at most.
func (u usage) with(m *machine.Snapshot, was use) usage {
	if was == disrupted {
		return u
	}
	u.count[was]--
	u.count[disrupted]++
	if u.admitted++; len(u.first) < phrase.MaxListed {
		u.first = append(slices.Clip(u.first), m)
	}
	return u
}

// against returns how many slots keep a claim of this kind waiting, if its own machine has this use.
func (u usage) against(kind string, own use) int {
	u.count[own]--
	switch {
	case own == unused:
		return u.count[disrupted] + u.count[updating] + u.count[unavailable]
	case own == updating && kind == Repair: // or hung updates would block each other's repair
		return u.count[disrupted]
	}
	return u.count[disrupted] + u.count[updating]
}

func (b Budget) count(machines []*machine.Snapshot, view View) *slots {
	s := &slots{b, newAccounts(b.Group), map[string]use{}}
	for _, m := range machines {
		if a := s.accounts.add(m); a != nil {
			if use := b.useBy(m, view); use != unused {
				a.count[use]++
				s.uses[m.Name] = use
			}
		}
	}
	return s
}

func (b Budget) useBy(m *machine.Snapshot, view View) use {
	switch {
	case m.Updating && !filters.Deleting(m):
		return updating
	case filters.Deleting(m) || m.Repairing || b.CountNotJoined && view.isJoining(m):
		return disrupted
	case b.CountUnavailable && !view.isAvailable(m):
		return unavailable
	}
	return unused
}

// accountFor returns nil if the budget has no say in c.
func (s *slots) accountFor(c Claim) *account {
	if slices.Contains(s.Kinds, c.Kind) || len(s.Kinds) == 0 && c.Kind == Repair {
		return s.accounts.of(c.Machine)
	}
	return nil
}
