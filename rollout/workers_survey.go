package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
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

// A workerPlanner is a survey, with the facts that only a pool of workers has.
type workerPlanner struct {
	survey
	plan Workers

	staying      []*machine.Snapshot // not deleting
	old, current []*machine.Snapshot // of those, the ones that need a rollout, and the others
	awaiting     []*machine.Snapshot // repair, even if they are deleting

	maxSurge, maxUnavailable int
	ceiling                  int // how far above Replicas a surge or a move may take the pool
	vacancy                  vacancy
	nextStart                time.Time // above Replicas: when the first machine that is starting runs out of time
	wipe                     hold      // see suspectOutage
	oldNodesReport           bool      // an outdated machine has a healthy Node, so the caller fills that field
}

func (w Workers) survey(now time.Time) (planner, error) {
	if w.Fixed {
		w.MaxSurge, w.Rebalance = health.Limit{}, false
	}
	p := &workerPlanner{plan: w, survey: survey{
		now: now, owned: roster.Present(w.Owned), replicas: w.Replicas, policy: w.Policy, pause: pauseOf(w.Paused, w.Deleting),
		inPlace: w.InPlace, fixed: w.Fixed, specChanged: w.SpecChanged, observedSince: w.ObservedSince,
		timeouts: timeouts{minReady: w.MinReady, join: w.JoinTimeout, deletion: w.DeletionTimeout, update: w.UpdateTimeout},
		room:     room{layout: failuredomain.Layout{Domains: w.Domains, Seed: w.Seed, Capacity: w.Capacity, Avoid: w.Avoid}, record: w.Setbacks, cannotCreate: w.CannotCreate},
	}}
	if err := cmp.Or(p.prepare(selection.Workers(selection.Oldest), w.Check), p.readLimits()); err != nil {
		return nil, err
	}
	p.staying = slices.DeleteFunc(slices.Clone(p.owned), filters.Deleting)
	if p.replicas == 0 && !w.ScaleToZero && p.pause.isZero() && slices.ContainsFunc(p.staying, filters.Not(filters.DeleteRequested)) {
		return nil, errors.New("Replicas is 0, which would delete every machine: set Replicas, or ScaleToZero if you mean it")
	}
	p.oldNodesReport = slices.ContainsFunc(p.staying, filters.And(filters.Outdated, filters.Node(machine.Healthy)))
	p.awaiting = p.where(p.awaitsRepair)
	p.room.dead = p.deadDomains()
	if p.ceiling = p.maxSurge; w.Rebalance {
		p.ceiling = max(1, p.maxSurge)
		p.rebalance(p.ceiling, w.Protected)
	}
	p.old, p.current = split(p.staying, p.needsRollout)
	p.vacancy = p.room.vacancy(p.staying)
	if len(p.staying) > p.replicas {
		p.nextStart = p.joins(filters.Select(p.staying, filters.And(p.isJoining, p.hasNotStarted))).until
	}
	for _, m := range filters.Select(p.awaiting, filters.Not(filters.Deleting)) {
		p.changeAt = clock.Earliest(p.changeAt, p.blip(m).until)
	}
	p.suspectOutage()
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

// deadDomains returns the domains in which two or more machines await repair and none works, if one works elsewhere.
func (p *workerPlanner) deadDomains() []string {
	awaiting, alive := map[string]int{}, map[string]bool{}
	for _, m := range p.awaiting {
		awaiting[m.FailureDomain]++
	}
	if len(awaiting) == 0 {
		return nil
	}
	for _, m := range filters.Select(p.staying, p.isInService) {
		alive[m.FailureDomain] = true
	}
	maps.DeleteFunc(awaiting, func(domain string, n int) bool { return n < 2 || alive[domain] || len(alive) == 0 })
	return slices.Collect(maps.Keys(awaiting))
}

// suspectOutage allows for a pool in which no machine seems to work. Of its outdated machines, the oldest worked last.
// If none has even joined, the statuses may have been wiped. A young machine may then soon show that it works.
func (p *workerPlanner) suspectOutage() {
	isWiped := !slices.ContainsFunc(p.staying, filters.Joined)
	isOut := !slices.ContainsFunc(p.staying, filters.Or(p.isAvailable, filters.Not(filters.Outdated)))
	if p.replicas == 0 || !isWiped && !isOut {
		return
	}
	if isWiped {
		p.wipe = p.joins(filters.Select(p.staying, p.isYoung))
		p.wipe.about = nil
	}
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

func (p *workerPlanner) unfinished() []*machine.Snapshot { return nil }

func (p *workerPlanner) isProtected(m *machine.Snapshot) bool {
	return p.plan.Protected != nil && p.plan.Protected(m)
}

func (p *workerPlanner) isAvailable(m *machine.Snapshot) bool {
	return p.finding(m).Available(m) && !p.isUnheardOf(m)
}

func (p *workerPlanner) isInService(m *machine.Snapshot) bool {
	return p.finding(m).InService(m) && !p.isUnheardOf(m)
}

// isUnheardOf reports whether m has no status, though a machine that it would relieve has. The new spec may have broken it.
func (p *workerPlanner) isUnheardOf(m *machine.Snapshot) bool {
	return p.oldNodesReport && m.Node == machine.Unreported && !m.Outdated
}

func (p *workerPlanner) countsTowardFloor(m *machine.Snapshot) bool {
	return p.isInService(m) && !p.isUnproven(m)
}

func (p *workerPlanner) isWarming(m *machine.Snapshot) bool {
	return p.isUnproven(m) && p.isInService(m)
}

// blip holds a machine that was only asked to be repaired, and has just begun to fail. It may still work.
// With no Since, that lasts while a replacement is starting.
func (p *workerPlanner) blip(m *machine.Snapshot) hold {
	if !m.RepairRequested || !p.awaitsRepair(m) || p.failsCheck(m) || !m.Joined || m.NodeDeleted || !state.Failing(m) {
		return hold{}
	}
	ends := cmp.Or(p.graceEnds(m, state.Grace), p.nextStart)
	return hold{reason: ReasonGrace, until: ends}.onlyIf(p.now.Before(ends))
}
