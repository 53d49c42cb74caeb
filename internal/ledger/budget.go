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
	Part
	Kinds []string // none means all
	Max   Share
	Until time.Time // the end of its window, if it has one

	CountNotJoined, CountUnavailable bool
}

// slots is a budget, after it has counted the machines.
type slots struct {
	Budget
	accounts accounts
	holders  map[string]holder // by machine name

	elsewhere usage // of the borrowers
}

// A holder is the way in which a machine uses a slot.
type holder struct {
	use     use
	lasting bool // nothing is under way that will free the slot
}

type use uint8

const (
	unused use = iota
	unavailable
	updating
	disrupted
)

// A usage is the slots of one account that are in use.
type usage struct {
	all, lasting counts

	// Of the disrupted machines, these have only just been given their slot.
	// A sentence names a few, so only those are kept.
	admitted int
	first    []*machine.Snapshot
}

// counts is a number of machines for each use.
type counts [disrupted + 1]int

func (u *usage) add(h holder, n int) {
	if u.all[h.use] += n; h.lasting {
		u.lasting[h.use] += n
	}
}

// with returns u once m is admitted. A machine uses one slot at most.
func (u usage) with(m *machine.Snapshot, was, becomes holder) usage {
	u.add(was, -1)
	u.add(becomes, 1)
	if was.use == disrupted {
		return u
	}
	if u.admitted++; len(u.first) < phrase.MaxListed {
		u.first = append(slices.Clip(u.first), m)
	}
	return u
}

// against returns how many of the slots of other machines keep a claim of this kind waiting, if its own machine has this use.
func (c counts) against(kind string, own use) int {
	switch {
	case own == unused:
		return c[disrupted] + c[updating] + c[unavailable]
	case own == updating && kind == Repair: // or hung updates would block each other's repair
		return c[disrupted]
	}
	return c[disrupted] + c[updating]
}

func (b Budget) count(machines []*machine.Snapshot, view View) *slots {
	s := &slots{Budget: b, accounts: newAccounts(b.Group), holders: map[string]holder{}}
	for _, m := range b.borrowers {
		s.elsewhere.add(b.holderOf(m, view), 1)
	}
	for _, m := range machines {
		if a := s.accounts.add(m); a != nil {
			if h := b.holderOf(m, view); h.use != unused {
				a.add(h, 1)
				s.holders[m.Name] = h
			}
		}
	}
	return s
}

func (b Budget) holderOf(m *machine.Snapshot, view View) holder {
	switch {
	case m.Updating && !filters.Deleting(m):
		return holder{updating, view.isStuck(m)}
	case filters.Deleting(m) || m.Repairing || b.CountNotJoined && view.isStarting(m):
		return holder{disrupted, view.isStuck(m)}
	case b.CountUnavailable && !view.isUp(m):
		return holder{unavailable, !view.isStarting(m)}
	}
	return holder{}
}

// accountFor returns nil if the budget has no say in c.
func (s *slots) accountFor(c Claim) *account {
	if len(s.Kinds) == 0 || slices.Contains(s.Kinds, c.Kind) {
		return s.accounts.of(c.Machine)
	}
	return nil
}
