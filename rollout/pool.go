package rollout

import (
	"fmt"
	"slices"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file has the steps that control planes and workers share.

func validateReplicas(replicas int) error {
	if replicas < 0 {
		return fmt.Errorf("Replicas %d is negative", replicas)
	}
	return nil
}

// suspended returns the step of an owner that takes none.
func suspended(paused bool) Step {
	if paused {
		return Step{Reason: ReasonPaused}
	}
	return Step{Reason: ReasonOwnerDeleting}
}

func about(action Action, reason Reason, subjects []*machine.Snapshot) Step {
	return Step{Action: action, Reason: reason, Subjects: slices.Compact(roster.Sorted(subjects))}
}

// atRest returns the step of a pool with no work pending.
func atRest(unwell []*machine.Snapshot) Step {
	if len(unwell) > 0 {
		return about(None, ReasonDegraded, unwell)
	}
	return Step{Reason: ReasonSettled}
}

// deferredBy returns the step of a pool that budgets or breakers stop. The first deferral speaks for all.
func deferredBy(deferred []health.Deferral, onlyRepairsAreLeft bool) Step {
	var subjects []*machine.Snapshot
	for _, d := range deferred {
		subjects = append(subjects, d.Machine)
	}
	step := about(Blocked, reasonOf(deferred[0]), subjects)
	if step.detail.deferral = deferred[0]; step.Reason == ReasonWindow {
		step.Action = Wait
	} else if onlyRepairsAreLeft {
		step.Action, step.Reason = None, ReasonRepairDeferred
	}
	return step
}

func reasonOf(d health.Deferral) Reason {
	switch {
	case d.Reason == health.ReasonBreakerTripped:
		return ReasonBreakerTripped
	case d.Until.IsZero():
		return ReasonBudgetFull
	}
	return ReasonWindow
}
