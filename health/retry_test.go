package health_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
)

func TestRetryLimits(t *testing.T) {
	none, two := 0, 2
	limits := health.RetryLimits{MaxRetries: &two, RetryPeriod: 10 * time.Minute}
	last := func(minutesAgo, retries int) health.Attempt {
		return health.Attempt{Machine: "old", At: now.Add(-time.Duration(minutesAgo) * time.Minute), Retries: retries}
	}
	for _, c := range []struct {
		limits   health.RetryLimits
		last     health.Attempt
		reason   health.Reason
		retries  int
		sentence string
	}{
		{limits, health.Attempt{}, health.ReasonFirstAttempt, 0, "m may be repaired: this is a first attempt."},
		{limits, last(60, 2), health.ReasonFirstAttempt, 0, "m may be repaired: this is a first attempt."},
		{limits, last(10, 1), health.ReasonRetry, 2, "m may be repaired: this is retry 2."},
		{health.RetryLimits{}, last(0, 99), health.ReasonRetry, 100, "m may be repaired: this is retry 100."},
		{limits, last(9, 1), health.ReasonRetryPeriod, 0, "m may not be repaired before 2026-06-01T00:01:00Z: the last attempt is too recent."},
		{limits, last(1, 2), health.ReasonRetryLimit, 0, "m may not be repaired before 2026-06-01T00:59:00Z: its retries are used up."},
		{health.RetryLimits{MaxRetries: &none}, last(59, 0), health.ReasonRetryLimit, 0, "m may not be repaired before 2026-06-01T00:01:00Z: its retries are used up."},
		{health.RetryLimits{RetryPeriod: time.Hour, MinHealthyPeriod: time.Minute}, last(0, 0), health.ReasonRetryPeriod, 0,
			"m may not be repaired before 2026-06-01T00:01:00Z: the last attempt is too recent."},
	} {
		retry, err := c.limits.MayRepair("m", c.last, now)
		require.NoError(t, err)
		assert.Equal(t, c.sentence, retry.String())
		assert.Equal(t, c.reason, retry.Reason)
		if assert.Equal(t, retry.RecheckAt.IsZero(), retry.Allowed); retry.Allowed {
			assert.Equal(t, health.Attempt{Machine: "m", At: now, Retries: c.retries}, retry.Attempt)
		}
	}
}

func TestRetryBadInput(t *testing.T) {
	minus := -1
	for want, limits := range map[string]health.RetryLimits{
		"health: MaxRetries -1 is negative": {MaxRetries: &minus},
		"RetryPeriod -1ns is negative":      {RetryPeriod: -1},
		"MinHealthyPeriod -1ns is negative": {MinHealthyPeriod: -1},
	} {
		retry, err := limits.MayRepair("m", health.Attempt{}, now)
		assert.ErrorContains(t, err, want)
		assert.False(t, retry.Allowed)
	}
	_, err := health.RetryLimits{}.MayRepair("m", health.Attempt{Machine: "old", Retries: -1}, now)
	assert.ErrorContains(t, err, `"old": Retries -1 is negative`)
	_, err = health.RetryLimits{}.MayRepair("m", health.Attempt{}, time.Time{})
	assert.ErrorContains(t, err, "now is the zero time")
}
