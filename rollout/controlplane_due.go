package rollout

import (
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// due lists the machines that should go or be updated, by name.
func (p *controlPlanePlanner) due() (list []due) {
	surge := p.surge
	if p.plan.Rebalance && len(p.old) > 0 {
		surge = 1 // a move may have left it
	}
	shrinking := p.excess(len(p.owned), len(p.owned)-len(p.old)+len(p.misplaced), surge) > 0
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
		if p.neverServed && d.cause == marked {
			d.cause = failedFirst // without a mark, a wiped control plane would look the same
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
