package rollout

import (
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file has the facts about one machine that both planners use. Each joins the snapshot with the plan's findings.

// needsRollout reports whether m is outdated or misplaced.
func (s *survey) needsRollout(m *machine.Snapshot) bool { return m.Outdated || s.isMisplaced(m) }

// awaitsRollout reports whether m needs a rollout, and its update has not begun.
func (s *survey) awaitsRollout(m *machine.Snapshot) bool { return s.needsRollout(m) && !m.Updating }

// awaitsRepair reports whether m is to be replaced, because the caller has marked it or the plan has judged it.
func (s *survey) awaitsRepair(m *machine.Snapshot) bool { return s.finding(m).AwaitsRepair(m) }

func (s *survey) isFaulty(m *machine.Snapshot) bool    { return s.finding(m) == state.Faulty }
func (s *survey) isAvailable(m *machine.Snapshot) bool { return s.finding(m).Available(m) }
func (s *survey) isInService(m *machine.Snapshot) bool { return s.finding(m).InService(m) }

// failsCheck reports whether a health check, the plan's own or another, has found a fault in m.
func (s *survey) failsCheck(m *machine.Snapshot) bool {
	return m.HealthCheck == machine.Unhealthy || s.isFaulty(m)
}

func (s *survey) isPast(deadline time.Time) bool {
	return !deadline.IsZero() && !s.now.Before(deadline)
}

func (s *survey) deletionEnds(m *machine.Snapshot) time.Time {
	return clock.After(m.DeletingSince, s.deletion)
}
func (s *survey) updateEnds(m *machine.Snapshot) time.Time { return clock.After(m.UpdatedAt, s.update) }
func (s *survey) joinEnds(m *machine.Snapshot) time.Time {
	return clock.After(state.Started(m), s.join)
}

func (s *survey) isYoung(m *machine.Snapshot) bool { return s.now.Before(s.joinEnds(m)) }

// isJoining reports whether m, which does not work yet, is still waited for.
func (s *survey) isJoining(m *machine.Snapshot) bool { return s.isYoung(m) && !s.awaitsRepair(m) }

// isUnproven reports whether m has yet to work for MinReady.
//
// An up-to-date machine starts afresh after each failure, since the new configuration may be the
// cause. An outdated one is unproven only if Since is so near its start that it may mark its first success.
func (s *survey) isUnproven(m *machine.Snapshot) bool {
	return s.minReady > 0 && s.now.Before(s.warmUpEnds(m)) && !s.hadTime(m, max(s.minReady, s.join))
}

// mayBeProven gives m the benefit of the doubt. It decides whether m may go, and not whether m counts.
func (s *survey) mayBeProven(m *machine.Snapshot) bool {
	return !s.isUnproven(m) || s.hadTime(m, s.minReady)
}

// hadTime reports whether m is of an earlier rollout, and lived for d before its status last changed.
func (s *survey) hadTime(m *machine.Snapshot, d time.Duration) bool {
	return s.needsRollout(m) && !m.Since.Before(state.Started(m).Add(d))
}

func (s *survey) warmUpEnds(m *machine.Snapshot) time.Time {
	return clock.Latest(m.Since, state.Started(m)).Add(s.minReady)
}
