package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file holds what the control-plane and worker rules share.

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

func waitForRestart(machines []*machine.Snapshot) Step {
	if updating := filters.Select(machines, filters.Updating); len(updating) > 0 {
		return about(Wait, ReasonUpdating, updating)
	}
	return about(Wait, ReasonRepairing, machines)
}

// firstJoinDeadline returns when the first of the machines runs out of time to join.
func firstJoinDeadline(machines []*machine.Snapshot, joinTimeout time.Duration) (first time.Time) {
	for _, m := range machines {
		first = clock.Earliest(first, m.Created.Add(joinTimeout))
	}
	return first
}

// layout is where new machines are placed, with those to be replaced marked outdated on a copy.
func layout(owned []*machine.Snapshot, replaced filters.Func, domains []string, seed string) failuredomain.Layout {
	view := slices.Clone(owned)
	for i, m := range view {
		if m != nil && !m.Outdated && replaced(m) {
			marked := *m
			marked.Outdated, view[i] = true, &marked
		}
	}
	return failuredomain.Layout{Owned: view, Domains: domains, Seed: seed}
}
