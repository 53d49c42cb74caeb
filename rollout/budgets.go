package rollout

import "github.com/machinepolicy/machinepolicy/internal/ledger"

// This file turns what budgets and breakers say into holds, for both kinds of plan.

// refusedBy returns the hold of a budget or a breaker, or the zero hold for nil.
func (s *survey) refusedBy(r *ledger.Refusal) hold {
	if r == nil {
		return hold{}
	}
	r.InPlace = s.isUpdate(r.Machine)
	h := hold{reason: ReasonBudgetFull, words: r, rationed: true}
	switch {
	case r.Tripped:
		h.reason = ReasonBreakerTripped
	case !r.Until.IsZero():
		h.reason, h.until = ReasonWindow, r.Until
	case r.Queues:
		h.variant = queued
	}
	return h
}

// breakers is a gate. A caller's mark has passed the caller's own breakers.
func (s *survey) breakers(d due) hold {
	if d.isRepair() && d.machine.AwaitingRepair || s.isCorrection(d) {
		return hold{}
	}
	return s.refusedBy(s.book.Tripped(d.claim()))
}

func (e *entry) isRefused() bool { return e.hold.rationed }

func (a agenda) refused() agenda { return a.where((*entry).isRefused) }

// deferral returns the standstill of a pool that budgets stop.
func (a agenda) deferral(onlyRepairsAreLeft bool) hold {
	h := a.refused().merged()
	// A breaker that stops a repair is the cause. The slots may be kept for machines that wait for that repair.
	if stopped := a.where((*entry).isRepair).heldBy(ReasonBreakerTripped).merged(); !stopped.isZero() && h.reason == ReasonBudgetFull {
		h.reason, h.words, h.variant = stopped.reason, stopped.words, nil
	}
	if onlyRepairsAreLeft && h.reason == ReasonBudgetFull {
		h.reason = ReasonRepairDeferred
	}
	return h
}
