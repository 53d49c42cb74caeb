package rollout

import "github.com/machinepolicy/machinepolicy/internal/ledger"

// This file turns what budgets and breakers say into holds, for both kinds of plan.

// refusedBy returns the hold of a budget or a breaker, or the zero hold for nil.
func (s *survey) refusedBy(r *ledger.Refusal) hold {
	if r == nil {
		return hold{}
	}
	switch r.InPlace = s.isUpdate(r.Machine); {
	case r.Tripped:
		return hold{reason: ReasonBreakerTripped, words: r}
	case r.Until.IsZero():
		return hold{reason: ReasonBudgetFull, words: r}
	}
	return hold{reason: ReasonWindow, until: r.Until, words: r}
}

// breakers is a gate. A caller's mark has passed the caller's own breakers.
func (s *survey) breakers(d due) hold {
	if d.isRepair() && d.machine.AwaitingRepair {
		return hold{}
	}
	return s.refusedBy(s.book.Tripped(d.claim()))
}

// isRefused reports whether a budget or a breaker holds e.
func (e *entry) isRefused() bool {
	_, ok := e.hold.words.(*ledger.Refusal)
	return ok
}

func (a agenda) refused() agenda { return a.where((*entry).isRefused) }

// deferral returns the standstill of a pool that budgets stop. Repairs alone do not block it.
func (a agenda) deferral(onlyRepairsAreLeft bool) hold {
	h := a.refused().merged()
	// A breaker that stops a repair is the cause. The slots may be kept for machines that wait for that repair.
	if stopped := a.where((*entry).isRepair).heldBy(ReasonBreakerTripped).merged(); !stopped.isZero() && h.reason == ReasonBudgetFull {
		h.reason, h.words = stopped.reason, stopped.words
	}
	if onlyRepairsAreLeft && !h.isZero() && h.reason != ReasonWindow {
		h.reason = ReasonRepairDeferred
	}
	return h
}
