package rollout

import "github.com/machinepolicy/machinepolicy/internal/ledger"

// refusedBy returns the hold of a budget or a breaker, or the zero hold for nil.
func (p *pool) refusedBy(r *ledger.Refusal) hold {
	if r == nil {
		return hold{}
	}
	switch r.InPlace = p.isUpdate(r.Machine); {
	case r.Tripped:
		return hold{reason: ReasonBreakerTripped, words: r}
	case r.Until.IsZero():
		return hold{reason: ReasonBudgetFull, words: r}
	}
	return hold{reason: ReasonWindow, until: r.Until, words: r}
}

// breakers holds the plan's own repairs. A caller's mark has passed the caller's own breakers.
func (p *pool) breakers(d *due) hold {
	if !isRepair(d) || !p.isOwnRepair(d.machine) {
		return hold{}
	}
	return p.refusedBy(p.books.Tripped(d.machine))
}

// refused returns the entries that a budget or a breaker has refused.
func (a agenda) refused() agenda {
	return a.where(func(d *due) bool { _, ok := d.words.(*ledger.Refusal); return ok })
}

// deferral returns the standstill of a pool that budgets stop. Repairs alone do not block it.
func (a agenda) deferral(onlyRepairsAreLeft bool) hold {
	h := a.refused().merged()
	// A breaker that stops a repair is the cause. The slots may be kept for machines that wait for that repair.
	if stopped := a.where(isRepair).heldBy(ReasonBreakerTripped).merged(); stopped.reason != "" && h.reason == ReasonBudgetFull {
		h.reason, h.words = stopped.reason, stopped.words
	}
	if onlyRepairsAreLeft && h.reason != "" && h.reason != ReasonWindow {
		h.reason = ReasonRepairDeferred
	}
	return h
}
