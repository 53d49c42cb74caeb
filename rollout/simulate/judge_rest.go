package simulate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// hasConverged reports whether the pool has its replicas, and no machine that is due to go.
func (r *run) hasConverged() bool {
	return len(r.hosts) == r.stored.replicas && !slices.ContainsFunc(r.hosts, func(h *host) bool {
		return !h.isStaying() || h.object.Outdated || h.isMarked()
	})
}

// judgeRest checks the last step of a run, after which nothing more will happen.
func (r *run) judgeRest(step rollout.Step) error {
	facts := r.obstacles()
	allIsWell := r.hasConverged() && !facts[rollout.ReasonDegraded]
	facts[rollout.ReasonSettled] = allIsWell

	isTrue, isKnown := facts[step.Reason]
	switch {
	case isKnown && !isTrue:
		return r.broke(LawProgress, "the run ends in %v (%s), which is not true", step.Action, step.Reason)
	case !isKnown && !slices.Contains(slices.Collect(maps.Values(facts)), true):
		return r.broke(LawProgress, "the run ends in %v, although work is left and nothing is in the way", step.Action)
	case step.Action == rollout.Wait && !step.RecheckAt.IsZero() && step.Reason == rollout.ReasonWindow:
		return r.broke(LawProgress, "the run never rests: it waits for a window that does not end")
	case r.Strict:
		return cmp.Or(r.judgeStall(), r.judgeSpread(), r.judgeAlarm(step))
	}
	return r.judgeAlarm(step)
}

// judgeAlarm checks that a pool which needs a person asks for one. A wait that nothing times need not.
func (r *run) judgeAlarm(step rollout.Step) error {
	isUntimed := func(h *host) bool {
		return h.object.Repairing || h.object.Updating && h.object.UpdatedAt.IsZero() || !h.isStaying() && h.object.DeletingSince.IsZero()
	}
	isDown := r.controlPlane && len(r.hosts) > 0 && (r.stacked && !r.knownEtcd(r.hosts, false).hasQuorum() || count(r.hosts, r.isServing) == 0)
	switch {
	case step.Action == rollout.Blocked, r.isSuspended(), r.isUnder(Lag), slices.ContainsFunc(r.fleet.hosts(), isUntimed):
	case isDown:
		return r.broke(LawBlocked, "the control plane is down for good, and the run ends in %v", step.Action)
	case !r.hasConverged():
		return r.broke(LawBlocked, "the pool cannot finish without a person, and the run ends in %v", step.Action)
	}
	return nil
}

