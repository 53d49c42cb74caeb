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

func (p *controlPlanePlanner) surveyRetries() error {
	// Bad limits are reported now, not on the day a machine first fails.
	_, err := p.plan.RetryLimits.MayRepair("", p.plan.LastAttempt, p.now)
	p.retries = map[*machine.Snapshot]health.Retry{}
	for _, m := range p.where(p.awaitsRepair) {
		if err == nil {
			p.retries[m], err = p.mayRepair(m)
		}
	}
	return err
}

func (p *controlPlanePlanner) mayRepair(m *machine.Snapshot) (health.Retry, error) {
	limits, last := p.plan.RetryLimits, p.plan.LastAttempt
	if last.Machine != m.Name || m.Created.After(last.At) || p.needsRollout(m) {
		return limits.MayRepair(m.Name, p.attemptBefore(m), p.now)
	}
	// The record was stored, and then the deletion failed. So this is the same attempt again.
	if limits.RetryPeriod, last.Retries = 0, last.Retries-1; last.Retries < 0 {
		last = health.Attempt{}
	}
	return limits.MayRepair(m.Name, last, p.now)
}

// attemptBefore returns the attempt that a repair of m would be a retry of.
func (p *controlPlanePlanner) attemptBefore(m *machine.Snapshot) health.Attempt {
	record := p.recordOf(m)
	// An earlier machine with this record works. That one was the replacement, and m came from a scale-up.
	endedSeries := func(o *machine.Snapshot) bool {
		return o.Created.Before(m.Created) && p.isSound(o) && !p.awaitsRepair(o) && p.recordOf(o).At.Equal(record.At)
	}
	switch latest := p.latestAttempt(p.now); {
	case p.needsRollout(m):
		return health.Attempt{} // a new configuration starts a new series
	case p.replicas == 1 && latest.At.After(record.At):
		return latest // the replacement is created before its attempt is made, so its own record is one behind
	case p.replicas > 1 && slices.ContainsFunc(p.owned, endedSeries):
		return health.Attempt{}
	}
	return record
}

func (p *controlPlanePlanner) recordOf(m *machine.Snapshot) health.Attempt {
	if own, recorded := p.plan.History[m.Name]; recorded {
		return own
	}
	// Two machines went, and the caller gave the record to the first replacement only.
	return p.latestAttempt(m.Created)
}

// latestAttempt returns the last known attempt that was made by the given time.
func (p *controlPlanePlanner) latestAttempt(by time.Time) (latest health.Attempt) {
	for _, a := range slices.AppendSeq([]health.Attempt{p.plan.LastAttempt}, maps.Values(p.plan.History)) {
		if !a.At.After(by) && cmp.Or(a.At.Compare(latest.At), cmp.Compare(a.Retries, latest.Retries)) > 0 {
			latest = a
		}
	}
	return latest
}

// attemptOn returns the record of repairing m. It will overwrite LastAttempt. If no machine
// has been created since then, none carries that count yet, and this record must.
func (p *controlPlanePlanner) attemptOn(m *machine.Snapshot) health.Attempt {
	attempt, last := p.retries[m].Attempt, p.plan.LastAttempt
	replaced := slices.ContainsFunc(p.owned, func(o *machine.Snapshot) bool { return !o.Created.Before(last.At) })
	// The survey has checked these inputs.
	if next, _ := p.plan.RetryLimits.MayRepair(m.Name, last, p.now); !replaced && !p.needsRollout(m) && next.Reason != health.ReasonFirstAttempt {
		attempt.Retries = max(attempt.Retries, last.Retries)
	}
	return attempt
}
