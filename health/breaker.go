package health

import (
	"fmt"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Breaker stops repairs when too many machines are not healthy.
//
// Say MaxUnhealthy is 40%, and 5 of 10 machines are not healthy. Then no repair starts.
// When much fails at once the cause is seldom the machines, and replacing them makes it worse.
//
// The breaker counts every machine in its scope whose verdict is not [Healthy].
// It can also stop other disruptions: see [Ledger.Breakers].
//
// While any machine works, no breaker holds an outdated machine that failed to start.
// So a corrected spec reaches the machines that have tripped it.
type Breaker struct {
	_ [0]func()

	Name  string       // required, and unique among the breakers
	Scope filters.Func // the machines it covers; nil covers all

	// Per gives each machine a key. Each key then has a breaker of its own, as in [Budget].
	Per func(*machine.Snapshot) string

	// Repairs go on while the count is from MinUnhealthy to MaxUnhealthy, inclusive.
	// A percentage is of the machines judged in scope.
	MinUnhealthy, MaxUnhealthy Limit
	Rounding                   Rounding

	// CountDeleting counts a deleting machine as not healthy, whatever its verdict.
	CountDeleting bool
}

func (b Breaker) validate() error {
	if _, err := b.MinUnhealthy.Of(0, b.Rounding); err != nil {
		return fmt.Errorf("MinUnhealthy: %w", err)
	}
	if _, err := b.MaxUnhealthy.Of(0, b.Rounding); err != nil {
		return fmt.Errorf("MaxUnhealthy: %w", err)
	}
	// Bounds in different units may cross in a small pool, which merely trips the breaker.
	if low, high := b.MinUnhealthy, b.MaxUnhealthy; low.percent == high.percent && low.value > high.value {
		return fmt.Errorf("MinUnhealthy %v is above MaxUnhealthy %v", low, high)
	}
	return nil
}

// checked returns the breakers as the ledger takes them.
func checked(breakers []Breaker) (all []ledger.Breaker, _ error) {
	var names []string
	for _, b := range breakers {
		if err := b.validate(); err != nil {
			return nil, fmt.Errorf("breaker %q: %w", b.Name, err)
		}
		names, all = append(names, b.Name), append(all, ledger.Breaker{
			Group: ledger.Group{Name: b.Name, Scope: b.Scope, Per: b.Per}, CountDeleting: b.CountDeleting,
			Min: b.MinUnhealthy.share(b.Rounding), Max: b.MaxUnhealthy.share(b.Rounding),
		})
	}
	return all, validateNames("breaker", names)
}
