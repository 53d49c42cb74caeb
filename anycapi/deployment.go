package anycapi

import (
	"fmt"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// MachineDeployment returns the plan for the Machines of all of a deployment's sets, taken as
// one pool, with its surge, floor and maxInFlight. The rules of [Objects.MachineSet] apply too.
//
//   - Whatever its UpToDate condition says, a Machine is outdated if its set is of an old
//     revision, or its version differs from the template's.
//   - Once rollout.after has passed, the Machines of each older set are outdated and ReplaceOnly. The plan
//     sees that it has passed from a set created since then, or from the Machine's own UpToDate condition.
//   - It counts a set with no owner that it would adopt. No Machine of such a set is
//     deleted, nor of a paused one.
//   - It creates and repairs nothing if its status counts more Machines than the objects have.
//   - While a set hands its Machines on for an update, it surges only by one, and only if no machine may be unavailable.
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
	if slices.ContainsFunc(sets, func(set *Object) bool { return handsOn(set) && len(o.membersOf(set)) > 0 }) {
		dropSurge(&plan, len(staying))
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