// obstacles says, for each reason to rest, whether it is true.
func (r *run) obstacles() map[rollout.Reason]bool {
	some := func(match func(*host) bool) bool { return slices.ContainsFunc(r.hosts, match) }
	unwell := func(h *host) bool { return !r.isWell(h) }
	etcd := r.etcd()
	voters, _, _ := etcd.voters()
	strange := r.stacked && (voters != len(etcd) || voters != len(r.hosts) || len(r.strayMembers()) > 0)
	unjoined := some(func(h *host) bool { return !h.seen.joined })

	facts := map[rollout.Reason]bool{
		rollout.ReasonDegraded: r.hasConverged() && (some(unwell) || strange && r.seesMembers()),
		// An outdated machine is no obstacle, unless a budget keeps it. Nor is one that awaits repair.
		rollout.ReasonBrokenMachine: some(func(h *host) bool {
			return (unwell(h) || h.seen.check.Failing()) && (!h.object.Outdated || r.isRationed(h, health.KindRollout)) && (!h.isMarked() || r.controlPlane && len(r.budgets()) > 0)
		}),
		rollout.ReasonUnobservable:     some(func(h *host) bool { return h.shown.Unobservable }),
		rollout.ReasonNothingServing:   r.controlPlane && (len(r.hosts) > 0 || !r.stored.neverInitialized) && !some(func(h *host) bool { return r.serves(h.seen.vitals) }),
		rollout.ReasonQuorumLost:       r.stacked && len(etcd) > 0 && (!etcd.hasQuorum() || !isMajority(count(r.hosts, func(h *host) bool { return isLive(h.seen.vitals) }), len(r.hosts))),
		rollout.ReasonQuorumUnprovable: r.stacked && !r.seesMembers() && unjoined,
		rollout.ReasonEtcdMembership:   r.seesMembers() && (len(r.strayMembers()) > 0 || some(func(h *host) bool { return h.seen.joined != (h.role == voter) })),
		rollout.ReasonNoMemberList:     r.listsMembers && len(r.hosts) > 0 && len(r.memberList()) == 0,
		rollout.ReasonLastMachine:      r.controlPlane && r.stored.replicas == 0 && len(r.hosts) > 0,
		rollout.ReasonNoRoom:           !r.hasRoomBeside(r.hosts),
		rollout.ReasonDeletionStuck:    some(func(h *host) bool { return !h.isStaying() }),
		rollout.ReasonUpdateStuck:      some(func(h *host) bool { return h.object.Updating || r.hasFallenBack(h) }),
		rollout.ReasonNotFirst:         r.isBehind((*host).isUnfinished),
		rollout.ReasonUpdating:         some(func(h *host) bool { return h.object.Updating && h.object.UpdatedAt.IsZero() }),
		rollout.ReasonRepairing:        some((*host).isRestarting),
		rollout.ReasonBudgetFull:       r.isUnder(Freeze) || r.budgetMayBeFull(),

		rollout.ReasonBreakerTripped: some(r.isHeldByBreaker),
		rollout.ReasonGrace:          some(func(h *host) bool { return unwell(h) && h.shown.Since.IsZero() }),

		// These end by themselves, so no run may end in one.
		rollout.ReasonJoining: false, rollout.ReasonWarmingUp: false,
		rollout.ReasonRetryPeriod: false, rollout.ReasonRetryLimit: false,
	}
	facts[rollout.ReasonDeleting] = facts[rollout.ReasonDeletionStuck]
	facts[rollout.ReasonWindow] = facts[rollout.ReasonBudgetFull]
	facts[rollout.ReasonRepairDeferred] = facts[rollout.ReasonBudgetFull] || r.stored.check != nil && some((*host).looksUnstarted)
	facts[rollout.ReasonProtected] = r.protected != nil && (!r.Strict || r.protectionIsInTheWay())
	maps.Copy(facts, r.excuses)
	return facts
}

func (r *run) isHeldByBreaker(h *host) bool {
	_, rollouts := r.trippedBreaker(h, health.KindRollout)
	_, repairs := r.trippedBreaker(h, health.KindRepair)
	return rollouts || repairs || slices.ContainsFunc(slices.Concat(r.breakers, r.fleet.breakers), func(b health.Breaker) bool { return b.MinUnhealthy != health.Limit{} })
}

// protectionIsInTheWay reports whether a protected machine is due, or the others cannot make up the surplus.
func (r *run) protectionIsInTheWay() bool {
	hasSurplus := len(r.hosts) > r.stored.replicas
	return count(r.hosts, r.isProtected) > r.stored.replicas || slices.ContainsFunc(r.hosts, func(h *host) bool {
		return r.isProtected(h) && (h.object.Outdated || h.isMarked() || hasSurplus && (h.object.DeleteRequested || !r.isWell(h)))
	})
}

// budgetMayBeFull is false if each budget has a slot that nothing can be using. A budget
// that is full for no such cause is deadlocked.
func (r *run) budgetMayBeFull() bool {
	if len(r.fleet.budgets) > 0 {
		return true // only a strict judge looks for a slot that is free
	}
	if len(r.hosts) < r.stored.replicas || slices.ContainsFunc(r.hosts, func(h *host) bool { return !h.isStaying() || h.isRestarting() }) {
		return len(r.budgets()) > 0 || r.stored.check != nil
	}
	for _, b := range r.budgets() {
		if slots, _ := b.Max.Of(1, b.Rounding); slots == 0 || b.CountUnavailable {
			return true
		}
	}
	return false
}
