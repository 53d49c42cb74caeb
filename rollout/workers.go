package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// Workers describes a pool of workers and what is wanted of it.
type Workers struct {
	_ [0]func()

	Owned    []*machine.Snapshot
	Replicas int      // zero deletes every machine
	Domains  []string // the declared failure domains, if any
	Seed     string   // breaks ties in placement; use the cluster's name

	// Policy orders deletions. The default is selection.Workers(selection.Oldest).
	Policy selection.Policy

	// Protected matches machines that are never deleted, not even for a repair.
	// If you also call [health.Repairs.Admit], mark them RepairExempt there, or each
	// takes a slot for a repair that never comes.
	Protected filters.Func

	// Percentages are of Replicas. MaxSurge rounds up. MaxUnavailable rounds down,
	// and is one if both come to zero.
	MaxSurge, MaxUnavailable health.Limit

	// Budgets limit repairs. Without any, every repair is admitted.
	Budgets []health.Budget

	// Peers is the machines of other pools under the same budgets; it may hold this
	// pool's too. Pools that have the same Budgets and Protected, and see the same
	// machines, agree on which repairs are admitted, so together they never overdraw.
	// For that, while a peer awaits repair, the default policy orders the admissions.
	Peers []*machine.Snapshot

	JoinTimeout time.Duration // the default is [health.DefaultJoinTimeout]

	// An owner that is paused or deleting takes no step.
	Paused, Deleting bool
}

// Next returns the next step, which may concern many machines.
//
// A machine is joining if it is not [machine.Snapshot.Available], does not await
// repair, and is younger than the join timeout. The floor is Replicas less
// MaxUnavailable: every deletion skips an available machine whose loss would
// breach it. The budgets admit machines that await repair, unavailable ones first,
// and admitted machines count as outdated. Deleting machines are neither up to date
// nor outdated. The first rule that yields a step wins:
//
//  1. Delete the admitted machines.
//  2. Delete up-to-date machines beyond Replicas. Available ones that await repair
//     do not count until the other available ones reach Replicas, or their
//     replacements would be taken for surplus, over and over.
//  3. Create until Replicas machines are up to date, or there are Replicas plus
//     MaxSurge in all. The surge counts only while a machine is outdated.
//  4. Delete outdated machines.
//  5. Wait if a machine is deleting or joining. Otherwise blocked if one is
//     outdated or surplus, or is protected and awaits repair, else none.
//
// It is an error if now is zero, a count or timeout is negative, a name is empty or
// repeated, a machine that has not joined has no creation time, or more than a
// million machines are missing.
func (w Workers) Next(now time.Time) (Step, error) {
	step, err := w.next(now)
	if err != nil {
		return Step{}, fmt.Errorf("rollout: %w", err)
	}
	step.detail.size, step.detail.replicas = filters.Count(w.Owned, filters.Not(filters.Deleting)), w.Replicas
	return step, nil
}

func (w Workers) next(now time.Time) (Step, error) {
	byName, err := roster.At(w.Owned, now)
	surge, unavailable, limitsErr := w.limits()
	if err := cmp.Or(validateReplicas(w.Replicas), err, limitsErr, clock.NotNegative("JoinTimeout", w.JoinTimeout)); err != nil {
		return Step{}, err
	}
	if w.Policy.IsZero() {
		w.Policy = defaultWorkerPolicy()
	}
	admitted, deferred, err := w.admit(byName)
	if err != nil {
		return Step{}, err
	}
	if w.Paused || w.Deleting {
		return suspended(w.Paused), nil
	}

	isAdmitted := func(m *machine.Snapshot) bool { return admitted[m] }
	isOutdated := filters.Or(filters.Outdated, isAdmitted)
	staying := filters.Select(w.Owned, filters.Not(filters.Deleting))
	outdated, upToDate := filters.Select(staying, isOutdated), filters.Select(staying, filters.Not(isOutdated))
	spare := filters.Count(staying, filters.Available) - (w.Replicas - unavailable)

	repairs := filters.Select(outdated, isAdmitted)
	if victims := w.victims(w.Policy.ForRepair(), repairs, len(repairs), spare); len(victims) > 0 { // rule 1
		return Step{Action: Delete, Reason: ReasonRepair, Repair: true, Machines: victims}, nil
	}
	counted := w.counted(upToDate)
	if victims := w.victims(w.Policy, counted, len(counted)-w.Replicas, spare); len(victims) > 0 { // rule 2
		return Step{Action: Delete, Reason: ReasonScaleDown, Machines: victims}, nil
	}
	if len(outdated) == 0 {
		surge = 0
	}
	if n := w.Replicas - max(len(upToDate), len(byName)-surge); n > 0 { // rule 3
		return w.create(n, outdated, isAdmitted)
	}
	if victims := w.victims(w.Policy, outdated, len(outdated), spare); len(victims) > 0 { // rule 4
		return Step{Action: Delete, Reason: ReasonOutdated, Machines: victims}, nil
	}
	return w.standstill(now, outdated, counted, deferred), nil // rule 5
}

