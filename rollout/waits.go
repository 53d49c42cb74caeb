package rollout

import (
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file has the holds that time ends, for both kinds of plan.

func (p *pool) isPast(deadline time.Time) bool { return !deadline.IsZero() && !p.now.Before(deadline) }

// waitOrStuck waits for the machines, and is stuck once one of them has passed its deadline.
func (p *pool) waitOrStuck(wait, stuck Reason, machines []*machine.Snapshot, deadline func(*machine.Snapshot) time.Time) hold {
	late, inTime := split(machines, func(m *machine.Snapshot) bool { return p.isPast(deadline(m)) })
	h := holdOver(wait, inTime).ending(deadline)
	if len(late) > 0 {
		h.reason, h.about = stuck, late
	}
	return h
}

func (p *pool) deletions() hold {
	return p.waitOrStuck(ReasonDeleting, ReasonDeletionStuck, p.where(filters.Deleting),
		func(m *machine.Snapshot) time.Time { return clock.After(m.DeletingSince, p.deletionTimeout) })
}

func (p *pool) restarts() hold {
	staying := p.where(filters.And(state.Restarting, filters.Not(filters.Deleting)))
	updates := p.waitOrStuck(ReasonUpdating, ReasonUpdateStuck, filters.Select(staying, filters.Updating), p.updateEnds)
	return gravest(updates, holdOver(ReasonRepairing, staying))
}

func (p *pool) updateEnds(m *machine.Snapshot) time.Time {
	return clock.After(m.UpdatedAt, p.updateTimeout)
}

func (p *pool) isJoining(m *machine.Snapshot) bool { return state.Joining(m, p.joinTimeout, p.now) }

func (p *pool) isYoung(m *machine.Snapshot) bool { return p.now.Before(p.joinEnds(m)) }

func (p *pool) joinEnds(m *machine.Snapshot) time.Time {
	return clock.After(state.Started(m), p.joinTimeout)
}

func (p *pool) joins(machines []*machine.Snapshot) hold {
	return holdOver(ReasonJoining, machines).ending(p.joinEnds)
}

// isUnproven reports whether m has yet to work for MinReady.
//
// An up-to-date machine starts afresh after each failure, since the new configuration may be the
// cause. An outdated one is unproven only if Since is so near its start that it may mark its first success.
func (p *pool) isUnproven(m *machine.Snapshot) bool {
	return p.minReady > 0 && p.now.Before(p.warmUpEnds(m)) && !hadTime(m, max(p.minReady, p.joinTimeout))
}

// mayBeProven gives m the benefit of the doubt. It decides whether m may go, and not whether m counts.
func (p *pool) mayBeProven(m *machine.Snapshot) bool {
	return !p.isUnproven(m) || hadTime(m, p.minReady)
}

// hadTime reports whether m is outdated, and lived for d before its status last changed.
func hadTime(m *machine.Snapshot, d time.Duration) bool {
	return m.Outdated && !m.Since.Before(state.Started(m).Add(d))
}

func (p *pool) warmUpEnds(m *machine.Snapshot) time.Time {
	return clock.Latest(m.Since, state.Started(m)).Add(p.minReady)
}

func (p *pool) warmUps(machines []*machine.Snapshot) hold {
	return holdOver(ReasonWarmingUp, machines).ending(p.warmUpEnds)
}
