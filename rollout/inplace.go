package rollout

import (
	"cmp"
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// Where a plan would delete an outdated machine, it may update it instead. So the same gates hold both.

// extras is the machines that could be updated, but are deleted all the same.
// Say Replicas is 3, one machine is up to date, and three could be updated. One of those three is extra.
type extras struct {
	extra   map[*machine.Snapshot]bool
	standby *machine.Snapshot // the one of them that goes last
}

// suitsUpdate reports whether m is one that the caller would rather update than replace. A repair that
// only the plan's own check asks for comes first. But while that is held, an update may mend the machine.
func (s *survey) suitsUpdate(m *machine.Snapshot) bool {
	return s.inPlace != nil && m.Outdated && !m.ReplaceOnly && !m.Updating && m.Joined && (s.fixed || !m.DeleteRequested && !state.AwaitsRepair(m)) && s.inPlace(m)
}

// isSilent reports whether the host of m does not answer, and so cannot run an update.
func isSilent(m *machine.Snapshot) bool { return m.Node == machine.Unknown || m.NodeDeleted }

// isUpdatable reports whether m would be updated, unless the pool has no use for it.
func (s *survey) isUpdatable(m *machine.Snapshot) bool { return s.suitsUpdate(m) && !isSilent(m) }

func (s *survey) isUpdate(m *machine.Snapshot) bool { return s.isUpdatable(m) && !s.extra[m] }

// updates reports whether d is met by an update, and not by a deletion.
func (s *survey) updates(d due) bool { return d.cause == outdated && s.isUpdate(d.machine) }

// isCorrection reports whether d is an update of a machine that its last update broke. That costs nothing that works.
func (s *survey) isCorrection(d due) bool {
	m := d.machine
	return s.inPlace != nil && !m.UpdatedAt.IsZero() && (state.Failing(m) || s.isFaulty(m)) && s.hasNeverCounted(m) && s.updates(d)
}

// findFallback holds the rollout over the machines that came back from an update, and are still outdated.
func (s *survey) findFallback() hold {
	if s.inPlace == nil {
		return hold{}
	}
	cameBack := s.where(func(m *machine.Snapshot) bool {
		return m.UpdatedAt.After(s.specChanged) && !filters.Deleting(m) && s.suitsUpdate(m)
	})
	// An update that ended soon after the change may have begun before it. So that machine gets another try.
	surely, perhaps := split(cameBack, func(m *machine.Snapshot) bool {
		return !s.specChanged.IsZero() && !m.UpdatedAt.Before(s.specChanged.Add(s.update))
	})
	perhaps = filters.Select(perhaps, func(m *machine.Snapshot) bool { return !s.isPast(s.updateEnds(m)) })
	return gravest(holdOver(ReasonUpdateStuck, surely).as(fellBackAgain), holdOver(ReasonUpdateStuck, perhaps).ending(s.updateEnds).as(fellBack))
}

// neverDeletes is the gate of a fixed fleet.
func (s *survey) neverDeletes(d due) hold { return s.room.lack().onlyIf(!s.updates(d)) }

// unreplaceable names the machines that stall a fleet which can only be updated.
func (s *survey) unreplaceable(a agenda) hold {
	return a.heldBy(ReasonCannotCreate).merged().as(cannotBeUpdated).onlyIf(s.inPlace != nil)
}

func (s *survey) outlastsRollout(m *machine.Snapshot) bool {
	return !filters.Deleting(m) && (!s.awaitsRollout(m) || s.isUpdatable(m))
}

// findExtras picks the extra machines from those that match mayGo.
func (s *survey) findExtras(mayGo filters.Func) {
	if s.inPlace == nil {
		return
	}
	s.extra = map[*machine.Snapshot]bool{}
	for _, m := range s.lastInLine(s.where(filters.And(s.isUpdatable, mayGo)), filters.Count(s.owned, s.outlastsRollout)-s.replicas) {
		s.extra[m], s.standby = true, cmp.Or(s.standby, m)
	}
}

// lastInLine returns the n candidates whose turn for an update would come last.
// It takes them from the fullest domains, so that the spread is even without them.
func (s *survey) lastInLine(candidates []*machine.Snapshot, n int) []*machine.Snapshot {
	if n <= 0 || len(candidates) == 0 {
		return nil
	}
	turn := map[*machine.Snapshot]int{}
	for i, m := range s.policy.Victims(s.choosing(candidates), len(candidates)) {
		turn[m] = i
	}
	policy, _ := selection.New(selection.Spread(), selection.Highest("LastInLine", func(m *machine.Snapshot) int { return turn[m] }))
	pool := s.choosing(candidates)
	pool.Owned = s.where(s.outlastsRollout)
	return policy.Victims(pool, n)
}

// keepStandby holds one extra machine that works, while updates can use it. Otherwise each would need a new one.
func (s *survey) keepStandby(a agenda, works filters.Func) test {
	if s.standby == nil || !works(s.standby) || !slices.ContainsFunc(a, func(e *entry) bool { return e.isFree() && s.updates(e.due) }) {
		return nil
	}
	return func(d due) hold {
		return hold{reason: ReasonNeeded, detail: "it stands by while the others are updated"}.onlyIf(d.machine == s.standby)
	}
}

// advance returns the step that deletes or updates machines of a rollout. The first one decides which.
func (s *survey) advance(machines ...*machine.Snapshot) Step {
	if s.isUpdate(machines[0]) {
		return Step{Action: Update, Reason: ReasonOutdated, Subjects: roster.Sorted(machines)}
	}
	return deletion(ReasonOutdated, machines...)
}
