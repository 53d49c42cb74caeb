package rollout

import (
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// due lists the machines that should go or be updated, by name.
func (p *controlPlanePlanner) due() (list []due) {
	shrinking := p.excess(len(p.owned), len(p.owned)-len(p.old), p.surge) > 0
	for _, m := range p.where(filters.Or(p.awaitsRepair, p.isCandidate, p.needsRollout)) {
		d := surplusOf(m)
		switch {
		case p.awaitsRepair(m):
			d = p.repairOf(m)
		case shrinking:
		case p.needsRollout(m):
			d = p.rolloutOf(m)
		case len(p.owned) <= p.replicas:
			d.kind = health.KindRollout // it was asked to be deleted, and goes with the rollout
		}
		if p.hasNothingToLose(d) {
			d.cause = failedFirst
		}
		if list = append(list, d); d.isRepair() && p.isUpdate(m) && !shrinking {
			list = append(list, p.rolloutOf(m))
		}
	}
	return list
}

// isCandidate reports whether rule 5 or 6 would take m, were there no gates.
func (p *controlPlanePlanner) isCandidate(m *machine.Snapshot) bool {
	switch {
	case p.isBelowTarget():
		return p.needsReplacementFirst(m) && p.isUnsound(m)
	case len(p.old) > 0:
		return p.needsReplacementFirst(m) || m.DeleteRequested
	case len(p.owned) <= p.replicas:
		return false
	}
	// A machine that is sound, or on its way there, does not go in the place of one that awaits repair.
	return len(p.owned)-len(p.retries) > p.replicas || m.DeleteRequested || p.isUnfinished(m) && !p.isJoining(m)
}

// isNext reports whether a rule would take d now, were there no gates.
func (p *controlPlanePlanner) isNext(d due) bool { return d.isRepair() || p.isCandidate(d.machine) }

// hasNothingToLose reports whether d is a first machine that failed. A wiped control plane looks much the same,
// so without a caller's mark it must be the only machine, and out of time.
func (p *controlPlanePlanner) hasNothingToLose(d due) bool {
	m := d.machine
	outOfTime := !p.isYoung(m) && (m.Outdated || d.isRepair()) || d.isRepair() && p.failsCheck(m)
	return p.neverServed && (d.cause == marked || len(p.owned) == 1 && outOfTime)
}
