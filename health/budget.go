package health

import (
	"cmp"
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Budget limits how many machines are disrupted at once.
//
// Say Max is 2. While one machine is deleting, one more repair may start.
//
// A machine in the budget's scope uses a slot while it is deleting, for any reason, and
// while it is updated or repaired in place. A disruption uses one from the moment it is
// admitted, so a machine that awaits repair takes a slot as soon as one is free.
type Budget struct {
	_ [0]func()

	Name  string       // required, and unique among the budgets
	Scope filters.Func // the machines it covers; nil covers all

	// Per gives each machine a key, such as its zone. Each key then has a budget of
	// its own, with the same Max. That takes one pass, however many keys there are.
	Per func(*machine.Snapshot) string

	// Kinds is the disruptions that the budget limits. The default is all.
	Kinds []Kind

	// Window says when the budget applies. The default is always.
	Window Window

	// Max is the number of slots. A percentage is of all machines in scope,
	// deleting ones included.
	Max      Limit
	Rounding Rounding

	// CountNotJoined makes a disruption last until its replacement works. A machine that has not
	// started uses a slot, until its join timeout ends or a health check gives up on it.
	// In a plan, so does a replacement that has not been created yet.
	CountNotJoined bool

	// CountUnavailable makes every machine that is down use a slot. That is one that is not available,
	// or whose API server or etcd member is failing. Those slots keep only the other
	// machines waiting, or dead ones would block their own repair.
	CountUnavailable bool

	part
}

type part = ledger.Part

func (b Budget) validate() error {
	for _, kind := range b.Kinds {
		if err := kind.validate(); err != nil {
			return fmt.Errorf("Kinds: %w", err)
		}
	}
	if _, err := b.Max.Of(0, b.Rounding); err != nil {
		return fmt.Errorf("Max: %w", err)
	}
	return nil
}

func (b Budget) kinds() (kinds []string) {
	for _, kind := range b.Kinds {
		kinds = append(kinds, string(kind))
	}
	return kinds
}

// inForce returns the budgets that apply at now, and when that may next change.
func inForce(budgets []Budget, now time.Time) (applying []ledger.Budget, changesAt time.Time, _ error) {
	var names []string
	for _, b := range budgets {
		applies, until, err := b.Window.at(now)
		if err := cmp.Or(b.validate(), err); err != nil {
			return nil, time.Time{}, fmt.Errorf("budget %q: %w", b.Name, err)
		}
		if names, changesAt = append(names, b.Name), clock.Earliest(changesAt, until); applies {
			applying = append(applying, ledger.Budget{
				Group: ledger.Group{Name: b.Name, Scope: b.Scope, Per: b.Per}, Part: b.part,
				Kinds: b.kinds(), Max: b.Max.share(b.Rounding), Until: until,
				CountNotJoined: b.CountNotJoined, CountUnavailable: b.CountUnavailable,
			})
		}
	}
	return applying, changesAt, validateNames("budget", names)
}
