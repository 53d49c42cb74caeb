package rollout

import (
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// domainTurn holds the machines outside the one domain that the rollout may disturb now. A correction disturbs none.
func (p *workerPlanner) domainTurn(a agenda) test {
	if !p.plan.OneDomainAtATime {
		return nil
	}
	disturbed := map[string]bool{}
	for _, m := range p.where(p.disturbsDomain) {
		disturbed[m.FailureDomain] = true
	}
	if len(disturbed) > 0 {
		return func(d due) hold {
			return hold{reason: ReasonOtherDomain}.onlyIf((len(disturbed) > 1 || !disturbed[d.machine.FailureDomain]) && !p.isCorrection(d))
		}
	}
	// No turn goes to a machine that could not use it. A later gate says why it stays.
	turn := p.nextDomain(a.free(rollouts).where(func(e *entry) bool { return !p.isRationed(e.due) }).machines())
	return func(d due) hold {
		return hold{reason: ReasonOtherDomain}.onlyIf(d.machine.FailureDomain != turn && !p.isRationed(d) && !p.isCorrection(d))
	}
}

func (p *workerPlanner) disturbsDomain(m *machine.Snapshot) bool {
	return filters.Deleting(m) || state.Restarting(m) || p.isWarming(m) || !m.Outdated && !p.isInService(m)
}

// nextDomain returns the domain to disturb, when all are whole. That is one with a dead machine, since the floor
// may keep all the others. Then comes the one whose costliest machine costs least, and then one that has been begun.
func (p *workerPlanner) nextDomain(candidates []*machine.Snapshot) string {
	if len(candidates) == 0 {
		return ""
	}
	costliest, begun := map[string]int{}, map[string]bool{}
	for _, m := range candidates {
		if cost, seen := costliest[m.FailureDomain]; !seen || m.Cost > cost {
			costliest[m.FailureDomain] = m.Cost
		}
	}
	for _, m := range p.current {
		begun[m.FailureDomain] = true
	}
	policy, _ := selection.New(append([]selection.Rule{
		selection.Last("Working", p.isInService),
		selection.Lowest("CheapDomain", func(m *machine.Snapshot) int { return costliest[m.FailureDomain] }),
		selection.First("Begun", func(m *machine.Snapshot) bool { return begun[m.FailureDomain] }),
	}, p.policy.Rules()...)...)
	return policy.Victim(p.choosing(candidates)).FailureDomain
}
