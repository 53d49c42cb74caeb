package anycapi

import (
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// Cluster API updates a worker in place by moving it from the old set to the new one.

// handsOn reports whether the set is moving its Machines now.
func handsOn(set *Object) bool {
	return set.Annotations[annotationMoveTo] != "" && !has(set.Annotations, annotationPaused)
}

// isLeaving reports whether the set hands the Machine on. One that awaits repair is deleted instead.
func isLeaving(set *Object, s *machine.Snapshot) bool {
	return set.Annotations[annotationMoveTo] != "" && !s.AwaitingRepair
}

// mayDelete is false for a Machine that is not the set's yet, or that moves between sets.
func mayDelete(set, m *Object, s *machine.Snapshot) bool {
	return m.Controller.Name != "" && !has(m.Annotations, annotationMoving) && !isLeaving(set, s)
}

// anticipateMoves takes the surplus of a set that hands its Machines on for updating, as they soon
// will be. Otherwise the plan would be blocked between two moves, and advise a deletion by hand.
func (o *Objects) anticipateMoves(plan *rollout.Workers, set *Object, atLeast int) {
	if !handsOn(set) || set.pool.Replicas == nil {
		return
	}
	isMember := map[string]bool{}
	for _, m := range o.membersOf(set) {
		isMember[m.Name] = true
	}
	staying := filters.Select(plan.Owned, func(s *machine.Snapshot) bool { return isMember[s.Name] && !s.Deleting })
	movable := filters.Select(staying, func(s *machine.Snapshot) bool { return isLeaving(set, s) && s.Joined && !s.Updating })
	surplus := len(staying) - filters.Count(staying, filters.AwaitingRepair) - int(*set.pool.Replicas)
	for _, s := range plan.Policy.Victims(selection.Pool{Owned: staying, Candidates: movable}, max(surplus, atLeast)) {
		s.Updating, s.UpdatedAt = true, time.Time{}
	}
}

// dropSurge keeps the extra machines that exist. It adds one only if no update could start without it.
func dropSurge(plan *rollout.Workers, size int) {
	// The spec's reader has checked both limits.
	surge, _ := plan.MaxSurge.Of(plan.Replicas, health.RoundUp)
	unavailable, _ := plan.MaxUnavailable.Of(plan.Replicas, health.RoundDown)
	extra := max(0, size-plan.Replicas)
	if unavailable == 0 {
		extra = max(1, extra)
	}
	plan.MaxSurge = health.Count(min(surge, extra))
}
