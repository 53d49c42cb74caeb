// Package capacity checks the capacities of failure domains that callers pass in.
package capacity

import (
	"fmt"
	"maps"
	"slices"
)

// Validate returns an error that names the first domain whose capacity is negative.
func Validate(capacity map[string]int) error {
	if len(capacity) == 0 {
		return nil
	}
	for _, domain := range slices.Sorted(maps.Keys(capacity)) {
		if capacity[domain] < 0 {
			return fmt.Errorf("Capacity[%q] %d is negative", domain, capacity[domain])
		}
	}
	return nil
}
