package anycapi

import (
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file says which Machines a set has, and what may be done with them.

// membersOf returns the set's Machines, and those with no owner that it would adopt.
// Left out, each of those would be created a second time.
func (o *Objects) membersOf(set *Object) []*Object {
	members, selector := o.controlledBy(set, kindMachine), set.pool.Selector
	if !o.hasOrphans || len(selector.MatchLabels) == 0 {
		return members
	}
	return append(members, where(o.selectedBy(set, selector), func(m *Object) bool {
		return m.Controller.Name == "" && !has(m.Labels, labelControlPlane)
	})...)
}

// siblingsOf returns the other sets with the same controller.
func (o *Objects) siblingsOf(set *Object) []*Object {
	if set.Controller.Name == "" {
		return nil
	}
	parent := &Object{Kind: set.Controller.Kind, Namespace: set.Namespace, Name: set.Controller.Name, UID: set.Controller.UID}
	return where(o.controlledBy(parent, kindSet), func(other *Object) bool { return other.Name != set.Name })
}

// isOld reports whether the set belongs to an earlier revision of the deployment, which may be nil.
func isOld(set, md *Object) bool {
	if md == nil {
		return false
	}
	own, current := set.Annotations[annotationRevision], md.Annotations[annotationRevision]
	return own != "" && current != "" && own != current
}

// mayDelete is false for a Machine that is not the set's yet, or that is to move to another set.
// As in Cluster API, one that awaits repair is deleted rather than moved.
func mayDelete(set, m *Object, s *machine.Snapshot) bool {
	isLeaving := set.Annotations[annotationMoveTo] != "" && !s.AwaitingRepair
	return m.Controller.Name != "" && !has(m.Annotations, annotationMoving) && !isLeaving
}

// makesRepairs is false for a set whose marked Machines will stay, and so must take no slot.
// Those of an old revision are left to the rollout.
func (o *Objects) makesRepairs(set *Object) bool {
	return !o.isPaused(set) && !o.isDeleting(set) && !isOld(set, o.ownerOf(set, kindDeployment))
}

// peersIn returns the set's Machines as another plan's budget sees them.
func (o *Objects) peersIn(set *Object) (peers []*machine.Snapshot) {
	makesRepairs := o.makesRepairs(set)
	for _, m := range o.controlledBy(set, kindMachine) {
		s := o.snapshot(o.Conditions.forWorkers(), m, "")
		s.RepairExempt = s.RepairExempt || !makesRepairs || !mayDelete(set, m, s)
		peers = append(peers, s)
	}
	return peers
}

// budgetsOf returns the budget of the set's deployment, if it has one. Its scope is left open.
func (o *Objects) budgetsOf(set *Object) ([]health.Budget, error) {
	if set.Controller.Kind != kindDeployment {
		return nil, nil
	}
	md := o.ownerOf(set, kindDeployment)
	if md == nil {
		// Its limit cannot be seen, and assuming none could delete too many.
		return []health.Budget{{Name: budgetName(set.Controller.Name), Max: health.Count(1)}}, nil
	}
	var r specReader
	budgets := r.maxInFlight(md)
	if r.err != nil {
		return nil, md.fail(r.err)
	}
	return budgets, nil
}
