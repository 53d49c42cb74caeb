package simulate

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// judgeForm checks that the step can be carried out at all.
func (r *run) judgeForm(step rollout.Step) error {
	if (step.Action == rollout.Delete) != (len(step.Machines) > 0) || (step.Action == rollout.Create) != (len(step.Domains) > 0) {
		return r.broke(LawValid, "the action is %v, with %s and %s", step.Action, phrase.Count(len(step.Machines), "machine"), phrase.Count(len(step.Domains), "domain"))
	}
	if step.Action == rollout.Update && len(step.Subjects) == 0 {
		return r.broke(LawValid, "the action is update, with no machine in Subjects")
	}
	if r.fixed && (step.Action == rollout.Create || step.Action == rollout.Delete) {
		return r.broke(LawFixed, "the fleet is fixed, and the step is to %v", step.Action)
	}
	named := map[*host]bool{}
	for _, m := range slices.Concat(step.Machines, updated(step)) {
		if m == nil || r.byName[m.Name] == nil || !r.byName[m.Name].isStaying() || named[r.byName[m.Name]] {
			return r.broke(LawValid, "the step %vs %s, which is unknown, deleting already or named twice", step.Action, phrase.Machine(m))
		}
		named[r.byName[m.Name]] = true
	}
	for _, domain := range step.Domains {
		if len(r.domains) > 0 && !slices.Contains(r.domains, domain) {
			return r.broke(LawValid, "the step creates a machine in %s, which is not declared", phrase.Name(domain))
		}
	}
	return nil
}

// judgeStep checks a step before it is carried out.
func (r *run) judgeStep(step rollout.Step) error {
	switch step.Action {
	case rollout.Create:
		return cmp.Or(r.judgeSize(step), r.judgeLaunches(step), r.judgeNewVoter(), r.judgeMove())
	case rollout.Delete, rollout.Update:
		d := r.disruptionOf(step)
		return cmp.Or(d.judgeUpdate(), d.judgeSafety(), d.judgePurpose(), d.judgeLimits(), d.judgeStrictly(), d.judgeWaste())
	case rollout.Blocked:
		r.unheard = 0
	default:
	}
	return nil
}

// A disruption is a step that takes machines out of service, as the judge sees it.
type disruption struct {
	*run
	victims, left  []*host // left is the others that are not deleting
	calledOutdated map[*host]bool
	isUpdate       bool
	upToDate       int // of the victims and those left

	leftIn, settledIn map[string]int // by domain, if a move is allowed: all those left, and those that are not due to go
}

func (r *run) disruptionOf(step rollout.Step) disruption {
	d, goes := disruption{run: r, calledOutdated: map[*host]bool{}, isUpdate: step.Action == rollout.Update}, map[*host]bool{}
	for _, m := range slices.Concat(step.Machines, updated(step)) {
		h := r.byName[m.Name]
		d.victims, goes[h], d.calledOutdated[h] = append(d.victims, h), true, m.Outdated
	}
	for _, h := range r.hosts {
		if h.isStaying() && !goes[h] {
			d.left = append(d.left, h)
		}
	}
	d.upToDate = count(slices.Concat(d.left, d.victims), func(h *host) bool { return !h.object.Outdated })
	if r.mayMove() {
		d.leftIn = byDomain(d.left)
		d.settledIn = byDomain(slices.DeleteFunc(slices.Clone(d.left), func(h *host) bool { return h.object.Outdated || h.isMarked() }))
	}
	return d
}

// surplus returns how many machines stay above the replicas, before the step.
func (d disruption) surplus() int { return len(d.left) + len(d.victims) - d.stored.replicas }

// isWell reports whether h works, and looks so.
func (r *run) isWell(h *host) bool { return r.works(h.actual) && r.works(h.seen.vitals) }

// fairly reports whether h is well, or lagging statuses say so.
func (r *run) fairly(h *host, isWell func(vitals) bool) bool {
	return isWell(h.actual) || r.isUnder(Lag) && isWell(h.seen.vitals)
}

func (r *run) hasWeight(h *host) bool {
	return r.fairly(h, func(v vitals) bool { return r.pullsWeight(h, v) })
}

// countsAgainst reports whether h makes up for the loss of the victim. A new machine
// makes up for an outdated one only once it has worked for MinReady, unless that one has not either.
func (r *run) countsAgainst(victim, h *host) bool {
	warming := r.minReady > 0 && !h.object.Outdated && r.works(h.seen.vitals) && r.now.Before(h.seen.since.Add(r.minReady))
	if r.mayMove() && !r.isUnproven(h) {
		warming = false // the plan may take it for outdated, and then a blip does not matter
	}
	return r.hasWeight(h) && (!warming || !r.needsProof(victim))
}

