package rollout

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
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
// A fixed fleet replaces none.
func (s *survey) awaitsRepair(m *machine.Snapshot) bool {
	return s.finding(m).AwaitsRepair(m) && !s.fixed
}

func (s *survey) isFaulty(m *machine.Snapshot) bool { return s.finding(m) == state.Faulty }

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

// workEnds returns when the deletion or the update of m is stuck. It is zero if neither is under way.
func (s *survey) workEnds(m *machine.Snapshot) time.Time {
	switch {
	case filters.Deleting(m):
		return s.deletionEnds(m)
	case m.Updating:
		return s.updateEnds(m)
	}
	return time.Time{}
}

// graceEnds returns when a failure of m has lasted for d. It is zero if m has no Since.
func (s *survey) graceEnds(m *machine.Snapshot, d time.Duration) time.Time {
	if m.Since.IsZero() {
		return m.Since
	}
	return clock.Latest(m.Since, state.Started(m), s.observedSince).Add(d)
}

// hasNotStarted reports whether m has never worked. It has not joined, or it has failed since early in its life.
// That goes by its statuses, or by a condition that the plan's own check times.
func (s *survey) hasNotStarted(m *machine.Snapshot) bool {
	if state.NotStarted(m, s.start, s.now) {
		return true
	}
	return s.finding(m) > state.Well && !m.Updating && slices.ContainsFunc(s.verdicts[m.Name].Causes, func(c health.Cause) bool {
		return !c.Condition.Since.IsZero() && !c.Condition.Since.After(state.Started(m).Add(s.start))
	})
}

// hasNeverCounted reports whether m has not started, or has not worked through the warm-up that follows its start.
func (s *survey) hasNeverCounted(m *machine.Snapshot) bool {
	if s.minReady > 0 && !m.Updating && (state.Failing(m) || s.isUnproven(m)) && state.ChangedEarly(m, s.start+s.minReady, s.now) {
		return true
	}
	return s.hasNotStarted(m)
}

// cannotBeTimed reports whether the plan's own check finds m failing, and will never know for how long.
func (s *survey) cannotBeTimed(m *machine.Snapshot) bool {
	if s.fixed || s.finding(m) != state.Doubtful || s.awaitsRepair(m) || m.RepairExempt || filters.Deleting(m) {
		return false
	}
	v := s.verdicts[m.Name]
	return v.State == health.Suspect && v.RecheckAt.IsZero()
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
	if m.Since.IsZero() {
		return clock.Latest(m.Created.Add(s.boot), state.Started(m)).Add(s.minReady)
	}
	return clock.Latest(m.Since, state.Started(m)).Add(s.minReady)
}
