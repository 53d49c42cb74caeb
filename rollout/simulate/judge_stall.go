package simulate

import (
	"cmp"
	"slices"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// This file has what only a strict world asks of a pool at rest.

func (r *run) isSuspended() bool {
	return r.excuses[rollout.ReasonPaused] || r.excuses[rollout.ReasonOwnerDeleting]
}

// maxStarved is how often in a row a pool with a safe step may lose its slot to another pool's failed start.
const maxStarved = 2

// judgeTurns checks that a pool whose launches fail starves no other.
func (f *fleet) judgeTurns(steps []rollout.Step) error {
	triesAgain := false
	for i, r := range f.runs {
		triesAgain = triesAgain || slices.ContainsFunc(steps[i].Machines, func(m *machine.Snapshot) bool { return r.byName[m.Name].looksFailed() })
	}
	if slices.ContainsFunc(f.runs, func(r *run) bool { return len(r.hosts) < r.stored.replicas }) {
		triesAgain = false // a replacement that is about to be created may fairly have the slot
	}
	return f.each(func(i int, r *run) error {
		if acts(steps[i]) {
			r.starved = 0
		} else if triesAgain && r.Strict && r.isQueueing(steps[i]) && r.judgeStall() != nil {
			if r.starved++; r.starved > maxStarved {
				return r.broke(LawProgress, "the pool keeps losing its slot to the failed starts of another")
			}
		}
		return nil
	})
}

// isQueueing reports whether the step waits for a slot, and not for the repair of a failed start of its own.
func (r *run) isQueueing(step rollout.Step) bool {
	return (step.Reason == rollout.ReasonBudgetFull || step.Reason == rollout.ReasonRepairDeferred) && !slices.ContainsFunc(r.hosts, (*host).looksUnstarted)
}

// judgeStall looks for a step that is safe beyond doubt, and that the pool needs.
func (r *run) judgeStall() error {
	if !r.isPlain() {
		return nil
	}
	if len(r.hosts) < r.stored.replicas && r.mayCreate() {
		return r.broke(LawProgress, "the run ends, although a missing machine could be created")
	}
	for _, h := range r.hosts {
		alone := []*machine.Snapshot{h.shown}
		deletion, update := r.disruptionOf(rollout.Step{Machines: alone}), r.disruptionOf(rollout.Step{Action: rollout.Update, Subjects: alone})
		if deletion.isAdmitted(h) && (!r.fixed && (deletion.mayRepair(h) || deletion.mayReplace(h)) || update.mayUpdate(h)) {
			return r.broke(LawProgress, "the run ends, although %s is due and a safe step would move it on", h)
		}
	}
	return nil
}

// isPlain reports whether the controller sees the truth, is free to act, and waits for nothing.
func (r *run) isPlain() bool {
	isHalted := r.isSuspended() || r.excuses[rollout.ReasonUnownedMachine] || r.excuses[rollout.ReasonEtcdAlarm]
	return !isHalted && len(r.strayMembers()) == 0 && all(r.hosts, func(h *host) bool {
		return h.isStaying() && !h.isRestarting() && !h.shown.Unobservable && h.seen.vitals == h.actual && h.seen.sight == clearSight &&
			(!r.stacked || h.actual.joined == (h.role == voter))
	})
}

func (r *run) isServing(h *host) bool { return r.serves(h.actual) && r.serves(h.seen.vitals) }

func (r *run) hasHostBeside(hosts []*host) bool {
	return !r.excuses[rollout.ReasonCannotCreate] && r.hasRoomBeside(hosts)
}

// mayCreate reports whether there is a host for a new machine, and nothing to make a control plane wary of one.
func (r *run) mayCreate() bool {
	isSteady := func(h *host) bool { return r.isServing(h) && !h.isRestarting() && (!r.stacked || h.role == voter) }
	return r.hasHostBeside(r.hosts) && (!r.controlPlane || all(r.hosts, isSteady) && len(r.strayMembers()) == 0)
}

// isAdmitted reports whether v is due, and no protection, breaker, budget, fallback or control plane keeps it, whatever its kind.
func (d disruption) isAdmitted(v *host) bool {
	kinds := d.kindsOf(v)
	if slices.Contains(kinds, health.KindRollout) && (slices.ContainsFunc(d.hosts, d.hasFallenBack) || d.isBehind((*host).isUnfinished)) {
		return false
	}
	return len(kinds) > 0 && !d.isProtected(v) && !slices.ContainsFunc(kinds, func(kind health.Kind) bool { return d.refusal(v, kind) != nil })
}

// mayRepair reports whether v has failed, and the pool loses nothing with it.
func (d disruption) mayRepair(v *host) bool {
	if hasFailed := v.isMarked() || v.failsCheck && !v.heldByCheck; !hasFailed || d.hasWeight(v) {
		return false
	}
	if !d.controlPlane {
		return d.hasHostBeside(d.left) && len(d.hosts) >= d.stored.replicas && !slices.ContainsFunc(d.left, d.mayKeepSlotFrom(v))
	}
	if !v.object.AwaitingRepair && d.surplus() <= 0 && !d.hasHostBeside(d.left) {
		return false
	}
	return count(d.left, d.isServing) > 0 && all(d.left, func(h *host) bool { return h.actual.joined }) && (!d.stacked || d.etcd().hasQuorum())
}

// mayKeepSlotFrom matches the workers that cannot be repaired, and may fairly hold the slot that v needs. One is a
// failed start, if v is the plan's own repair. Another got a budget's slot from a health check that cannot see the room.
func (r *run) mayKeepSlotFrom(v *host) func(*host) bool {
	return func(h *host) bool {
		others := slices.DeleteFunc(slices.Clone(r.hosts), func(o *host) bool { return o == h })
		if !v.isMarked() {
			return h.object.AwaitingRepair && len(r.budgets()) > 0 && !r.hasHostBeside(others)
		}
		isHeld := !r.hasHostBeside(others) || r.isRationed(h, health.KindRepair) || r.isHeldByBreaker(h)
		return !v.object.AwaitingRepair && v.looksUnstarted() && h.looksUnstarted() && isHeld
	}
}

// scaleDownIsDeferred reports whether a budget keeps more up-to-date workers than the replicas. A rollout may then wait too.
func (r *run) scaleDownIsDeferred() bool {
	isFrozen := func(h *host) bool { return !h.object.Outdated && r.isRationed(h, health.KindScaleDown) }
	kept := count(r.hosts, func(h *host) bool { return isFrozen(h) || !h.object.Outdated && r.isProtected(h) })
	return !r.controlPlane && kept > r.stored.replicas && slices.ContainsFunc(r.hosts, isFrozen)
}

// isUpdatable is true even if h fails the plan's own check: while its repair is held, an update may mend it.
func (r *run) isUpdatable(h *host) bool {
	hasCallersMark := h.object.AwaitingRepair && !h.object.RepairExempt || h.object.DeleteRequested
	return r.inPlace != nil && h.awaitsRollout() && !h.object.ReplaceOnly && (r.fixed || !hasCallersMark) && r.inPlace(h.shown)
}

// mayUpdate reports whether the pool has its replicas, every machine works, and v may stop.
func (d disruption) mayUpdate(v *host) bool {
	return d.isUpdatable(v) && !v.isMarked() && d.surplus() == 0 && all(d.hosts, d.isWell) && cmp.Or(d.judgeUpdate(), d.judgeSafety(), d.judgeStrictly()) == nil
}

func (r *run) isNamed(h *host) bool { return h.object.DeleteRequested && !r.isProtected(h) }

// mayReplace reports whether every machine works, and v may go or may get its replacement first.
func (d disruption) mayReplace(v *host) bool {
	isDue := v.object.Outdated || v.isMarked()
	if !all(d.hosts, d.isWell) || !isDue && !all(d.left, d.isSound) || !isDue && d.surplus() <= 0 || v.object.Outdated && d.scaleDownIsDeferred() {
		return false
	}
	if d.surplus() > 0 && !v.object.DeleteRequested && slices.ContainsFunc(d.left, d.isNamed) {
		return false // someone has said which machine is the surplus
	}
	if d.surplus() == 1 && slices.ContainsFunc(d.left, d.isUpdatable) {
		return false // the updates may need the spare machine
	}
	if surge, _ := d.limits(); isDue && d.surplus() <= 0 && surge > 0 && d.mayCreate() {
		return true
	}
	return d.judgeSafety() == nil && d.judgeStrictly() == nil && (d.surplus() > 0 || d.surplus() == 0 && d.hasHostBeside(d.left))
}
