package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// A World is the setting of a run. Only Start is required.
type World struct {
	_ [0]func()

	Start     time.Time     // when the plan's snapshots were taken
	BootTime  time.Duration // from a create or an update until the machine works; the default is five minutes
	DrainTime time.Duration // from a delete until the machine is gone; the default is two minutes

	Faults []Fault

	// Check, unless nil, is a health check that runs beside the controller. It marks the
	// machines that the plan's budgets and these Breakers admit, and clears the mark of one
	// that recovers. It can read the node condition Ready, and a machine condition Ready
	// that is True while everything on the machine works. A plan's own Check can read the same.
	Check    *health.Check
	Breakers []health.Breaker

	// Strict holds the step to every option of the plan. It adds [LawBudget], [LawWarmUp]
	// and [LawSpread], and the parts of the other laws that are marked as strict.
	Strict bool
}

// ControlPlane runs a control plane until it comes to rest.
//
// Before each step, the world fills a copy of the plan with what a controller would see:
// the machines, the replicas, the stored records, NeverInitialized and its Check's
// ObservedSince. It fills in Members only if the plan has some, or has RequireMembers. It then calls next.
// Pass [rollout.ControlPlane.Next] for a forecast, or your own function to test it.
//
// The error is a [*Violation] if a step breaks a [Law], or the run never rests. It is
// another error if the input is bad or next fails. The trace always has the run so far.
func (w World) ControlPlane(plan rollout.ControlPlane, next func(rollout.ControlPlane, time.Time) (rollout.Step, error)) (Trace, error) {
	if _, err := plan.Next(w.Start); err != nil || next == nil {
		return Trace{}, w.badInput(err)
	}
	return w.run(terms{
		controlPlane: true, stacked: plan.Topology == machine.StackedEtcd, deleteFirst: plan.DeleteFirst,
		listsMembers: len(plan.Members) > 0 || plan.RequireMembers, hasOwnPolicy: !plan.Policy.IsZero(),
		domains: plan.Domains, avoid: plan.Avoid, grace: plan.Grace, minReady: plan.MinReady, joinTimeout: plan.JoinTimeout, deletionTimeout: plan.DeletionTimeout,
		inPlace: plan.InPlace, updateTimeout: plan.UpdateTimeout, rebalance: plan.Rebalance,
		excuses: map[rollout.Reason]bool{
			rollout.ReasonPaused: plan.Paused, rollout.ReasonOwnerDeleting: plan.Deleting, rollout.ReasonCannotCreate: plan.CannotCreate != "",
			rollout.ReasonUnownedMachine: len(roster.Present(plan.Unowned)) > 0,
			rollout.ReasonEtcdAlarm:      plan.EtcdAlarm != "" || slices.ContainsFunc(plan.Members, func(m health.Member) bool { return m.Alarm != "" }),
		},
	}, view{
		owned: plan.Owned, replicas: plan.Replicas, capacity: plan.Capacity, budgets: plan.Budgets, setbacks: plan.Setbacks, check: plan.Check,
		members: plan.Members, history: plan.History, lastAttempt: plan.LastAttempt, neverInitialized: plan.NeverInitialized,
	}, func(v view, now time.Time) (rollout.Step, error) {
		seen := plan
		seen.Owned, seen.Replicas, seen.Capacity, seen.Budgets, seen.Setbacks = v.owned, v.replicas, v.capacity, v.budgets, v.setbacks
		seen.Members, seen.History, seen.LastAttempt, seen.NeverInitialized = v.members, v.history, v.lastAttempt, v.neverInitialized
		seen.Check = v.check
		return next(seen, now)
	})
}

// Workers runs a pool of workers until it comes to rest. It is otherwise like
// [World.ControlPlane].
func (w World) Workers(plan rollout.Workers, next func(rollout.Workers, time.Time) (rollout.Step, error)) (Trace, error) {
	if _, err := plan.Next(w.Start); err != nil || next == nil {
		return Trace{}, w.badInput(err)
	}
	return w.run(terms{
		surge: plan.MaxSurge, unavailable: plan.MaxUnavailable, createWhileDeleting: plan.CreateWhileDeleting,
		protected: plan.Protected, slowStart: plan.SlowStart, hasOwnPolicy: !plan.Policy.IsZero(),
		domains: plan.Domains, avoid: plan.Avoid, minReady: plan.MinReady, joinTimeout: plan.JoinTimeout, deletionTimeout: plan.DeletionTimeout,
		inPlace: plan.InPlace, updateTimeout: plan.UpdateTimeout, rebalance: plan.Rebalance,
		excuses: map[rollout.Reason]bool{
			rollout.ReasonPaused: plan.Paused, rollout.ReasonOwnerDeleting: plan.Deleting, rollout.ReasonCannotCreate: plan.CannotCreate != "",
			rollout.ReasonBreakerTripped: len(plan.Breakers) > 0,
		},
	}, view{
		owned: plan.Owned, replicas: plan.Replicas, capacity: plan.Capacity, budgets: plan.Budgets, setbacks: plan.Setbacks, check: plan.Check,
	}, func(v view, now time.Time) (rollout.Step, error) {
		seen := plan
		seen.Owned, seen.Replicas, seen.Capacity, seen.Budgets, seen.Setbacks = v.owned, v.replicas, v.capacity, v.budgets, v.setbacks
		seen.Check = v.check
		return next(seen, now)
	})
}

func (w World) badInput(planErr error) error {
	if w.Start.IsZero() {
		planErr = errors.New("Start is the zero time")
	}
	return fmt.Errorf("simulate: %w", cmp.Or(planErr, errors.New("the step function is nil")))
}

// terms is the parts of a plan that stay the same for the whole run.
type terms struct {
	controlPlane, stacked, deleteFirst, listsMembers bool

	surge, unavailable             health.Limit
	createWhileDeleting, slowStart bool
	protected                      filters.Func

	inPlace                 filters.Func
	hasOwnPolicy, rebalance bool

	domains, avoid                                               []string
	grace, minReady, joinTimeout, deletionTimeout, updateTimeout time.Duration

	excuses map[rollout.Reason]bool // the reasons to rest that the plan itself makes true
}

// limits returns the most machines that a pool may have above its replicas, and the most
// working ones that it may lack.
func (t terms) limits(replicas int) (surge, unavailable int) {
	switch {
	case t.stacked && t.deleteFirst && replicas == 2 && t.inPlace != nil:
		return 1, 1 // neither of two voters may restart without a third
	case t.controlPlane && t.deleteFirst && replicas > 1:
		return 0, 1
	case t.controlPlane:
		return 1, 0
	}
	// The plan has checked both.
	surge, _ = t.surge.Of(replicas, health.RoundUp)
	unavailable, _ = t.unavailable.Of(replicas, health.RoundDown)
	if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return surge, unavailable
}

// A view is the parts of a plan that change during a run.
type view struct {
	owned    []*machine.Snapshot
	replicas int
	capacity map[string]int
	budgets  []health.Budget
	setbacks rollout.Setbacks
	check    *health.Check

	members          []health.Member
	history          map[string]health.Attempt
	lastAttempt      health.Attempt
	neverInitialized bool
}
