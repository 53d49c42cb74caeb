package rollout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/books"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A crew is a pool of workers, with defaults filled in, and the terms that its rules use.
type crew struct {
	pool
	plan  Workers
	peers []*machine.Snapshot // without the pool's own machines

	staying            []*machine.Snapshot
	outdated, upToDate []*machine.Snapshot // of those staying

	surge, unavailable int
	vacancy            vacancy
	doubt              hold      // see suspectWipe
	spare              allowance // before any deletion

	repairs, rollouts agenda
	surplus           agenda // of rules 1 and 3
	outdatedSurplus   agenda // goes by rule 3 if something slows the rollout, and by rule 5 otherwise
	passedOver        agenda // asked to be deleted, but no part of the surplus

	// The gates leave these.
	heldLaunches int                 // machines that failed to join and cannot be repaired; each is a replacement still missing
	isSlowed     bool                // by more than the floor and the ceiling
	replaced     []*machine.Snapshot // the machines that earn a surge
	repaired     []*machine.Snapshot // those of them that await repair
}

func defaultWorkerPolicy() selection.Policy { return selection.Workers(selection.Oldest) }

func (w Workers) survey(now time.Time) (planner, error) {
	c := &crew{plan: w, pool: pool{
		now: now, owned: roster.Present(w.Owned), replicas: w.Replicas, policy: w.Policy, paused: w.Paused, ownerDeleting: w.Deleting,
		minReady: w.MinReady, joinTimeout: w.JoinTimeout, deletionTimeout: w.DeletionTimeout, updateTimeout: w.UpdateTimeout, inPlace: w.InPlace,
		room: room{failuredomain.Layout{Domains: w.Domains, Seed: w.Seed, Capacity: w.Capacity, Avoid: w.Avoid}, w.Setbacks, w.CannotCreate},
	}}
	err := cmp.Or(c.prepare(defaultWorkerPolicy(), w.Check), c.readLimits())
	if err != nil {
		return nil, err
	}
	if c.plan.Protected = c.forCaller(w.Protected); w.Rebalance {
		c.rebalance(c.surge, c.plan.Protected)
	}
	// A namesake created at another time is another machine, and stays to be reported.
	c.peers = filters.Select(w.Peers, func(m *machine.Snapshot) bool {
		return c.byName[m.Name] == nil || !c.byName[m.Name].Created.Equal(m.Created)
	})
	c.staying = slices.DeleteFunc(slices.Clone(c.owned), filters.Deleting)
	c.outdated, c.upToDate = split(c.staying, filters.Outdated)
	c.suspectWipe()
	c.vacancy = c.room.vacancy(c.staying)
	c.spare = c.allowance(c.unavailable)
	c.books, err = books.Open(health.Ledger{Machines: slices.Concat(c.owned, c.peers), Budgets: w.Budgets, Breakers: w.Breakers, JoinTimeout: c.joinTimeout}, c.forBooks(), now)
	return c, err
}

// suspectWipe allows for a pool in which no machine has joined. Its statuses may have been wiped, so
// any machine may work. A young one may soon show that. Of the outdated ones, the oldest most likely do.
func (c *crew) suspectWipe() {
	if c.replicas == 0 || slices.ContainsFunc(c.staying, filters.Joined) {
		return
	}
	c.doubt = c.joins(filters.Select(c.staying, c.isYoung))
	c.doubt.about = nil
	newestFirst := selection.Highest(selection.ReasonNewest, func(m *machine.Snapshot) int64 {
		if !m.Outdated {
			return math.MinInt64
		}
		return m.Created.Unix()
	})
	c.policy, _ = selection.New(slices.Insert(c.policy.Rules(), 0, newestFirst)...) // each rule has passed before
}

func (c *crew) readLimits() (err error) {
	if c.surge, err = c.plan.MaxSurge.Of(c.replicas, health.RoundUp); err != nil {
		return fmt.Errorf("MaxSurge: %w", err)
	}
	if c.unavailable, err = c.plan.MaxUnavailable.Of(c.replicas, health.RoundDown); err != nil {
		return fmt.Errorf("MaxUnavailable: %w", err)
	}
	if c.surge == 0 && c.unavailable == 0 {
		c.unavailable = 1
	}
	return nil
}

func (c *crew) writeAgenda(onlyRepairs bool) {
	c.repairs = agendaOf(health.KindRepair, filters.Select(c.staying, state.AwaitsRepair))
	c.heldLaunches = 0
	if !onlyRepairs {
		c.rollouts = agendaOf(health.KindRollout, c.outdated)
		c.chooseSurplus()
	}
}

func (c *crew) holes() int {
	if c.suspension().reason != "" {
		return 0
	}
	return max(0, min(c.replicas-len(c.owned), c.vacancy.free))
}

func (c *crew) agenda() agenda {
	return slices.Concat(c.repairs, c.surplus, c.outdatedSurplus, c.rollouts)
}

func (c *crew) countsTowardFloor(m *machine.Snapshot) bool {
	return state.InService(m) && !c.isUnproven(m)
}

func (c *crew) isWarming(m *machine.Snapshot) bool { return c.isUnproven(m) && state.InService(m) }