func (r *run) needsProof(victim *host) bool { return victim.object.Outdated && !r.isUnproven(victim) }

// isUnproven reports whether h began to work less than MinReady ago.
func (r *run) isUnproven(h *host) bool { return r.now.Before(h.readyAt.Add(r.minReady)) }

func (d disruption) judgeSafety() error {
	if d.isConsentedOutage() {
		return nil
	}
	if d.controlPlane {
		return cmp.Or(d.judgeQuorum(), d.judgeServers(), d.judgeReplicas())
	}
	return d.judgeFloor()
}

// isOutdated also believes the step function, which may have marked its own copy outdated, to rebalance.
func (d disruption) isOutdated(v *host) bool {
	return v.object.Outdated || d.calledOutdated[v] || d.mayMove() && d.isMisplaced(v)
}

// isInRollout also takes a machine that was asked to be deleted for a part of a rollout that is under way.
func (d disruption) isInRollout(v *host) bool {
	return d.isOutdated(v) || v.object.DeleteRequested && slices.ContainsFunc(d.hosts, d.isOutdated)
}

// isMove reports whether only the plan's own rebalancing has a cause to take v.
func (d disruption) isMove(v *host) bool {
	return d.isWell(v) && !v.object.Outdated && !d.calledOutdated[v] && !v.isMarked() && !v.object.DeleteRequested && d.isOutdated(v)
}

// isSound reports whether nothing is wrong with v, and nobody has asked for it to go.
func (d disruption) isSound(v *host) bool {
	return d.isWell(v) && !d.isOutdated(v) && !v.isMarked() && !v.object.DeleteRequested && !v.object.RepairRequested
}

// judgePurpose checks that there is a reason for the disruption.
func (d disruption) judgePurpose() error {
	for _, v := range d.victims {
		switch {
		case d.stored.replicas == 0 && (d.controlPlane || !d.stored.scaleToZero && !v.object.DeleteRequested):
			return d.broke(LawDoubt, "%s goes because Replicas is zero, which nobody may have meant", v)
		case d.isUnder(Freeze) && !v.isMarked():
			return d.broke(LawFreeze, "%s %s breaks a freeze", d.doing(), v)
		case d.isSound(v) && len(d.left) < d.stored.replicas:
			return d.broke(LawChurn, "%s works, is up to date and is not surplus", v)
		case d.isMove(v) && len(d.left) < d.stored.replicas:
			return d.broke(LawFloor, "%s works and is only misplaced, and goes before its replacement is there", v)
		}
	}
	return nil
}

// maxWasted is how many steps in a row may delete the run's own replacements, once no fault is left to explain it.
const maxWasted = 50

// So many starts in a row may fail before a person must be told, if they come close together.
// Of slower ones, a plan's setbacks do not remember two.
const (
	maxUnheard = 3
	closeTries = 30 * time.Minute
)

// judgeWaste keeps count of the launches that came to nothing.
func (d disruption) judgeWaste() error {
	hasFailedStart := false
	for _, v := range d.victims {
		if v.object.Outdated && v.looksUnstarted() && !v.isNew() {
			d.unheard = 0 // after a wipe, it looks like a failed start of an earlier spec
		}
		if v.isMarked() && v.looksUnstarted() && !v.object.Outdated && !d.etcdMayHaveRefused(v) {
			hasFailedStart = true
			record := cmp.Or(d.launches[v.object.FailureDomain], &launches{})
			record.lastFailure, record.worksAgain, d.launches[v.object.FailureDomain] = d.now, false, record
		}
	}
	if hasFailedStart && slices.ContainsFunc(d.victims, func(v *host) bool { return v.madeAt.After(d.lastTry) }) {
		if d.now.Sub(d.lastTry) > closeTries {
			d.unheard = 0
		}
		if d.lastTry, d.unheard = d.now, d.unheard+1; d.unheard > maxUnheard {
			return d.broke(LawBlocked, "new machines keep failing to start, and no step is blocked")
		}
	}
	if slices.ContainsFunc(d.victims, d.wasMadeInCalm) {
		if d.wasted++; d.wasted > maxWasted {
			return d.broke(LawProgress, "the run never rests: it keeps deleting the machines that it has just created")
		}
	}
	return nil
}

// wasMadeInCalm reports whether no fault has begun or ended since h was created.
func (r *run) wasMadeInCalm(h *host) bool { return h.isNew() && !h.madeAt.Before(r.calmFrom) }

func (h *host) String() string { return phrase.Name(h.object.Name) }

func isLive(v vitals) bool { return v.etcd == machine.Healthy }
