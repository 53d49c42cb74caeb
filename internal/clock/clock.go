// Package clock does arithmetic on deadlines, for which the zero time means never.
package clock

import (
	"fmt"
	"slices"
	"time"
)

// Earliest returns the earlier of two deadlines.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Latest returns the latest of some moments, for which the zero time means not known.
func Latest(moments ...time.Time) time.Time { return slices.MaxFunc(moments, time.Time.Compare) }

// After returns the deadline that is d after start. It is never, if the start is not known.
func After(start time.Time, d time.Duration) time.Time {
	if start.IsZero() {
		return start
	}
	return start.Add(d)
}

// NotNegative returns an error that names the field if d is negative.
func NotNegative(field string, d time.Duration) error {
	if d < 0 {
		return fmt.Errorf("%s %v is negative", field, d)
	}
	return nil
}
