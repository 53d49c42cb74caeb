package rollout

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// setbackPeriod returns how long placement avoids a domain in which a start failed. It outlasts a try in two others.
func setbackPeriod(joinTimeout time.Duration) time.Duration {
	return max(time.Hour, 3*min(joinTimeout, math.MaxInt64/3))
}

// Setbacks records, for each failure domain, when a machine last failed to start there.
//
// Say a new machine in zone c never works, and is repaired. The step records a setback for c. New machines
// then go to the other zones for an hour, or for three join timeouts if that is longer. If every zone with
// room has a setback, the one with the oldest is tried. A machine with no domain has its setback under "".
//
// The cause may be the configuration, and not the zone. So deleting an outdated machine
// that never started clears the setbacks from before the first machine of the new configuration.
// The cause may also be etcd, which takes no new member while a voter is down. So a control
// plane records none while one in another zone is down.
//
// While a pool waits for a new machine, and has setbacks in two domains or in its only one, its step is
// [Blocked]. It still tries again.
//
// A control plane keeps the setback for c until a machine works there. Once it has run out, the plan
// tries to move one machine back. If that start fails too, the plan removes the new machine and drops the setback.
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

// only returns a copy with the setbacks that match, or nil if there is none.
func (s Setbacks) only(match func(domain string, at time.Time) bool) Setbacks {
	kept := maps.Clone(s)
	if maps.DeleteFunc(kept, func(domain string, at time.Time) bool { return !match(domain, at) }); len(kept) == 0 {
		return nil
	}
	return kept
}

// setbacksAfter returns the record once these machines are deleted. Those that match isInnocent add nothing to it.
func (s *survey) setbacksAfter(record Setbacks, deleted []*machine.Snapshot, isInnocent filters.Func) Setbacks {
	old, current := split(filters.Select(deleted, s.hasNotStarted), filters.Outdated)
	var newSpec time.Time // the old spec may have caused each setback up to the first machine of the new one
	for _, m := range s.where(func(m *machine.Snapshot) bool { return len(old) > 0 && !m.Outdated && m.Created.After(old[0].Created) }) {
		newSpec = clock.Earliest(newSpec, m.Created)
	}
	next := record.only(func(_ string, at time.Time) bool { return len(old) == 0 || !newSpec.IsZero() && at.After(newSpec) })
	for _, m := range filters.Select(current, filters.And(s.awaitsRepair, filters.Not(isInnocent))) {
		if next == nil {
			next = Setbacks{}
		}
		next[m.FailureDomain] = s.now.UTC()
	}
	return next
}

// startsKeepFailing reports whether starts have failed in two domains, or in the only one that the
// starting machines could use. A setback no longer counts once a later machine has started there.
func (s *survey) startsKeepFailing(starting []*machine.Snapshot) bool {
	if len(s.room.setbacks) == 0 {
		return false
	}
	failing := maps.Clone(s.room.setbacks)
	for _, m := range s.where(filters.Not(s.hasNotStarted)) {
		for _, domain := range []string{m.FailureDomain, ""} {
			if !state.Started(m).Before(failing[domain]) {
				delete(failing, domain)
			}
		}
	}
	triesAgain := func(m *machine.Snapshot) bool {
		at, hasFailed := failing[m.FailureDomain]
		return hasFailed && !m.Created.Before(at)
	}
	if len(s.room.layout.Domains) == 0 {
		return len(failing) > 0
	}
	domains := s.room.domains()
	enough := min(2, len(domains))
	return len(slices.DeleteFunc(domains, func(domain string) bool { return failing[domain].IsZero() })) >= enough || slices.ContainsFunc(starting, triesAgain)
}