func (w Workers) limits() (surge, unavailable int, err error) {
	if surge, err = w.MaxSurge.Of(w.Replicas, health.RoundUp); err != nil {
		return 0, 0, fmt.Errorf("MaxSurge: %w", err)
	}
	if unavailable, err = w.MaxUnavailable.Of(w.Replicas, health.RoundDown); err != nil {
		return 0, 0, fmt.Errorf("MaxUnavailable: %w", err)
	}
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, unavailable, nil
}

// counted returns the up-to-date machines among which rule 2 looks for a surplus.
func (w Workers) counted(upToDate []*machine.Snapshot) []*machine.Snapshot {
	others := filters.Select(upToDate, func(m *machine.Snapshot) bool { return !awaitsRepair(m) || !m.Available() })
	if filters.Count(others, filters.Available) < w.Replicas {
		return others
	}
	return upToDate
}

// victims returns the first n unprotected candidates, of which at most spare are available.
func (w Workers) victims(policy selection.Policy, candidates []*machine.Snapshot, n, spare int) []*machine.Snapshot {
	if n <= 0 {
		return nil
	}
	pool := selection.Pool{Owned: w.Owned, Candidates: filters.Select(candidates, filters.Not(w.Protected)), Domains: w.Domains}
	victims := policy.Victims(pool, n)
	atFloor := slices.IndexFunc(victims, func(m *machine.Snapshot) bool {
		if m.Available() {
			spare--
		}
		return m.Available() && spare < 0
	})
	if atFloor < 0 {
		return victims
	}
	// The rest is ranked anew, so that the machines skipped still count in their domains.
	victims, gone := victims[:atFloor], map[*machine.Snapshot]bool{}
	for _, m := range victims {
		gone[m] = true
	}
	pool.Owned = filters.Select(pool.Owned, func(m *machine.Snapshot) bool { return !gone[m] })
	pool.Candidates = filters.Select(pool.Candidates, func(m *machine.Snapshot) bool { return !m.Available() && !gone[m] })
	return append(victims, policy.Victims(pool, n-atFloor)...)
}

func (w Workers) create(n int, outdated []*machine.Snapshot, isAdmitted filters.Func) (Step, error) {
	step := about(Create, ReasonReplacement, outdated)
	if len(outdated) == 0 {
		step.Reason = ReasonScaleUp
	}
	var err error
	if step.Domains, err = layout(w.Owned, isAdmitted, w.Domains, w.Seed).PlaceN(n); err != nil {
		return Step{}, fmt.Errorf("Replicas %d: %w", w.Replicas, err)
	}
	return step, nil
}

func (w Workers) standstill(now time.Time, outdated, counted []*machine.Snapshot, deferred []health.Deferral) Step {
	joinTimeout := cmp.Or(w.JoinTimeout, health.DefaultJoinTimeout)
	unavailable := filters.Select(w.Owned, filters.Not(filters.Or(filters.Available, filters.Deleting)))
	joining := filters.Select(unavailable, filters.And(filters.YoungerThan(joinTimeout, now), filters.Not(awaitsRepair)))
	unwanted := outdated
	if len(counted) > w.Replicas {
		unwanted = slices.Concat(outdated, counted)
	}

	if deleting := filters.Select(w.Owned, filters.Deleting); len(deleting) > 0 {
		return about(Wait, ReasonDeleting, deleting)
	}
	if len(joining) > 0 {
		return waitToJoin(joining, joinTimeout)
	}
	if protected := filters.Select(slices.Concat(unwanted, filters.Select(w.Owned, awaitsRepair)), w.Protected); len(protected) > 0 {
		return about(Blocked, ReasonProtected, protected)
	}
	if len(unwanted) > 0 {
		// Repairing a machine that is available would free nothing.
		if needed := slices.DeleteFunc(deferred, func(d health.Deferral) bool { return d.Machine.Available() }); len(needed) > 0 {
			return heldByBudget(Blocked, ReasonBudgetFull, needed)
		}
		return about(Blocked, ReasonBrokenMachine, unavailable)
	}
	if len(deferred) > 0 {
		return heldByBudget(None, ReasonRepairDeferred, deferred)
	}
	return atRest(unavailable)
}
