package rollout

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// decide need not know of repairsFirst: a repair is the first thing that a control plane does anyway.
func (p controlPlanePlanner) decide(fleet share) (decision, error) {
	p.book = p.book.With(fleet.book)
	a := pass(p.due(), p.gates())
	step := p.step(a)
	step.detail.size, step.detail.replicas = len(p.owned), p.replicas
	step.detail.controlPlane, step.detail.topology = true, p.plan.Topology
	step.detail.noneJoined = !slices.ContainsFunc(p.owned, filters.Joined)
	// A restore destroys data, so it is advised only if members are known to have failed.
	step.detail.majorityFailed = p.areHalfOfEtcd(p.where(filters.And(p.isVoterDown, filters.Etcd(machine.Unhealthy))))
	step.Setbacks = p.setbacks(step.Machines)
	return decision{&p.survey, step, a}, nil
}

// step follows the numbered rules of [ControlPlane.Next].
func (p *controlPlanePlanner) step(a agenda) Step {
	isFirst := len(p.owned) == 0 && p.replicas > 0 && !p.hasMemberList
	free := a.free(anyCause)
	switch repairing := free.where((*entry).isRepair); {
	case !p.halt.isZero(): // rule 1
		return p.halt.step(p.halt.until)
	case isFirst && !p.hasRoom(): // rule 2
		return p.room.lack().step(time.Time{})
	case isFirst && !p.plan.NeverInitialized:
		return hold{reason: ReasonNothingServing, variant: notKnownToBeNew}.step(time.Time{})
	case isFirst:
		return p.create()
	case len(repairing) > 0: // rule 3
		return p.disrupt(p.policy.ForRepair(), repairing)
	case !p.restarts().isZero(): // rule 4
	case p.wouldCreate(a) && !p.createsAfterWarmUp(): // rule 5
		return p.create()
	case len(free) > 0: // rules 5 and 6
		return p.disrupt(p.policy, free)
	}
	return p.standstill(a) // rule 7
}

func (p *controlPlanePlanner) mayAdd() bool {
	return len(p.joining) == 0 && p.hasRoom() && p.quorum.MayAdd().Allowed
}

func (p *controlPlanePlanner) wouldCreate(a agenda) bool {
	return p.isBelowTarget() && p.mayAdd() && (len(p.owned) < p.replicas || p.maySurge(a))
}

// createsAfterWarmUp reports whether one more untried machine is too many. It is if it would take the majority from
// the voters that have proved themselves. It also is if it is a surge, while the new spec is on trial.
func (p *controlPlanePlanner) createsAfterWarmUp() bool {
	if len(p.owned) >= p.replicas && slices.ContainsFunc(p.warming, filters.Not(p.needsRollout)) {
		return true
	}
	voters := p.where(p.isWorking)
	return len(p.warming) > 0 && p.isStacked() && 2*filters.Count(voters, filters.Not(p.isUnproven)) == len(voters)+1
}

// maySurge reports whether some machine may be replaced, and every up-to-date one is well.
func (p *controlPlanePlanner) maySurge(a agenda) bool {
	return p.fallback.isZero() && slices.ContainsFunc(p.old, a.isComing) && len(p.findBroken(a)) == 0 && !slices.ContainsFunc(p.unsound, filters.Not(p.needsReplacementFirst))
}

func (p *controlPlanePlanner) holes() int {
	if !p.halt.isZero() || len(p.owned) >= p.replicas || !p.mayAdd() {
		return 0
	}
	return 1
}

func (p *controlPlanePlanner) unfinished() []*machine.Snapshot {
	return p.where(filters.Or(filters.Outdated, filters.Updating, p.hasNotStarted))
}

func (p *controlPlanePlanner) create() Step {
	updated, leaving := split(p.old, p.isUpdate)
	if len(leaving) == 0 && len(p.owned) >= p.replicas {
		leaving = p.lastInLine(updated, 1) // the new machine takes its place in the end
	}
	domains, _ := p.room.place(p.owned, among(leaving), 1) // the survey has checked what could fail
	switch {
	case len(p.owned) == 0:
		return Step{Action: Create, Reason: ReasonFirstMachine, Domains: domains}
	case len(p.owned) < p.replicas:
		return creation(domains, nil)
	}
	return creation(domains, leaving)
}

func (p *controlPlanePlanner) disrupt(policy selection.Policy, free agenda) Step {
	m := policy.Victim(p.choosing(free.machines()))
	step := deletion(ReasonScaleDown, m)
	switch d, asRollout := free[slices.Index(free.machines(), m)], p.rolloutOf(m); {
	case d.isRepair():
		step = deletion(ReasonRepair, m)
		step.Attempt = p.attemptOn(m)
	case d.isRollout():
		step = p.advance(m)
	case p.needsRollout(m) && gravest(p.breakers(asRollout), p.budgets(asRollout)).isZero():
		step.Reason = ReasonOutdated // a scale-down advances the rollout too, if that may go on
	}
	step.Successor = p.successor(m)
	return step
}

// successor prefers a machine that the plan's own check would not repair next.
func (p *controlPlanePlanner) successor(victim *machine.Snapshot) *machine.Snapshot {
	if len(p.found) > 0 {
		staying, _ := p.quorumOf(p.where(filters.Not(p.awaitsRepair))) // the survey has checked them all
		if m := staying.Successor(victim.Name); m != nil {
			return m
		}
	}
	return p.quorum.Successor(victim.Name)
}
