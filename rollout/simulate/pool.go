package simulate

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// A pool is a plan, taken apart for a run.
type pool struct {
	terms terms
	first view
	plan  func(view) rollout.Plan // as the controller sees it
}

func poolOf(plan rollout.Plan) pool {
	switch p := plan.(type) {
	case *rollout.ControlPlane:
		return poolOfControlPlane(*p)
	case rollout.ControlPlane:
		return poolOfControlPlane(p)
	case *rollout.Workers:
		return poolOfWorkers(*p)
	}
	return poolOfWorkers(plan.(rollout.Workers))
}

func poolOfControlPlane(plan rollout.ControlPlane) pool {
	return pool{terms{
		controlPlane: true, stacked: plan.Topology == machine.StackedEtcd, deleteFirst: plan.DeleteFirst,
		listsMembers: len(plan.Members) > 0 || plan.RequireMembers, hasOwnPolicy: !plan.Policy.IsZero(),
		probesMembers: slices.ContainsFunc(plan.Members, func(m health.Member) bool { return m.Live }),
		domains:       plan.Domains, avoid: plan.Avoid, grace: plan.Grace, minReady: plan.MinReady, joinTimeout: plan.JoinTimeout, deletionTimeout: plan.DeletionTimeout,
		inPlace: plan.InPlace, fixed: plan.Fixed, updateTimeout: plan.UpdateTimeout, rebalance: plan.Rebalance,
		excuses: map[rollout.Reason]bool{
			rollout.ReasonPaused: plan.Paused, rollout.ReasonOwnerDeleting: plan.Deleting, rollout.ReasonCannotCreate: plan.CannotCreate != "",
			rollout.ReasonUnownedMachine: len(roster.Present(plan.Unowned)) > 0,
			rollout.ReasonEtcdAlarm:      plan.EtcdAlarm != "" || slices.ContainsFunc(plan.Members, func(m health.Member) bool { return m.Alarm != "" }),
		},
	}, view{
		owned: plan.Owned, replicas: plan.Replicas, capacity: plan.Capacity, budgets: plan.Budgets, setbacks: plan.Setbacks, check: plan.Check,
		members: plan.Members, history: plan.History, lastAttempt: plan.LastAttempt, neverInitialized: plan.NeverInitialized, specChanged: plan.SpecChanged,
	}, func(v view) rollout.Plan {
		seen := plan
		seen.Owned, seen.Replicas, seen.Capacity, seen.Budgets, seen.Setbacks, seen.Check = v.owned, v.replicas, v.capacity, v.budgets, v.setbacks, v.check
		seen.Members, seen.History, seen.LastAttempt, seen.NeverInitialized, seen.SpecChanged = v.members, v.history, v.lastAttempt, v.neverInitialized, v.specChanged
		return seen
	}}
}

func poolOfWorkers(plan rollout.Workers) pool {
	return pool{terms{
		surge: plan.MaxSurge, unavailable: plan.MaxUnavailable, createWhileDeleting: plan.CreateWhileDeleting, breakers: plan.Breakers,
		protected: plan.Protected, slowStart: plan.SlowStart, hasOwnPolicy: !plan.Policy.IsZero(),
		domains: plan.Domains, avoid: plan.Avoid, minReady: plan.MinReady, joinTimeout: plan.JoinTimeout, deletionTimeout: plan.DeletionTimeout,
		inPlace: plan.InPlace, fixed: plan.Fixed, updateTimeout: plan.UpdateTimeout, rebalance: plan.Rebalance,
		excuses: map[rollout.Reason]bool{
			rollout.ReasonPaused: plan.Paused, rollout.ReasonOwnerDeleting: plan.Deleting, rollout.ReasonCannotCreate: plan.CannotCreate != "",
		},
	}, view{
		owned: plan.Owned, replicas: plan.Replicas, capacity: plan.Capacity, budgets: plan.Budgets, setbacks: plan.Setbacks, check: plan.Check,
		scaleToZero: plan.ScaleToZero, specChanged: plan.SpecChanged,
	}, func(v view) rollout.Plan {
		seen := plan
		seen.Owned, seen.Replicas, seen.Capacity, seen.Budgets, seen.Setbacks, seen.Check = v.owned, v.replicas, v.capacity, v.budgets, v.setbacks, v.check
		seen.ScaleToZero, seen.SpecChanged = v.scaleToZero, v.specChanged
		return seen
	}}
}

// terms is the parts of a plan that stay the same for the whole run.
type terms struct {
	controlPlane, stacked, deleteFirst, listsMembers, probesMembers bool

	surge, unavailable             health.Limit
	createWhileDeleting, slowStart bool
	protected                      filters.Func
	breakers                       []health.Breaker

	inPlace                        filters.Func
	hasOwnPolicy, rebalance, fixed bool

	domains, avoid                                               []string
	grace, minReady, joinTimeout, deletionTimeout, updateTimeout time.Duration

	excuses map[rollout.Reason]bool // the reasons to rest that the plan itself makes true
}

// fix makes the terms those of a fleet that can only be updated.
func (t *terms) fix() {
	t.surge, t.rebalance, t.excuses[rollout.ReasonCannotCreate] = health.Limit{}, false, true
	if t.inPlace == nil {
		t.inPlace = filters.Outdated
	}
}

// limits returns the most machines that a pool may have above its replicas, and the most
// working ones that it may lack.
func (r *run) limits() (surge, unavailable int) {
	replicas := r.stored.replicas
	switch {
	case r.controlPlane && r.fixed:
		unavailable = min(1, replicas-1)
	case r.stacked && r.deleteFirst && replicas == 2 && r.inPlace != nil:
		return 1, 1 // neither of two voters may restart without a third
	case r.controlPlane && r.deleteFirst && replicas > 1:
		unavailable = 1
	case r.controlPlane:
		return 1, 0
	default: // the plan has checked both
		surge, _ = r.surge.Of(replicas, health.RoundUp)
		if unavailable, _ = r.unavailable.Of(replicas, health.RoundDown); surge == 0 {
			unavailable = max(unavailable, 1)
		}
	}
	return surge, unavailable
}

// ceiling is the surge of [run.limits], or the one machine that a move creates first.
func (r *run) ceiling() int {
	surge, _ := r.limits()
	if r.mayMove() {
		return max(surge, 1)
	}
	return surge
}

// mayMove reports whether the plan may replace a machine for being in the wrong domain. A control plane may to undo a detour.
func (r *run) mayMove() bool {
	return r.rebalance || r.controlPlane && !r.fixed && len(r.stored.setbacks) > 0
}

// A view is the parts of a plan that change during a run.
type view struct {
	owned    []*machine.Snapshot
	replicas int
	capacity map[string]int
	budgets  []health.Budget
	setbacks rollout.Setbacks
	check    *health.Check

	scaleToZero bool
	specChanged time.Time // zero if the controller is not told

	members          []health.Member
	history          map[string]health.Attempt
	lastAttempt      health.Attempt
	neverInitialized bool
}
