package rollout

import (
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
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
	return s.waitOrStuck(ReasonDeleting, ReasonDeletionStuck, s.where(filters.Deleting), s.deletionEnds)
}

func (s *survey) restarts() hold {
	staying := s.where(filters.And(state.Restarting, filters.Not(filters.Deleting)))
	updates := s.waitOrStuck(ReasonUpdating, ReasonUpdateStuck, filters.Select(staying, filters.Updating), s.updateEnds)
	return gravest(updates, holdOver(ReasonRepairing, staying))
}

func (s *survey) joins(machines []*machine.Snapshot) hold {
	return holdOver(ReasonJoining, machines).ending(s.joinEnds)
}

func (s *survey) warmUps(machines []*machine.Snapshot) hold {
	return holdOver(ReasonWarmingUp, machines).ending(s.warmUpEnds)
}

// rest is the standstill of a pool with no work left.
func rest(unwell []*machine.Snapshot) hold {
	return gravest(holdOver(ReasonDegraded, unwell), hold{reason: ReasonSettled})
}
