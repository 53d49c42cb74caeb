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

func awaitsRollout(m *machine.Snapshot) bool { return m.Outdated && !m.Updating }

// isUpdatable reports whether m would be updated, unless the pool has no use for it. A repair that
// only the plan's own check asks for comes first. But while that is held, an update may mend the machine.
func (p *pool) isUpdatable(m *machine.Snapshot) bool {
	return p.inPlace != nil && awaitsRollout(m) && m.Joined && !m.DeleteRequested && !p.misplaced[m.Name] &&
		!state.AwaitsRepair(p.original(m)) && p.inPlace(p.original(m))
}

func (p *pool) isUpdate(m *machine.Snapshot) bool { return p.isUpdatable(m) && !p.extra[m] }

func (p *pool) outlastsRollout(m *machine.Snapshot) bool {
	return !filters.Deleting(m) && (!awaitsRollout(m) || p.isUpdatable(m))
}

// chooseExtra picks, of the free candidates, the updatable machines that are deleted all the same.
// Say Replicas is 3, one machine is up to date, and three are updatable. One of those three is extra.
func (p *pool) chooseExtra(candidates agenda) {
	if p.extra, p.standby = map[*machine.Snapshot]bool{}, nil; p.inPlace == nil {
		return
	}
	for _, m := range p.lastInLine(filters.Select(candidates.free().machines(), p.isUpdatable), filters.Count(p.owned, p.outlastsRollout)-p.replicas) {
		p.extra[m], p.standby = true, cmp.Or(p.standby, m)
	}
}

// lastInLine returns the n candidates whose turn for an update would come last.
// It takes them from the fullest domains, so that the spread is even without them.
func (p *pool) lastInLine(candidates []*machine.Snapshot, n int) []*machine.Snapshot {
	if n <= 0 || len(candidates) == 0 {
		return nil
	}
	turn := map[*machine.Snapshot]int{}
	for i, m := range p.policy.Victims(p.choosing(candidates), len(candidates)) {
		turn[m] = i
	}
	policy, _ := selection.New(selection.Spread(), selection.Highest("LastInLine", func(m *machine.Snapshot) int { return turn[m] }))
	pool := p.choosing(candidates)
	pool.Owned = p.where(p.outlastsRollout)
	return policy.Victims(pool, n)
}

// keepStandby holds one extra machine that works, while updates can use it. Otherwise each would need a new one.
func (p *pool) keepStandby(entries agenda, works filters.Func) gate {
	if p.standby == nil || !works(p.standby) || !slices.ContainsFunc(entries.free().where(isRollout).machines(), p.isUpdate) {
		return nil
	}
	return func(d *due) hold {
		return hold{reason: ReasonNeeded, cause: "it stands by while the others are updated"}.onlyIf(d.machine == p.standby && isRollout(d))
	}
}

// rolloutOf returns the step that deletes or updates outdated machines. The first one decides which.
func (p *pool) rolloutOf(machines ...*machine.Snapshot) Step {
	if p.isUpdate(machines[0]) {
		return Step{Action: Update, Reason: ReasonOutdated, Subjects: roster.Sorted(machines)}
	}
	return deletion(ReasonOutdated, machines...)
}
