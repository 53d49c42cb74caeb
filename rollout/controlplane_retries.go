package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file keeps count of a series of repairs, in which each replacement fails too.

func (s *survey) surveyRetries() error {
	// Bad limits are reported now, not on the day a machine first fails.
	if _, err := s.RetryLimits.MayRepair("", s.LastAttempt, s.now); err != nil || len(s.awaiting) == 0 {
		return err
	}
	s.retries = map[*machine.Snapshot]health.Retry{}
	for _, m := range s.awaiting {
		var err error
		if s.retries[m], err = s.RetryLimits.MayRepair(m.Name, s.attemptBefore(m), s.now); err != nil {
			return err
		}
	}
	return nil
}

// attemptBefore returns the attempt that a repair of m would be a retry of.
func (s *survey) attemptBefore(m *machine.Snapshot) health.Attempt {
	switch own, recorded := s.History[m.Name]; {
	case m.Outdated:
		return health.Attempt{} // a new configuration starts a new series
	case s.Replicas == 1:
		// The replacement is created before its attempt is made, so its own record is one behind.
		if latest := s.latestAttempt(s.now); latest.At.After(own.At) {
			return latest
		}
		return own
	case recorded:
		return own
	}
	// Two machines went, and the caller gave the record to the first replacement only.
	return s.latestAttempt(m.Created)
}

// latestAttempt returns the last known attempt that was made by the given time.
func (s *survey) latestAttempt(by time.Time) (latest health.Attempt) {
	for _, a := range slices.AppendSeq([]health.Attempt{s.LastAttempt}, maps.Values(s.History)) {
		if !a.At.After(by) && cmp.Or(a.At.Compare(latest.At), cmp.Compare(a.Retries, latest.Retries)) > 0 {
			latest = a
		}
	}
	return latest
}

// attemptOn returns the record of repairing m. It will overwrite LastAttempt. If no machine
// has been created since then, none carries that count yet, and this record must.
func (s *survey) attemptOn(m *machine.Snapshot) health.Attempt {
	attempt, last := s.retries[m].Attempt, s.LastAttempt
	replaced := slices.ContainsFunc(s.Owned, func(o *machine.Snapshot) bool { return !o.Created.Before(last.At) })
	// The survey has checked these inputs.
	if next, _ := s.RetryLimits.MayRepair(m.Name, last, s.now); !replaced && !m.Outdated && next.Reason != health.ReasonFirstAttempt {
		attempt.Retries = max(attempt.Retries, last.Retries)
	}
	return attempt
}
