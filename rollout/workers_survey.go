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
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A workerPlanner is a survey, with the facts that only a pool of workers has.
type workerPlanner struct {
	survey
	plan Workers

	staying      []*machine.Snapshot // not deleting
	old, current []*machine.Snapshot // of those, the ones that need a rollout, and the others

	maxSurge, maxUnavailable int
	vacancy                  vacancy
	wipe                     hold // see suspectWipe
}

func (w Workers) survey(now time.Time) (planner, error) {
	p := &workerPlanner{plan: w, survey: survey{
		now: now, owned: roster.Present(w.Owned), replicas: w.Replicas, policy: w.Policy, inPlace: w.InPlace, pause: pauseOf(w.Paused, w.Deleting),
		timeouts: timeouts{w.MinReady, w.JoinTimeout, w.DeletionTimeout, w.UpdateTimeout},
		room:     room{failuredomain.Layout{Domains: w.Domains, Seed: w.Seed, Capacity: w.Capacity, Avoid: w.Avoid}, w.Setbacks, w.CannotCreate},
	}}
	if err := cmp.Or(p.prepare(selection.Workers(selection.Oldest), w.Check), p.readLimits()); err != nil {
		return nil, err
	}
	if w.Rebalance {
		p.findMisplaced(p.maxSurge, w.Protected)
	}
	p.staying = slices.DeleteFunc(slices.Clone(p.owned), filters.Deleting)
	p.old, p.current = split(p.staying, p.needsRollout)
	p.vacancy = p.room.vacancy(p.staying)
	p.suspectWipe()
	p.findExtras(filters.Not(filters.Or(filters.Deleting, filters.Unobservable, w.Protected)))
	return p, p.openBook(w.Budgets, w.Breakers)
}

func (p *workerPlanner) readLimits() (err error) {
	if p.maxSurge, err = p.plan.MaxSurge.Of(p.replicas, health.RoundUp); err != nil {
		return fmt.Errorf("MaxSurge: %w", err)
	}
	if p.maxUnavailable, err = p.plan.MaxUnavailable.Of(p.replicas, health.RoundDown); err != nil {
		return fmt.Errorf("MaxUnavailable: %w", err)
	}
	if p.maxSurge == 0 && p.maxUnavailable == 0 {
		p.maxUnavailable = 1
	}
	return nil
}

// suspectWipe allows for a pool in which no machine has joined. Its statuses may have been wiped, so
// any machine may work. A young one may soon show that. Of the outdated ones, the oldest most likely do.
func (p *workerPlanner) suspectWipe() {
	if p.replicas == 0 || slices.ContainsFunc(p.staying, filters.Joined) {
		return
	}
	p.wipe = p.joins(filters.Select(p.staying, p.isYoung))
	p.wipe.about = nil
	newestFirst := selection.Highest(selection.ReasonNewest, func(m *machine.Snapshot) int64 {
		if !m.Outdated {
			return math.MinInt64
		}
		return m.Created.Unix()
	})
	p.policy, _ = selection.New(slices.Insert(p.policy.Rules(), 0, newestFirst)...) // each rule has passed before
}

func (p *workerPlanner) holes() int {
	if !p.pause.isZero() {
		return 0
	}
	return max(0, min(p.replicas-len(p.owned), p.vacancy.free))
}

func (p *workerPlanner) isProtected(m *machine.Snapshot) bool {
	return p.plan.Protected != nil && p.plan.Protected(m)
}

func (p *workerPlanner) countsTowardFloor(m *machine.Snapshot) bool {
	return p.isInService(m) && !p.isUnproven(m)
}

func (p *workerPlanner) isWarming(m *machine.Snapshot) bool {
	return p.isUnproven(m) && p.isInService(m)
}
