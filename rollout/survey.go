package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A survey is the first stage of either planner: the checked input, and the facts about each
// machine. The later stages read it, and never change it.
type survey struct {
	now      time.Time
	owned    []*machine.Snapshot // the caller's own
	replicas int
	policy   selection.Policy
	room     room
	book     ledger.Book

	inPlace     filters.Func
	fixed       bool
	specChanged time.Time

	pause    hold // on everything, while the owner takes no step
	fallback hold // on the rollout; see findFallback

	observedSince time.Time // no timeout starts before it

	timeouts
	findings
	extras
}

type timeouts struct {
	minReady, join, deletion, update time.Duration

	start time.Duration // the longer of the join timeout and the check's StartupTimeout
	boot  time.Duration // what a warm-up allows for the boot of a machine that has no Since
}

// prepare checks the settings, fills in their defaults, and runs the check if there is one.
func (s *survey) prepare(defaultPolicy selection.Policy, check *health.Check) error {
	if s.fixed {
		s.replicas, s.room.cannotCreate = len(s.where(filters.Not(filters.Deleting))), "the fleet is fixed"
		if s.inPlace == nil {
			s.inPlace = filters.Outdated
		}
	}
	if s.replicas < 0 {
		return fmt.Errorf("Replicas %d is negative", s.replicas)
	}
	if s.policy.IsZero() {
		s.policy = defaultPolicy
	}
	s.join, s.deletion, s.update = cmp.Or(s.join, health.DefaultJoinTimeout), cmp.Or(s.deletion, time.Hour), cmp.Or(s.update, state.UpdateTimeout)
	s.start = s.join
	_, err := roster.At(s.owned, s.now)
	err = cmp.Or(err, s.room.prepare(s.now, s.join), clock.NotNegative("JoinTimeout", s.join), clock.NotNegative("MinReady", s.minReady),
		clock.NotNegative("DeletionTimeout", s.deletion), clock.NotNegative("UpdateTimeout", s.update))
	if err == nil && check != nil {
		err = s.judge(*check)
	}
	s.fallback = s.findFallback()
	return err
}

func pauseOf(paused, ownerDeleting bool) hold {
	return gravest(hold{reason: ReasonPaused}.onlyIf(paused), hold{reason: ReasonOwnerDeleting}.onlyIf(ownerDeleting))
}

// openBook has the plan's own budgets and breakers count its machines.
func (s *survey) openBook(budgets []health.Budget, breakers []health.Breaker) (err error) {
	s.book, err = health.Ledger{Machines: s.owned, Budgets: budgets, Breakers: breakers, JoinTimeout: s.join}.Open(ledger.View{Now: s.now, Finding: s.finding, Deadline: s.workEnds})
	return err
}

func (s *survey) surveyed() *survey { return s }

func (s *survey) where(f filters.Func) []*machine.Snapshot { return filters.Select(s.owned, f) }

// choosing returns the input for a choice among candidates, once the machines in gone have left.
func (s *survey) choosing(candidates []*machine.Snapshot, gone ...*machine.Snapshot) selection.Pool {
	return selection.Pool{Owned: without(s.owned, gone), Candidates: candidates, Domains: s.room.layout.Domains}
}

// excess returns how many machines make a scale-down. Say Replicas is 3, and the surge is 1. A fourth
// machine is the surge, if one of the four is up to date. Any more is a scale-down.
func (s *survey) excess(size, upToDate, surge int) int {
	return size - s.replicas - min(surge, upToDate)
}
