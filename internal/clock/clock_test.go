package clock_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/internal/clock"
)

func TestEarliestTakesZeroForNever(t *testing.T) {
	var never time.Time
	sooner, later := time.Unix(1, 0), time.Unix(2, 0)
	for _, pair := range [][2]time.Time{{sooner, later}, {later, sooner}, {never, sooner}, {sooner, never}} {
		assert.Equal(t, sooner, clock.Earliest(pair[0], pair[1]))
	}
	assert.Zero(t, clock.Earliest(never, never))
}

func TestNotNegative(t *testing.T) {
	assert.NoError(t, clock.NotNegative("Timeout", 0))
	assert.EqualError(t, clock.NotNegative("Timeout", -1), "Timeout -1ns is negative")
}

func TestLatest(t *testing.T) {
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	assert.Equal(t, late, clock.Latest(early, late, time.Time{}))
}

func TestAfter(t *testing.T) {
	start := time.Unix(100, 0)
	assert.Equal(t, time.Unix(160, 0), clock.After(start, time.Minute))
	assert.Zero(t, clock.After(time.Time{}, time.Minute))
}
