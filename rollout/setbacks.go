package rollout

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
)

// setbackPeriod is how long placement avoids a domain in which a launch failed.
const setbackPeriod = time.Hour

// Setbacks records, for each failure domain, when a machine last failed to start there.
//
// Say a new machine in zone c never joins, and is repaired. The step records a setback
// for c. For the next hour, new machines go to the other zones. If every zone with room has
// a setback, the one with the oldest is tried.
//
// The cause may be the configuration, and not the zone. So deleting an outdated machine
// that never joined clears the setbacks from before the first machine of the new configuration.
// The cause may also be etcd, which takes no new member while a voter is down. So a control
// plane records none while one in another zone is down.
//
// Store [Step.Setbacks] before you carry the step out, and pass it to the next plan.
// Its JSON form suits an annotation: {"c":"2026-06-01T00:00:00Z"}.
type Setbacks map[string]time.Time

// With returns a copy of s with a setback for the domain. Use it when
// your cloud says that a zone is out of capacity.
func (s Setbacks) With(domain string, at time.Time) Setbacks {
	with := Setbacks{}
	maps.Copy(with, s)
	with[domain] = at
	return with
}

// UnmarshalJSON replaces s. After an error, s is as it was.
func (s *Setbacks) UnmarshalJSON(data []byte) error {
	var read map[string]time.Time
	if err := json.Unmarshal(data, &read); err != nil {
		return fmt.Errorf("rollout: Setbacks: want an object of domains and times: %w", err)
	}
	if err := Setbacks(read).validate(); err != nil {
		return fmt.Errorf("rollout: %w", err)
	}
	*s = read
	return nil
}

func (s Setbacks) validate() error {
	for _, domain := range slices.Sorted(maps.Keys(s)) {
		if s[domain].IsZero() {
			return fmt.Errorf("Setbacks[%q] is the zero time", domain)
		}
	}
	return nil
}

// inForce returns a copy without the setbacks that have run out, or nil if none is left.
func (s Setbacks) inForce(now time.Time) Setbacks {
	kept := maps.Clone(s)
	if maps.DeleteFunc(kept, func(_ string, at time.Time) bool { return !now.Before(at.Add(setbackPeriod)) }); len(kept) == 0 {
		return nil
	}
	return kept
}

// setbacksAfter returns the record as it stands once the step is carried out.
func (s *survey) setbacksAfter(step Step, domainIsInnocent filters.Func) Setbacks {
	next := Setbacks{}
	maps.Copy(next, s.room.setbacks)
	old, current := split(filters.Select(step.Machines, filters.Not(filters.Joined)), filters.Outdated)
	if len(old) > 0 {
		// The old spec may have caused each setback up to the first machine of the new one.
		var newSpec time.Time
		for _, m := range s.owned {
			if !s.needsRollout(m) && m.Created.After(old[0].Created) {
				newSpec = clock.Earliest(newSpec, m.Created)
			}
		}
		maps.DeleteFunc(next, func(_ string, at time.Time) bool { return newSpec.IsZero() || !at.After(newSpec) })
	}
	for _, m := range filters.Select(current, filters.Not(domainIsInnocent)) {
		if step.Repair && m.FailureDomain != "" {
			next[m.FailureDomain] = s.now.UTC()
		}
	}
	return next.inForce(s.now)
}
