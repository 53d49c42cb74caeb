package anycapi

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// MachineSet returns the plan for a set as it stands, from any one object that [Decode] takes.
//
// The plan has the set's size and deletion order. Nothing is outdated and there is no floor,
// because moving replicas between sets is the deployment's job. Like Cluster API's controller:
//
//   - It repairs within the maxInFlight that it shares with the deployment's other sets. Its budget has the
//     slots that they neither use nor get first. If the deployment is not among the objects, the sets
//     repair one machine at a time.
//   - It makes no repair in a set of an old revision.
//   - It counts a Machine with no owner that the set would adopt, and does not delete it.
//     It leaves out a Machine that no longer matches the selector.
//   - It deletes no Machine that moves between sets. One that is about to move is updating.
//   - It creates and repairs nothing while the Cluster's control plane starts or upgrades, unless the set
//     skips that preflight check. CannotCreate then has the cause, and so has the name of a
//     budget with no slot. So append to Budgets, and do not replace them.
//   - It does the same if the set's status counts Machines, and none is among the objects.
//
// With no floor, only a budget limits the repairs of the plan's own Check. One set cannot see another's
// Check, so two sets that both repair may take the same free slot. Set a Check on the deployment's plan instead.
//
// New machines go to the template's failure domain. If it has none, they are
// spread over the cluster's domains, unless no Machine of the set has a domain.
//
// A negative maxInFlight stops only repairs. It is an error if a field that is read is otherwise
// invalid, replicas is not set, or a record cannot be read.
func (o *Objects) MachineSet(machineSet any) (rollout.Workers, error) {
	set, err := o.one(machineSet, kindSet)
	if err != nil {
		return rollout.Workers{}, err
	}
	plan, err := o.workers(set, []*Object{set}, o.deploymentOf(set))
	if err != nil {
		return rollout.Workers{}, err
	}
	plan.MaxUnavailable = health.Percent(100)
	o.anticipateMoves(&plan, set, 0)
	clearOutdated(plan.Owned)

	// A Machine that has just moved in is not in the replicas yet.
	staying := filters.Select(plan.Owned, filters.Not(filters.Deleting))
	plan.Replicas = tolerating(filters.Count(staying, filters.HasAnnotation(annotationMoving)), plan.Replicas, len(staying))
	if set.Annotations[annotationDisableCreate] == "true" {
		plan.Replicas = min(plan.Replicas, len(staying))
	}

	budgets, err := o.budgetsOf(set)
	if err != nil {
		return rollout.Workers{}, err
	}
	for _, budget := range budgets {
		share, err := o.shareOf(budget, set, plan.Owned)
		if err != nil {
			return rollout.Workers{}, err
		}
		plan.Budgets = append(plan.Budgets, share)
	}
	return plan, nil
}

// named goes by name, because a simulation copies the snapshots.
func named(machines []*machine.Snapshot) filters.Func {
	names := map[string]bool{}
	for _, m := range machines {
		names[m.Name] = true
	}
	return func(m *machine.Snapshot) bool { return names[m.Name] }
}

// tolerating returns replicas, raised so that up to extra machines above it are not surplus.
func tolerating(extra, replicas, size int) int { return max(replicas, min(size, replicas+extra)) }

// workers reads what sets and deployments have in common. md is nil for a set that has none.
func (o *Objects) workers(owner *Object, sets []*Object, md *Object) (rollout.Workers, error) {
	var r specReader
	template := owner.pool.Template.Spec
	plan := rollout.Workers{
		Replicas: r.replicas(owner.pool.Replicas), Policy: selection.Workers(r.age(owner.pool)), Seed: template.ClusterName,
		Paused: o.isPaused(owner), Deleting: o.isDeleting(owner), ObservedSince: o.observedSince(),
	}
	plan.ScaleToZero = plan.Replicas == 0
	o.preflightWorkers(&plan, owner)
	r.fail("spec.selector", owner.pool.Selector.validate())
	var err error
	plan.Setbacks, err = readRecord(owner, SetbacksAnnotation, parseSetbacks)
	if err := errors.Join(r.err, err); err != nil {
		return rollout.Workers{}, owner.fail(err)
	}

	var protected []*machine.Snapshot
	seen := map[*Object]bool{}
	for _, set := range sets {
		members := where(o.membersOf(set), func(m *Object) bool { return !seen[m] })
		if err := set.pool.Selector.validate(); err != nil {
			return rollout.Workers{}, set.fail(fmt.Errorf("spec.selector: %w", err))
		}
		if err := requireCreated(members); err != nil {
			return rollout.Workers{}, err
		}
		old, isOffLimits := isOld(set, md), has(set.Annotations, annotationPaused) || set != owner && set.Controller.Name == ""
		expires, hasExpired := o.expiry(set, md)
		for _, m := range members {
			s := o.forPlan(o.Conditions.forWorkers(), m, template.Version)
			s.Outdated, s.RepairExempt = s.Outdated || old || differs(m.version, template.Version), s.RepairExempt || old
			if hasExpired || expires && m.reportsExpiry() {
				s.Outdated, s.ReplaceOnly = true, true
			}
			if isOffLimits || !mayDelete(set, m, s) {
				protected = append(protected, s)
			}
			plan.Owned, seen[m] = append(plan.Owned, s), true
		}
	}
	plan.SpecChanged = specChanged(slices.Collect(maps.Keys(seen)), plan.Owned)
	stopCreating(&plan, forgottenWorkers(owner, len(plan.Owned)))
	if len(protected) > 0 {
		plan.Protected = named(protected)
	}

	if template.FailureDomain != "" {
		plan.Domains = []string{template.FailureDomain}
	} else if slices.ContainsFunc(plan.Owned, filters.Not(filters.InDomain(""))) {
		plan.Domains = o.Domains()
	}
	return plan, nil
}

func clearOutdated(snapshots []*machine.Snapshot) {
	for _, s := range snapshots {
		s.Outdated = false
	}
}
