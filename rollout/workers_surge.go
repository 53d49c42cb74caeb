package rollout

import (
	"fmt"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A surge is the machines that have come as far as the floor, and get a replacement before they go.
type surge struct {
	replaced  []*machine.Snapshot
	repaired  []*machine.Snapshot // those of them that await repair
	sidelined []*machine.Snapshot // down, and protected or passed over, so no part of a slow start
	most      int                 // machines above Replicas
	isSlowed  bool                // the rollout is, by more than the floor and the ceiling
}

func (g *workerGates) surge(a agenda) surge {
	free, held := split(a, (*entry).isFree)
	s := surge{repaired: free.of(repairs).machines()}
	s.isSlowed = g.plan.OneDomainAtATime || g.plan.SlowStart || slices.ContainsFunc(g.old, g.suitsUpdate) || !g.fleet.controlPlane.isZero() ||
		len(held.of(rollouts).heldBy(ReasonUpdating, ReasonJoining)) > 0 || len(held.of(surpluses|rollouts).refused()) > 0

	if g.plan.SlowStart {
		isPassedOver := among(held.of(rollouts).heldBy(ReasonCannotCreate, ReasonNoRoom, ReasonGrace).machines())
		s.sidelined = filters.Select(g.staying, func(m *machine.Snapshot) bool {
			isFailedCanary := !m.Outdated && g.hasNeverCounted(m)
			return !g.isInService(m) && !m.Updating && (g.isProtected(m) && !isFailedCanary || isPassedOver(m))
		})
	}

	updates, replaced := split(free.of(rollouts).machines(), g.isUpdate)
	if g.maxUnavailable == 0 && len(updates) > 0 && len(replaced) < g.maxSurge { // otherwise they share the surge of the others
		replaced = append(replaced, g.replacedBySpare(updates, held.of(rollouts))...)
	}
	if !s.isSlowed { // a protected machine gets a replacement too, so that someone can delete it by hand
		replaced = append(replaced, g.slotted...)
	}
	s.replaced = slices.Concat(s.repaired, without(replaced, s.repaired))
	if s.most = g.maxSurge; len(g.misplaced) > 0 && slices.ContainsFunc(replaced, g.isMisplaced) {
		s.most = g.ceiling
	}
	return s
}

// replacedBySpare returns the machine that goes for the one new machine that all updates share.
// That is one which must be replaced anyway, if its turn is still to come.
func (p *workerPlanner) replacedBySpare(updates []*machine.Snapshot, held agenda) []*machine.Snapshot {
	waiting := slices.Concat(held.refused(), held.heldBy(ReasonOtherDomain)).machines()
	if m := p.policy.Victim(p.choosing(filters.Select(waiting, filters.Not(p.isUpdate)))); m != nil {
		return []*machine.Snapshot{m}
	}
	return p.lastInLine(updates, 1)
}

// slowStart returns the rollout's own limits. Together they are at most the number of
// up-to-date machines that count, and at least one. The surge comes first, if it can be used.
func (p *workerPlanner) slowStart(s surge) (maxSurge, maxUnavailable int) {
	if !p.plan.SlowStart {
		return s.most, p.maxUnavailable
	}
	provesSpec := func(m *machine.Snapshot) bool {
		return p.countsTowardFloor(m) && !state.Started(m).Before(p.specChanged)
	}
	wave := max(1, filters.Count(p.current, provesSpec))
	if len(s.replaced) > len(s.repaired) {
		maxSurge = min(s.most, max(0, wave-p.updatesOnTrial(s)))
	}
	return maxSurge, min(p.maxUnavailable, wave-min(maxSurge, max(0, p.spareHosts()))+len(s.sidelined))
}

// updatesOnTrial returns how many updated machines do not count yet. A new machine above Replicas is none of them.
func (p *workerPlanner) updatesOnTrial(s surge) int {
	if p.inPlace == nil {
		return 0
	}
	onTrial := filters.Count(without(p.staying, s.sidelined), filters.Not(filters.Or(p.awaitsRollout, p.countsTowardFloor)))
	return max(0, onTrial-max(0, len(p.staying)-p.replicas))
}

// missing returns how many machines to create, were there room.
func (p *workerPlanner) missing(s surge) int {
	above, draining := 0, len(p.owned)-len(p.staying)
	if len(s.replaced) > 0 {
		forRollouts, _ := p.slowStart(s)
		above = min(s.most, forRollouts+len(s.repaired))
	}
	if p.plan.CreateWhileDeleting {
		draining = 0
	}
	return p.replicas - len(p.staying) + min(len(s.replaced), above-draining)
}

func (p *workerPlanner) canCreate(s surge) bool { return p.missing(s) > 0 && p.room.hasHost(p.owned) }

func (p *workerPlanner) create(s surge) (Step, error) {
	n := p.missing(s)
	isReplaced := func(m *machine.Snapshot) bool { return p.awaitsRollout(m) && !p.isUpdate(m) }
	// The machine that makes way for the updates is last in line. It leaves only if the surge reaches it.
	others := s.repaired
	if len(p.staying)-p.replicas+n >= len(s.replaced) {
		others = filters.Select(s.replaced, filters.Not(isReplaced))
	}
	leaving := filters.Or(isReplaced, among(others))
	// One domain at a time, the holes are filled first. The surge then goes to the domain in turn.
	if short := p.replicas - len(p.staying); p.plan.OneDomainAtATime && short > 0 {
		n, leaving = min(n, short), among(s.repaired)
	} else if p.plan.OneDomainAtATime {
		leaving = among(s.replaced)
	}
	domains, err := p.room.place(p.owned, leaving, n)
	if err != nil {
		return Step{}, fmt.Errorf("Replicas %d: %w", p.replicas, err)
	}
	return creation(domains, s.replaced), nil
}
