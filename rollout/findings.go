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
	misplaced map[string]bool // by name
	changeAt  time.Time       // when time alone might change any of these
}

func (f *findings) finding(m *machine.Snapshot) state.Finding { return f.found[m] }
func (f *findings) isMisplaced(m *machine.Snapshot) bool      { return f.misplaced[m.Name] }

// judge gives each machine its verdict.
func (s *survey) judge(check health.Check) error {
	check.StartupTimeout = cmp.Or(check.StartupTimeout, s.join)
	if _, err := check.Judge(nil, s.now); err != nil {
		return fmt.Errorf("Check: %w", err)
	}
	s.verdicts, s.found = make(map[string]health.Verdict, len(s.owned)), make(map[*machine.Snapshot]state.Finding, len(s.owned))
	for i, m := range s.owned {
		// No timeout runs during an update, so a machine has its full time to come back.
		sinceUpdate := check
		sinceUpdate.ObservedSince = clock.Latest(check.ObservedSince, m.UpdatedAt)
		report, _ := sinceUpdate.Judge(s.owned[i:i+1], s.now) // both the check and the machine have passed
		v := report.Verdicts[0]
		s.verdicts[m.Name], s.found[m], s.changeAt = v, s.findingOf(v), clock.Earliest(s.changeAt, v.RecheckAt)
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

// rankAs lets the policy see a finding. If the policy has the presets' rule of this name, that rule now puts first what matches.
func (s *survey) rankAs(name selection.Reason, match filters.Func) {
	rules := s.policy.Rules()
	if i := slices.IndexFunc(rules, func(r selection.Rule) bool { return r.Name() == name }); i >= 0 {
		rules[i] = selection.First(name, match)
		s.policy, _ = selection.New(rules...) // each name has passed before
	}
}

// findMisplaced finds the machines that must move. None moves toward a domain that has a setback.
func (s *survey) findMisplaced(surge int, protected filters.Func) {
	if len(s.where(filters.Not(filters.Deleting)))-surge > s.replicas {
		return // a scale-down comes first
	}
	leaving, settled := split(s.owned, func(m *machine.Snapshot) bool {
		return m.Outdated || m.AwaitingRepair || s.finding(m).CallsForRepair() || filters.Deleting(m)
	})
	layout := s.room.layout
	spread := selection.Pool{
		Owned: settled, Candidates: filters.Select(settled, filters.Not(protected)), Domains: layout.Domains,
		Capacity: maps.Clone(layout.Capacity), Avoid: slices.AppendSeq(slices.Clone(layout.Avoid), maps.Keys(s.room.setbacks)),
	}
	for _, m := range leaving { // each has a host until it goes
		if spread.Capacity[m.FailureDomain] > 0 {
			spread.Capacity[m.FailureDomain]--
		}
	}
	misplaced, _ := s.policy.Misplaced(spread, s.replicas) // the input has passed
	s.misplaced = map[string]bool{}
	for _, m := range filters.Select(misplaced, filters.And(filters.Joined, filters.Not(protected))) { // no launch is wasted
		s.misplaced[m.Name] = true
	}
	s.rankAs(selection.ReasonOutdated, s.needsRollout)
	for _, at := range s.room.setbacks {
		s.changeAt = clock.Earliest(s.changeAt, at.Add(setbackPeriod))
	}
}
