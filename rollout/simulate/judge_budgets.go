package simulate

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// This file counts slots by itself, so that it shares no mistake with health.Ledger.

// judgeLimits checks what the plan forbids outright: protection, breakers, budgets and the limit on repairs.
func (d disruption) judgeLimits() error {
	for _, v := range d.victims {
		if d.isProtected(v) {
			return d.broke(LawValid, "%s is protected", v)
		}
		var refusals []error
		kinds := d.kindsOf(v)
		for _, kind := range kinds {
			if err := d.refusal(v, kind); err != nil {
				refusals = append(refusals, err)
			}
		}
		if len(refusals) > 0 && len(refusals) == len(kinds) {
			return refusals[0]
		}
	}
	return nil
}

// refusal returns the law that the disruption of v breaks, if it is of this kind.
func (d disruption) refusal(v *host, kind health.Kind) error {
	if name, tripped := d.trippedBreaker(v, kind); tripped && !d.isCorrection(v) {
		return d.broke(LawBreaker, "breaker %s has tripped, and holds %s", phrase.Name(name), v)
	}
	if name, isFull := d.fullBudget(v, kind); isFull {
		return d.broke(LawBudget, "budget %s has no slot for %s", phrase.Name(name), v)
	}
	if kind == health.KindRepair && d.exceedsRepairLimit(v) {
		return d.broke(LawDoubt, "%s is repaired, although too many earlier repairs have not been seen to help", v)
	}
	return nil
}

// kindsOf returns each kind as which the disruption of v could fairly be counted. A step need not say which it is.
func (d disruption) kindsOf(v *host) (kinds []health.Kind) {
	if v.isMarked() || v.failsCheck && !d.fixed {
		kinds = append(kinds, health.KindRepair)
	}
	// Where a plan may move machines, a scale-down looks like the last step of a move.
	if d.isInRollout(v) || d.mayMove() && d.surplus() > 0 {
		kinds = append(kinds, health.KindRollout)
	}
	// An outdated machine that makes way for the surge does not shrink the pool.
	if d.surplus() > min(d.ceiling(), d.upToDate) || d.surplus() > 0 && (!v.object.Outdated || d.upToDate >= d.stored.replicas) {
		kinds = append(kinds, health.KindScaleDown)
	}
	return kinds
}

// noteClaims lets the judge of each pool see what all the steps take.
func (r *run) noteClaims(step rollout.Step) {
	if len(step.Machines)+len(updated(step)) > 0 {
		d := r.disruptionOf(step)
		for _, v := range d.victims {
			v.claims = d.kindsOf(v)
		}
	}
}

// fullBudget returns a budget that has no slot for v, if its disruption is of this kind.
func (r *run) fullBudget(v *host, kind health.Kind) (name string, isFull bool) {
	own := r.budgets()
	for i, b := range slices.Concat(own, r.fleet.budgets) {
		pools := r.fleet.runs
		if i < len(own) {
			pools = []*run{r}
		}
		if r.isInForce(b) && limitsKind(b, kind) && !hasSlot(b, v, pools) {
			return b.Name, true
		}
	}
	return "", false
}

func (r *run) isInForce(b health.Budget) bool {
	return b.Window.Next == nil || b.Window.Outside == b.Window.Next(r.now.Add(-b.Window.Duration).UTC()).After(r.now)
}

// isRationed reports whether a budget has no slot for a disruption of h.
func (r *run) isRationed(h *host, kind health.Kind) bool {
	_, isFull := r.fullBudget(h, kind)
	return isFull
}

func limitsKind(b health.Budget, kind health.Kind) bool {
	return len(b.Kinds) == 0 || slices.Contains(b.Kinds, kind)
}

// sharing returns the hosts that count together with v, under a scope and a key. It returns none if v is out of scope.
func sharing(v *host, pools []*run, scope filters.Func, per func(*machine.Snapshot) string) (hosts []*host) {
	if scope != nil && !scope(v.shown) {
		return nil
	}
	for _, r := range pools {
		for _, h := range r.hosts {
			if (scope == nil || scope(h.shown)) && (per == nil || per(h.shown) == per(v.shown)) {
				hosts = append(hosts, h)
			}
		}
	}
	return hosts
}

