package anycapi

import (
	"errors"
	"fmt"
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
//   - It repairs within the maxInFlight that it shares with the deployment's other sets. If the
//     deployment is not among the objects, it repairs one machine at a time.
//   - It makes no repair in a set of an old revision.
//   - It counts a Machine with no owner that the set would adopt, and does not delete it.
//   - It deletes no Machine that is moving between sets.
//   - It creates nothing while the control plane upgrades, unless the set skips that preflight check.
//
// New machines go to the template's failure domain. If it has none, they are
// spread over the cluster's domains, unless no Machine of the set has a domain.
//
// It is an error if a field that is read is invalid, or replicas is not set.
func (o *Objects) MachineSet(machineSet any) (rollout.Workers, error) {
	set, err := o.one(machineSet, kindSet)
	if err != nil {
		return rollout.Workers{}, err
	}
	var r specReader
	plan := o.workers(&r, set, []*Object{set}, o.ownerOf(set, kindDeployment))
	if r.err != nil {
		return rollout.Workers{}, set.fail(r.err)
	}
	plan.MaxUnavailable = health.Percent(100)
	clearOutdated(plan.Owned)

	// A Machine that has just moved in is not in the replicas yet.
	staying := filters.Select(plan.Owned, filters.Not(filters.Deleting))
	plan.Replicas = tolerating(filters.Count(staying, filters.HasAnnotation(annotationMoving)), plan.Replicas, len(staying))
	if set.Annotations[annotationDisableCreate] == "true" {
		plan.Replicas = min(plan.Replicas, len(staying))
	}

	if plan.Budgets, err = o.budgetsOf(set); err != nil {
		return rollout.Workers{}, err
	}
	for _, sibling := range o.siblingsOf(set) {
		plan.Peers = append(plan.Peers, o.peersIn(sibling)...)
	}
	return plan, nil
}

// MachineDeployment returns the plan for the Machines of all of a deployment's sets, taken as
// one pool, with its surge, floor and maxInFlight. The rules of [Objects.MachineSet] apply too.
//
//   - A Machine with no UpToDate condition is outdated if its set is of an old revision.
//   - No Machine of a paused set is deleted.
//   - Under the OnDelete strategy, nothing is outdated.
//   - With spec.paused, nothing is outdated either, but the pool still scales and keeps its surge.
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
	var r specReader
	var rolls bool
	plan := o.workers(&r, md, o.controlledBy(md, kindSet), md)
	plan.Budgets = r.maxInFlight(md)
	if plan.MaxSurge, plan.MaxUnavailable, rolls = r.strategy(md.pool); r.err != nil {
		return rollout.Workers{}, md.fail(r.err)
	}

	staying := filters.Select(plan.Owned, filters.Not(filters.Deleting))
	if outdated := filters.Count(staying, filters.Outdated); rolls && md.pool.Paused && outdated > 0 {
		surge, _ := plan.MaxSurge.Of(plan.Replicas, health.RoundUp) // r has checked both
		plan.Replicas = tolerating(min(surge, len(staying)-outdated), plan.Replicas, len(staying))
	}
	if !rolls || md.pool.Paused {
		clearOutdated(plan.Owned)
	}
	return plan, nil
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
func (o *Objects) workers(r *specReader, owner *Object, sets []*Object, md *Object) rollout.Workers {
	template := owner.pool.Template.Spec
	plan := rollout.Workers{
		Replicas: r.replicas(owner.pool.Replicas), Policy: selection.Workers(r.age(owner.pool)), Seed: template.ClusterName,
		CannotCreate: o.unstableControlPlane(owner), Paused: o.isPaused(owner), Deleting: o.isDeleting(owner),
	}
	var err error
	plan.Setbacks, err = readRecord(owner, SetbacksAnnotation, parseSetbacks)
	r.err = errors.Join(r.err, err)
	seen, protected := map[*Object]bool{}, map[string]bool{}
	for _, set := range sets {
		for _, m := range where(o.membersOf(set), func(m *Object) bool { return !seen[m] }) {
			s, old := o.snapshot(o.Conditions.forWorkers(), m, template.Version), isOld(set, md)
			s.Outdated, s.RepairExempt = s.Outdated || old && !reportsUpToDate(m), s.RepairExempt || old
			if !mayDelete(set, m, s) || has(set.Annotations, annotationPaused) {
				protected[m.Name] = true
			}
			plan.Owned, seen[m] = append(plan.Owned, s), true
		}
	}
	if len(protected) > 0 {
		plan.Protected = func(s *machine.Snapshot) bool { return protected[s.Name] }
	}

	if template.FailureDomain != "" {
		plan.Domains = []string{template.FailureDomain}
	} else if slices.ContainsFunc(plan.Owned, filters.Not(filters.InDomain(""))) {
		plan.Domains = o.Domains()
	}
	return plan
}

func clearOutdated(snapshots []*machine.Snapshot) {
	for _, s := range snapshots {
		s.Outdated = false
	}
}
