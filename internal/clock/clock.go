// Package clock does arithmetic on deadlines, for which the zero time means never.
package clock

import (
	"fmt"
	"time"
)

// Earliest returns the earlier of two deadlines.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// NotNegative returns an error that names the field if d is negative.
func NotNegative(field string, d time.Duration) error {
	if d < 0 {
		return fmt.Errorf("%s %v is negative", field, d)
	}
	return nil
}
