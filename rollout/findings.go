package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// findings is what a plan finds out by itself, under Check and Rebalance.
type findings struct {
	verdicts  map[string]health.Verdict // by name; nil without a Check
	found     map[*machine.Snapshot]state.Finding
	misplaced map[*machine.Snapshot]bool
	changeAt  time.Time // when time alone might change any of these
}

func (f *findings) finding(m *machine.Snapshot) state.Finding { return f.found[m] }
func (f *findings) isMisplaced(m *machine.Snapshot) bool      { return f.misplaced[m] }

// judge gives each machine its verdict.
func (s *survey) judge(check health.Check) error {
	check.StartupTimeout = cmp.Or(check.StartupTimeout, s.join)
	s.start, s.observedSince = max(s.join, check.StartupTimeout), clock.Latest(s.observedSince, check.ObservedSince)
	if _, err := check.Judge(nil, s.now); err != nil {
		return fmt.Errorf("Check: %w", err)
	}
	s.verdicts, s.found = make(map[string]health.Verdict, len(s.owned)), make(map[*machine.Snapshot]state.Finding, len(s.owned))
	for i, m := range s.owned {
		own := check
		own.ObservedSince = clock.Latest(s.observedSince, m.UpdatedAt) // no timeout runs during an update
		report, _ := own.Judge(s.owned[i:i+1], s.now)                  // both the check and the machine have passed
		v := report.Verdicts[0]
		s.verdicts[m.Name], s.found[m], s.changeAt = v, s.findingOf(v), clock.Earliest(s.changeAt, v.RecheckAt)
		if s.found[m] == state.Faulty && s.isStillStarting(m) {
			s.found[m], s.changeAt = state.Doubtful, clock.Earliest(s.changeAt, state.Started(m).Add(s.start))
		}
	}
	// A faulty machine ranks as if it had failed any other health check.
	s.rankAs(selection.ReasonUnhealthy, filters.Or(state.Unhealthy, s.isFaulty))
	s.rankAs(selection.ReasonDegraded, filters.Or(state.Degraded, s.isFaulty))
	s.rankAs(selection.ReasonNotReady, filters.And(state.NotReady, filters.Not(s.isFaulty)))
	return nil
}

func (s *survey) findingOf(v health.Verdict) state.Finding {
	switch m := v.Machine; {
	case v.State == health.Healthy:
		return state.Well
	case v.State != health.Unhealthy, m.Updating && !s.isPast(s.updateEnds(m)):
		return state.Doubtful
	case len(v.Causes) == 1 && v.Reason == health.ReasonRepairRequested:
		return state.Requested
	}
	return state.Faulty
}

// isStillStarting reports whether m has a node that is not ready yet, and time left for that. No condition cuts that time short.
func (s *survey) isStillStarting(m *machine.Snapshot) bool {
	return m.Joined && !m.NodeDeleted && !m.RepairRequested && s.hasNotStarted(m) && s.now.Before(state.Started(m).Add(s.start))
}

// awaitsTimeout reports whether time alone will get the machine repaired, unless it recovers.
func awaitsTimeout(v health.Verdict) bool {
	return v.State == health.Suspect && !v.RecheckAt.IsZero() && !v.Machine.RepairExempt
}

// rankAs lets the policy see a finding. If the policy has the presets' rule of this name, that rule now puts first what matches.
func (s *survey) rankAs(name selection.Reason, match filters.Func) {
	rules := s.policy.Rules()
	if i := slices.IndexFunc(rules, func(r selection.Rule) bool { return r.Name() == name }); i >= 0 {
		rules[i] = selection.First(name, match)
		s.policy, _ = selection.New(rules...) // each name has passed before
	}
}

// rebalance finds the machines that must move. It looks again when a setback runs out.
func (s *survey) rebalance(surge int, protected filters.Func) {
	s.move(s.findMisplaced(surge, protected)...)
	s.changeAt = clock.Earliest(s.changeAt, s.room.nextExpiry())
}

// move notes the machines as misplaced. They then rank as outdated ones do.
func (s *survey) move(machines ...*machine.Snapshot) {
	if len(machines) > 0 {
		s.misplaced = setOf(machines)
		s.rankAs(selection.ReasonOutdated, s.needsRollout)
	}
}

// findMisplaced returns the machines that have a better domain to go to, in policy order. None with a setback is better.
func (s *survey) findMisplaced(surge int, protected filters.Func) []*machine.Snapshot {
	if len(s.where(filters.Not(filters.Deleting)))-surge > s.replicas {
		return nil // a scale-down comes first
	}
	leaving, settled := split(s.owned, filters.Or(filters.Outdated, filters.Deleting, s.awaitsRepair))
	layout := s.room.layout
	spread := selection.Pool{
		Owned: settled, Candidates: filters.Select(settled, filters.Not(protected)), Domains: layout.Domains,
		Capacity: maps.Clone(layout.Capacity), Avoid: slices.AppendSeq(slices.Concat(layout.Avoid, s.room.dead), maps.Keys(s.room.setbacks)),
	}
	for _, m := range leaving { // each has a host until it goes
		if spread.Capacity[m.FailureDomain] > 0 {
			spread.Capacity[m.FailureDomain]--
		}
	}
	misplaced, _ := s.policy.Misplaced(spread, s.replicas)                                // the input has passed
	return filters.Select(misplaced, filters.Not(filters.Or(s.hasNotStarted, protected))) // no launch is wasted
}
