package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file keeps count of a series of repairs, in which each replacement fails too.

func (s *survey) surveyRetries() error {
	// Bad limits are reported now, not on the day a machine first fails.
	_, err := s.plan.RetryLimits.MayRepair("", s.plan.LastAttempt, s.now)
	s.retries = map[*machine.Snapshot]health.Retry{}
	for _, m := range s.where(state.AwaitsRepair) {
		if err == nil {
			s.retries[m], err = s.plan.RetryLimits.MayRepair(m.Name, s.attemptBefore(m), s.now)
		}
	}
	return err
}

// attemptBefore returns the attempt that a repair of m would be a retry of.
func (s *survey) attemptBefore(m *machine.Snapshot) health.Attempt {
	record := s.recordOf(m)
	// An earlier machine with this record works. That one was the replacement, and m came from a scale-up.
	endedSeries := func(o *machine.Snapshot) bool {
		return o.Created.Before(m.Created) && s.isSound(o) && !state.AwaitsRepair(o) && s.recordOf(o).At.Equal(record.At)
	}
	switch latest := s.latestAttempt(s.now); {
	case m.Outdated:
		return health.Attempt{} // a new configuration starts a new series
	case s.replicas == 1 && latest.At.After(record.At):
		return latest // the replacement is created before its attempt is made, so its own record is one behind
	case s.replicas > 1 && slices.ContainsFunc(s.owned, endedSeries):
		return health.Attempt{}
	}
	return record
}

func (s *survey) recordOf(m *machine.Snapshot) health.Attempt {
	if own, recorded := s.plan.History[m.Name]; recorded {
		return own
	}
	// Two machines went, and the caller gave the record to the first replacement only.
	return s.latestAttempt(m.Created)
}

// latestAttempt returns the last known attempt that was made by the given time.
func (s *survey) latestAttempt(by time.Time) (latest health.Attempt) {
	for _, a := range slices.AppendSeq([]health.Attempt{s.plan.LastAttempt}, maps.Values(s.plan.History)) {
		if !a.At.After(by) && cmp.Or(a.At.Compare(latest.At), cmp.Compare(a.Retries, latest.Retries)) > 0 {
			latest = a
		}
	}
	return latest
}

// attemptOn returns the record of repairing m. It will overwrite LastAttempt. If no machine
// has been created since then, none carries that count yet, and this record must.
func (s *survey) attemptOn(m *machine.Snapshot) health.Attempt {
	attempt, last := s.retries[m].Attempt, s.plan.LastAttempt
	replaced := slices.ContainsFunc(s.owned, func(o *machine.Snapshot) bool { return !o.Created.Before(last.At) })
	// The survey has checked these inputs.
	if next, _ := s.plan.RetryLimits.MayRepair(m.Name, last, s.now); !replaced && !m.Outdated && next.Reason != health.ReasonFirstAttempt {
		attempt.Retries = max(attempt.Retries, last.Retries)
	}
	return attempt
}
