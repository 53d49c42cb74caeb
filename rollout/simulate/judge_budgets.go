package simulate

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// This file counts slots by itself, so that it shares no mistake with health.Ledger.

// kindsOf returns each kind as which the disruption of v could fairly be counted. A step need not say which it is.
func (d disruption) kindsOf(v *host) (kinds []health.Kind) {
	surge, _ := d.limits(d.stored.replicas)
	staying := slices.Concat(d.left, d.victims)
	upToDate := count(staying, func(h *host) bool { return !h.object.Outdated })
	if v.isMarked() || v.failsCheck {
		kinds = append(kinds, health.KindRepair)
	}
	// Under Rebalance, a scale-down looks like the last step of a move.
	if d.isInRollout(v) || d.rebalance && d.surplus() > 0 {
		kinds = append(kinds, health.KindRollout)
	}
	// An outdated machine that makes way for the surge does not shrink the pool. A misplaced machine is no surge.
	wellPlaced := count(staying, func(h *host) bool { return !d.isOutdated(h) })
	if d.surplus() > min(surge, wellPlaced) || d.surplus() > 0 && (!v.object.Outdated || upToDate >= d.stored.replicas) {
		kinds = append(kinds, health.KindScaleDown)
	}
	return kinds
}

func (d disruption) judgeBudgets() error {
	for _, v := range d.victims {
		var full []string
		kinds := d.kindsOf(v)
		for _, kind := range kinds {
			if name, isFull := d.fullBudget(v, kind); isFull {
				full = append(full, name)
			}
		}
		if len(full) > 0 && len(full) == len(kinds) {
			return d.broke(LawBudget, "budget %s has no slot for %s", phrase.Name(full[0]), v)
		}
	}
	return nil
}

// fullBudget returns a budget that has no slot for v, if its disruption is of this kind.
func (d disruption) fullBudget(v *host, kind health.Kind) (name string, isFull bool) {
	for _, b := range d.budgetsInForce() {
		isOpen := b.Window.Next == nil || !b.Window.Next(d.now.Add(-b.Window.Duration).UTC()).After(d.now)
		if isOpen && limitsKind(b, kind) && !d.hasSlot(b, v) {
			return b.Name, true
		}
	}
	return "", false
}

// isRationed reports whether a budget has no slot for a disruption of h.
func (r *run) isRationed(h *host, kind health.Kind) bool {
	_, isFull := disruption{run: r}.fullBudget(h, kind)
	return isFull
}

// budgetsInForce adds the limit that workers put on the repairs of their own check, if no budget does.
func (r *run) budgetsInForce() []health.Budget {
	budgets := r.budgets()
	if r.controlPlane || r.stored.check == nil || slices.ContainsFunc(budgets, func(b health.Budget) bool { return limitsKind(b, health.KindRepair) }) {
		return budgets
	}
	_, unavailable := r.limits(r.stored.replicas)
	return append(budgets, health.Budget{
		Name: "MaxUnavailable", Max: health.Count(max(1, unavailable)), CountNotJoined: true,
		Scope: func(m *machine.Snapshot) bool {
			return m.Deleting || !m.Updating && !m.AwaitingRepair
		},
	})
}

func limitsKind(b health.Budget, kind health.Kind) bool {
	return slices.Contains(b.Kinds, kind) || len(b.Kinds) == 0 && kind == health.KindRepair
}

func (d disruption) hasSlot(b health.Budget, v *host) bool {
	competes := func(m *machine.Snapshot) bool {
		return (b.Scope == nil || b.Scope(m)) && (b.Per == nil || b.Per(m) == b.Per(v.shown))
	}
	if !competes(v.shown) || d.holdsSlot(b, v.shown) {
		return true
	}
	size, used, isAvailable := 0, 1, v.shown.Available() && !v.failsPlansCheck
	for _, m := range d.shown() {
		if !competes(m) {
			continue
		}
		if size++; m != v.shown && (d.holdsSlot(b, m) || d.takesSlot(b, m) || b.CountUnavailable && isAvailable && !m.Available()) {
			used++
		}
	}
	// A control plane may have to remove two dead voters before it can add one.
	if b.CountNotJoined && !d.controlPlane && len(d.capacity()) == 0 && !d.excuses[rollout.ReasonCannotCreate] {
		used += max(0, d.stored.replicas-len(d.hosts))
	}
	slots, _ := b.Max.Of(size, b.Rounding) // the plan has checked it
	return used <= slots
}

// holdsSlot reports whether m used a slot before the step.
func (r *run) holdsSlot(b health.Budget, m *machine.Snapshot) bool {
	h := r.byName[m.Name]
	hasFailed := m.AwaitingRepair || m.HealthCheck == machine.Unhealthy || h.failsCheck || h.failsPlansCheck
	isJoining := !m.Joined && !hasFailed && r.now.Before(m.Created.Add(r.joinTimeout))
	return m.Deleting || m.Repairing || m.Updating || b.CountNotJoined && isJoining
}

// takesSlot reports whether m is a victim that b limits, whatever its kind.
func (d disruption) takesSlot(b health.Budget, m *machine.Snapshot) bool {
	h := d.byName[m.Name]
	return slices.Contains(d.victims, h) && !slices.ContainsFunc(d.kindsOf(h), func(kind health.Kind) bool { return !limitsKind(b, kind) })
}
