package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A fleet is a pool of workers, with defaults filled in, and the terms that its rules use.
type fleet struct {
	Workers
	now    time.Time
	byName map[string]*machine.Snapshot

	deleting, staying  []*machine.Snapshot
	outdated, upToDate []*machine.Snapshot // of those staying
	awaiting           []*machine.Snapshot // likewise

	surge, floor int
	room         room
	vacancy      vacancy
	spare        allowance // before any deletion

	// What may go, floor permitting. The rules delete from no other list.
	surplus, repairs, rollouts []*machine.Snapshot

	shrinks         filters.Func // matches the surplus machines that get no replacement
	inOtherDomains  []*machine.Snapshot
	deferred        []health.Deferral // of the pool's own machines
	budgetsChangeAt time.Time
}

func defaultWorkerPolicy() selection.Policy { return selection.Workers(selection.Oldest) }

func (w Workers) survey(now time.Time) (*fleet, error) {
	byName, err := roster.At(w.Owned, now)
	surge, unavailable, limitsErr := w.limits()
	room, roomErr := newRoom(failuredomain.Layout{Domains: w.Domains, Seed: w.Seed, Capacity: w.Capacity, Avoid: w.Avoid}, w.Setbacks, w.CannotCreate, now)
	if err := cmp.Or(validateReplicas(w.Replicas), err, limitsErr, roomErr,
		clock.NotNegative("JoinTimeout", w.JoinTimeout), clock.NotNegative("MinReady", w.MinReady), clock.NotNegative("DeletionTimeout", w.DeletionTimeout)); err != nil {
		return nil, err
	}
	w.JoinTimeout = cmp.Or(w.JoinTimeout, health.DefaultJoinTimeout)
	if w.Policy.IsZero() {
		w.Policy = defaultWorkerPolicy()
	}
	f := &fleet{Workers: w, now: now, byName: byName, surge: surge, floor: w.Replicas - unavailable, room: room}
	f.deleting, f.staying = split(w.Owned, filters.Deleting)
	f.outdated, f.upToDate = split(f.staying, filters.Outdated)
	f.awaiting = filters.Select(f.staying, state.AwaitsRepair)
	f.vacancy = room.vacancy(f.staying)
	f.spare = f.allowance()

	f.surplus = f.surplusVictims()
	f.shrinks = among(f.surplus[:min(len(f.surplus), max(0, f.excess()))], filters.Select(f.surplus, filters.Not(filters.Outdated)))
	if len(f.surplus) > 1 {
		f.surplus = f.Policy.Victims(f.pool(f.surplus), len(f.surplus)) // it was picked in parts
	}
	f.repairs, f.rollouts = filters.Select(f.awaiting, f.mayTouch), filters.Select(f.outdated, f.mayTouch)
	return f, f.ration()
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

func (w *Workers) isProtected(m *machine.Snapshot) bool { return w.Protected != nil && w.Protected(m) }

// mayTouch reports whether m may be repaired or replaced at all.
func (f *fleet) mayTouch(m *machine.Snapshot) bool { return !m.Unobservable && !f.isProtected(m) }

func (f *fleet) pool(candidates []*machine.Snapshot) selection.Pool {
	return selection.Pool{Owned: f.Owned, Candidates: candidates, Domains: f.Domains}
}
