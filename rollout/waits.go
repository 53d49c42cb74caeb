package rollout

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file has the holds that time ends, for both kinds of plan.

// waitOrStuck waits for the machines, and is stuck once one of them has passed its deadline.
func (s *survey) waitOrStuck(wait, stuck Reason, machines []*machine.Snapshot, deadline func(*machine.Snapshot) time.Time) hold {
	late, inTime := split(machines, func(m *machine.Snapshot) bool { return s.isPast(deadline(m)) })
	h := holdOver(wait, inTime).ending(deadline)
	if len(late) > 0 {
		h.reason, h.about = stuck, late
	}
	return h
}

func (s *survey) deletions() hold {
	h := s.waitOrStuck(ReasonDeleting, ReasonDeletionStuck, s.where(filters.Deleting), s.deletionEnds)
	if h.reason == ReasonDeleting && slices.ContainsFunc(h.about, func(m *machine.Snapshot) bool { return m.DeletingSince.IsZero() }) {
		return h.as(untimedDeletion)
	}
	return h
}

func (s *survey) restarts() hold {
	staying := s.where(filters.And(state.Restarting, filters.Not(filters.Deleting)))
	updates := s.waitOrStuck(ReasonUpdating, ReasonUpdateStuck, filters.Select(staying, filters.Updating), s.updateEnds)
	return gravest(updates, holdOver(ReasonRepairing, staying))
}

func (s *survey) joins(machines []*machine.Snapshot) hold {
	return holdOver(ReasonJoining, machines).ending(s.joinEnds)
}

// starts is the standstill of a pool that waits for machines to become what the words say.
// It also returns when time alone might change that hold.
func (s *survey) starts(machines []*machine.Snapshot, words string) (h hold, recheck hold) {
	h = s.joins(machines)
	if h.detail = words; h.isZero() || !s.startsKeepFailing(machines) {
		return h, h
	}
	return h.as(startsKeepFailing), hold{until: clock.Earliest(h.until, s.room.nextExpiry())}
}

// untimed blocks a pool over failures that have no Since.
func untimed(machines ...*machine.Snapshot) hold {
	return holdOver(ReasonGrace, machines).as(untimedFailure)
}

func (s *survey) warmUps(machines []*machine.Snapshot) hold {
	return holdOver(ReasonWarmingUp, machines).ending(s.warmUpEnds)
}

// rest is the standstill of a pool with no work left.
func rest(unwell []*machine.Snapshot) hold {
	return gravest(holdOver(ReasonDegraded, unwell), hold{reason: ReasonSettled})
}
