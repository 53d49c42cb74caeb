package health

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
)

// An Attempt records one repair by replacement. Store it, and attach it to the
// replacement. Pass it back if that machine needs repair in turn.
// The zero Attempt means that a machine replaced none.
type Attempt struct {
	_ [0]func()

	Machine string // the one that was repaired
	At      time.Time
	Retries int // zero for the first of a series
}

// RetryLimits slow or stop a series of repairs in which each replacement fails
// too. The zero value sets no limit.
type RetryLimits struct {
	_ [0]func()

	MaxRetries  *int          // after the first attempt; nil for no maximum
	RetryPeriod time.Duration // the least time between attempts

	// MinHealthyPeriod is how long after an attempt its series ends, so that the
	// next failure is a first attempt again. The default is one hour.
	MinHealthyPeriod time.Duration
}

// A Retry is the result of [RetryLimits.MayRepair].
type Retry struct {
	_ [0]func()

	Allowed   bool
	Reason    Reason
	Attempt   Attempt   // the record to store, if allowed
	RecheckAt time.Time // when the refusal ends, if not

	name string
}

// MayRepair says whether the named machine may be repaired, given the attempt that created it.
//
// Say MaxRetries is 1. Machine m1 fails, and m2 replaces it: that is the first attempt. If m2
// fails within the hour, m3 replaces it: that is retry 1. If m3 fails too, it stays for now.
//
// The first rule that applies decides:
//
//  1. There is no attempt, or its series has ended: allowed, as a first attempt.
//  2. The series has had its maximum of retries: refused until it ends.
//  3. The retry period has not passed: refused until it has.
//  4. Allowed, as a retry.
//
// It is an error if now is zero, or a period or count is negative.
func (l RetryLimits) MayRepair(name string, last Attempt, now time.Time) (Retry, error) {
	if err := l.validate(last, now); err != nil {
		return Retry{}, fmt.Errorf("health: %w", err)
	}
	seriesEnds, periodEnds := last.At.Add(cmp.Or(l.MinHealthyPeriod, time.Hour)), last.At.Add(l.RetryPeriod)
	switch {
	case last.At.IsZero() || !now.Before(seriesEnds):
		return Retry{name: name, Allowed: true, Reason: ReasonFirstAttempt, Attempt: Attempt{Machine: name, At: now}}, nil
	case l.MaxRetries != nil && last.Retries >= *l.MaxRetries:
		return Retry{name: name, Reason: ReasonRetryLimit, RecheckAt: seriesEnds}, nil
	case now.Before(periodEnds):
		return Retry{name: name, Reason: ReasonRetryPeriod, RecheckAt: clock.Earliest(periodEnds, seriesEnds)}, nil
	}
	return Retry{name: name, Allowed: true, Reason: ReasonRetry, Attempt: Attempt{Machine: name, At: now, Retries: last.Retries + 1}}, nil
}

func (l RetryLimits) validate(last Attempt, now time.Time) error {
	switch {
	case now.IsZero():
		return errors.New("now is the zero time")
	case l.MaxRetries != nil && *l.MaxRetries < 0:
		return fmt.Errorf("MaxRetries %d is negative", *l.MaxRetries)
	case last.Retries < 0:
		return fmt.Errorf("the attempt on %q: Retries %d is negative", last.Machine, last.Retries)
	}
	return cmp.Or(clock.NotNegative("RetryPeriod", l.RetryPeriod), clock.NotNegative("MinHealthyPeriod", l.MinHealthyPeriod))
}

// String explains the answer in one sentence.
func (r Retry) String() string {
	name := phrase.Name(r.name)
	switch {
	case r.Reason == ReasonRetry:
		return fmt.Sprintf("%s may be repaired: this is retry %d.", name, r.Attempt.Retries)
	case r.Allowed:
		return name + " may be repaired: this is a first attempt."
	case r.Reason == ReasonRetryLimit:
		return name + " may not be repaired before " + phrase.Time(r.RecheckAt) + ": its retries are used up."
	}
	return name + " may not be repaired before " + phrase.Time(r.RecheckAt) + ": the last attempt is too recent."
}
