package anycapi

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file says which sets a deployment has, which Machines a set has, and what may be done with them.
// An owner counts what it would adopt, as after a restore. Left out, all that would be created a second time.

// membersOf leaves out a Machine that no longer matches the selector. The set neither counts nor deletes it.
func (o *Objects) membersOf(set *Object) []*Object {
	selector := set.pool.Selector
	members := where(o.controlledBy(set, kindMachine), func(m *Object) bool { return selector.matches(m.Labels) })
	if !o.hasOrphans {
		return members
	}
	return append(members, where(o.selectedBy(set, selector), func(m *Object) bool {
		return selector.adopts(m) && !has(m.Labels, labelControlPlane)
	})...)
}

func adopts(md, set *Object) bool {
	return set.Namespace == md.Namespace && set.ClusterName == md.ClusterName && md.pool.Selector.adopts(set)
}

func (o *Objects) setsOf(md *Object) []*Object {
	return append(o.controlledBy(md, kindSet), where(o.orphanSets, func(set *Object) bool { return adopts(md, set) })...)
}

// deploymentOf returns nil for a set that has none, or whose own is not among the objects.
func (o *Objects) deploymentOf(set *Object) *Object {
	if set.Controller.Name != "" {
		return o.ownerOf(set, kindDeployment)
	}
	if adopters := where(o.deployments, func(md *Object) bool { return adopts(md, set) }); len(adopters) > 0 {
		return slices.MinFunc(adopters, byName)
	}
	return nil
}

// siblingsOf returns the other sets of the same deployment.
func (o *Objects) siblingsOf(set *Object) []*Object {
	var sets []*Object
	if md := o.deploymentOf(set); md != nil {
		sets = o.setsOf(md)
	} else if ref := set.Controller; ref.Name != "" {
		sets = o.controlledBy(&Object{Kind: ref.Kind, Namespace: set.Namespace, Name: ref.Name, UID: ref.uid}, kindSet)
	}
	return where(sets, func(other *Object) bool { return other.Name != set.Name })
}

// isOld reports whether the set belongs to an earlier revision of the deployment, which may be nil.
// A new set gets its revision before the deployment does, so a later one is not old.
func isOld(set, md *Object) bool {
	if md == nil {
		return false
	}
	own, err := strconv.Atoi(set.Annotations[annotationRevision])
	current, _ := strconv.Atoi(md.Annotations[annotationRevision])
	return err == nil && own < current
}

// expiry reports whether the set is older than the rollout.after of its deployment, which may be nil. Once that
// time has passed, Cluster API replaces all of the set's Machines, however young, and updates none in place.
// There is no clock here, so the proof that it has passed is a set that is not older.
func (o *Objects) expiry(set, md *Object) (expires, hasExpired bool) {
	if md == nil {
		return false, false
	}
	after := cmp.Or(md.pool.Rollout.After, md.pool.RolloutAfter).Time
	if set.created.IsZero() || !set.created.Before(after) {
		return false, false
	}
	return true, slices.ContainsFunc(o.setsOf(md), func(other *Object) bool { return !other.created.Before(after) })
}

// reportsExpiry is the only sign of an expired set until a newer one exists. It may be
// left from an earlier rollout.after, so it proves nothing about other Machines.
func (o *Object) reportsExpiry() bool {
	c := o.condition(conditionUpToDate)
	return c.Status == "False" && strings.Contains(c.Message, "rolloutAfter expired")
}

// makesRepairs is false for a set whose marked Machines will stay, and so must take no slot.
// Those of an old revision are left to the rollout.
func (o *Objects) makesRepairs(set *Object) bool {
	return !o.isPaused(set) && !o.isDeleting(set) && !isOld(set, o.deploymentOf(set))
}

// peersOf returns the Machines of the set and of its siblings, as their shared budget sees them.
func (o *Objects) peersOf(set *Object) (peers []*machine.Snapshot) {
	for _, owner := range append(o.siblingsOf(set), set) {
		makesRepairs := o.makesRepairs(owner)
		for _, m := range o.controlledBy(owner, kindMachine) {
			s := o.snapshot(o.Conditions.forWorkers(), m, "")
			s.RepairExempt = s.RepairExempt || !makesRepairs || !mayDelete(owner, m, s) || !owner.pool.Selector.matches(m.Labels)
			peers = append(peers, s)
		}
	}
	return peers
}

// budgetsOf returns the budget of the set's deployment, if it has one. Its scope is left open.
func (o *Objects) budgetsOf(set *Object) ([]health.Budget, error) {
	md := o.deploymentOf(set)
	if md == nil && set.Controller.Kind != kindDeployment {
		return nil, nil
	}
	if md == nil {
		// Its limit cannot be seen, and assuming none could delete too many.
		return repairBudget(set.Controller.Name, 1), nil
	}
	return maxInFlight(md)
}
