package anycapi

import (
	"errors"
	"fmt"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// MachineSet returns the plan for a set as it stands, from any one object that [Decode] takes.
//
// The plan has the set's size and deletion order. Nothing is outdated and there is no floor,
// because moving replicas between sets is the deployment's job. Like Cluster API's controller:
//
//   - It repairs within the maxInFlight that it shares with the deployment's other sets. If the
//     deployment is not among the objects, it repairs one machine at a time.
//   - It makes no repair in a set of an old revision.
//   - It counts a Machine with no owner that the set would adopt, and does not delete it.
//     It leaves out a Machine that no longer matches the selector.
//   - It deletes no Machine that moves between sets. One that is about to move is updating.
//   - It creates and repairs nothing while the control plane starts or upgrades, unless the set
//     skips that preflight check. CannotCreate then has the cause, and so has the name of a
//     budget with no slot. So append to Budgets, and do not replace them.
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
	plan.Budgets = append(plan.Budgets, budgets...)
	for _, sibling := range o.siblingsOf(set) {
		plan.Peers = append(plan.Peers, o.peersIn(sibling)...)
	}
	return plan, nil
}

// MachineDeployment returns the plan for the Machines of all of a deployment's sets, taken as
// one pool, with its surge, floor and maxInFlight. The rules of [Objects.MachineSet] apply too.
//
//   - Whatever its UpToDate condition says, a Machine is outdated if its set is of an old
//     revision, or its version differs from the template's.
//   - It counts a set with no owner that it would adopt. No Machine of such a set is
//     deleted, nor of a paused one.
//   - Under the OnDelete strategy nothing is outdated. But in a scale-down, the Machines
//     that would be outdated go before the other healthy ones.
//   - With spec.paused it is the same, and the pool keeps its surge.
//   - Up to Cluster API 1.10, MinReady is minReadySeconds. Later, the Available condition covers that.
//   - A negative maxSurge or maxUnavailable stops only the rollout.
//
// It is also an error if a Machine has the deployment's label and its set is not
// among the objects. A plan without that Machine would create a replacement at every call.
func (o *Objects) MachineDeployment(deployment any) (rollout.Workers, error) {
	md, err := o.one(deployment, kindDeployment)
	if err != nil {
		return rollout.Workers{}, err
	}
	if err := o.requireSets(md); err != nil {
		return rollout.Workers{}, md.fail(err)
	}
	sets := o.setsOf(md)
	plan, err := o.workers(md, sets, md)
	if err != nil {
		return rollout.Workers{}, err
	}
	var r specReader
	var rolls bool
	plan.MaxSurge, plan.MaxUnavailable, rolls = r.strategy(md.pool)
	r.confine(health.KindRollout, func(r *specReader) { plan.MinReady = max(0, r.minReady(md)) })
	if r.err != nil {
		return rollout.Workers{}, md.fail(r.err)
	}
	budgets, err := maxInFlight(md)
	if err != nil {
		return rollout.Workers{}, err
	}
	plan.Budgets = slices.Concat(plan.Budgets, budgets, r.freezes)

	staying := filters.Select(plan.Owned, filters.Not(filters.Deleting))
	var nextMoves int
	if rolls && !md.pool.Paused && filters.Count(staying, state.InService) == len(staying) {
		nextMoves = 1 // nothing else is to be waited for
	}
	for _, set := range sets {
		o.anticipateMoves(&plan, set, nextMoves)
	}
	if outdated := filters.Count(staying, filters.Outdated); rolls && md.pool.Paused && outdated > 0 {
		surge, _ := plan.MaxSurge.Of(plan.Replicas, health.RoundUp) // r has checked both
		plan.Replicas = tolerating(min(surge, len(staying)-outdated), plan.Replicas, len(staying))
	}
	if !rolls || md.pool.Paused {
		wasOutdated := selection.First("OldRevision", named(filters.Select(plan.Owned, filters.Outdated)))
		clearOutdated(plan.Owned)
		plan.Policy, err = plan.Policy.After(selection.ReasonOutdated, wasOutdated)
	}
	return plan, err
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

func (o *Objects) requireSets(md *Object) error {
	var missing []string
	for _, m := range o.byLabel()[label{labelDeployment, md.Name}] {
		if m.Namespace == md.Namespace && m.Controller.Name != "" && m.Deleted.IsZero() && o.ownerOf(m, kindSet) == nil {
			missing = append(missing, m.Controller.Name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("its MachineSet %q is not among the objects", slices.Min(missing))
	}
	return nil
}

// workers reads what sets and deployments have in common. md is nil for a set that has none.
func (o *Objects) workers(owner *Object, sets []*Object, md *Object) (rollout.Workers, error) {
	var r specReader
	template := owner.pool.Template.Spec
	plan := rollout.Workers{
		Replicas: r.replicas(owner.pool.Replicas), Policy: selection.Workers(r.age(owner.pool)), Seed: template.ClusterName,
		Paused: o.isPaused(owner), Deleting: o.isDeleting(owner),
	}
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
		for _, m := range members {
			s := o.forPlan(o.Conditions.forWorkers(), m, template.Version)
			s.Outdated, s.RepairExempt = s.Outdated || old || differs(m.Version, template.Version), s.RepairExempt || old
			if isOffLimits || !mayDelete(set, m, s) {
				protected = append(protected, s)
			}
			plan.Owned, seen[m] = append(plan.Owned, s), true
		}
	}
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