func hasSlot(b health.Budget, v *host, pools []*run) bool {
	hosts := sharing(v, pools, b.Scope, b.Per)
	slots, _ := b.Max.Of(len(hosts), b.Rounding) // the plan has checked it
	if len(hosts) == 0 || v.holdsSlot(b) && slots > 0 {
		return true
	}
	used := 1 + count(hosts, func(h *host) bool {
		return h != v && (h.holdsSlot(b) || h.takesSlot(b) || b.CountUnavailable && v.looksUp() && !h.looksUp())
	})
	// A control plane may have to remove two dead voters before it can add one.
	if r := v.run; b.CountNotJoined && !r.controlPlane && len(r.capacity()) == 0 && !r.excuses[rollout.ReasonCannotCreate] {
		used += max(0, r.stored.replicas-len(r.hosts))
	}
	return used <= slots
}

// looksUp reports whether h looks available, with no failing API server or etcd member.
func (h *host) looksUp() bool {
	m := h.shown
	isFaulty := h.failsPlansCheck && !h.object.RepairRequested
	return m.Available() && !isFaulty && !m.APIServer.Failing() && !m.Etcd.Failing()
}

// holdsSlot reports whether h used a slot before the step.
func (h *host) holdsSlot(b health.Budget) bool {
	return !h.isStaying() || h.isRestarting() || b.CountNotJoined && h.looksUnstarted() && !h.looksFailed() && !h.failsCheck
}

// takesSlot reports whether h is a victim that b limits, whatever its kind.
func (h *host) takesSlot(b health.Budget) bool {
	return len(h.claims) > 0 && !slices.ContainsFunc(h.claims, func(kind health.Kind) bool { return !limitsKind(b, kind) })
}

// trippedBreaker returns a breaker that stops the disruption of v, if that is of this kind.
func (r *run) trippedBreaker(v *host, kind health.Kind) (name string, tripped bool) {
	isDown := func(h *host) bool {
		if kind == health.KindRepair && h.run.stored.check != nil {
			return h.worriesPlansCheck
		}
		return (!h.looksUp() || h.shown.Unobservable) && h.isStaying() && !h.object.Updating && (!h.looksUnstarted() || h.looksFailed())
	}
	if kind == health.KindScaleDown || kind == health.KindRepair && (v.object.AwaitingRepair || !v.failsPlansCheck) {
		return "", false
	}
	for i, b := range slices.Concat(r.breakers, r.fleet.breakers) {
		pools, all := r.fleet.runs, r.fleet.hosts()
		if i < len(r.breakers) {
			pools, all = []*run{r}, r.hosts
		}
		hosts := sharing(v, pools, b.Scope, b.Per)
		most, _ := b.MaxUnhealthy.Of(len(hosts), b.Rounding) // the plan has checked it
		isLetPast := v.object.Outdated && v.looksFailed() && slices.ContainsFunc(all, (*host).looksUp)
		if count(hosts, func(h *host) bool { return isDown(h) || b.CountDeleting && !h.isStaying() }) > most && !isLetPast {
			return b.Name, true
		}
	}
	return "", false
}

// exceedsRepairLimit reports whether only a worker plan's own check asks for the repair of v, and too many are under way.
func (d disruption) exceedsRepairLimit(v *host) bool {
	if d.controlPlane || v.object.AwaitingRepair || !v.failsPlansCheck {
		return false
	}
	underWay := count(d.hosts, func(h *host) bool {
		isOlderTry := h.isMarked() && v.looksUnstarted() && !h.renewedAt().After(v.renewedAt()) && !d.isProtected(h)
		return h != v && (!h.isStaying() || h.object.Repairing || slices.Contains(d.victims, h) || h.looksUnstarted() && !isOlderTry)
	})
	if len(d.capacity()) == 0 && !d.excuses[rollout.ReasonCannotCreate] {
		underWay += max(0, d.stored.replicas-len(d.hosts))
	}
	_, unavailable := d.limits()
	return underWay >= max(1, min(unavailable, count(d.hosts, (*host).looksUp)))
}
