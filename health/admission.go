package health

import (
	"fmt"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
)

// An Admission is the result of [Repairs.Admit].
type Admission struct {
	_ [0]func()

	Started  []*machine.Snapshot // to repair now, in order
	Deferred []Deferral          // by machine name
	Room     map[string]int      // the slots left in each budget after these starts
}

// String sums up the admission in one sentence.
func (a Admission) String() string {
	s := "No repair starts"
	if len(a.Started) > 0 {
		s = "Repair " + phrase.List(a.Started, phrase.Machine)
	}
	if len(a.Deferred) > 0 {
		s += "; defer " + phrase.List(a.Deferred, func(d Deferral) string { return phrase.Machine(d.Machine) })
	}
	return s + "."
}

// A Deferral is an unhealthy machine whose repair does not start now.
type Deferral struct {
	_ [0]func()

	Machine *machine.Snapshot
	Reason  Reason
	By      string // the name of the budget or breaker; of several, the first by name

	count, low, high int
}

func (g gauge) deferral(m *machine.Snapshot, reason Reason) Deferral {
	return Deferral{Machine: m, Reason: reason, By: g.name, count: g.count, low: g.low, high: g.high}
}

// String says in one sentence why the repair is deferred.
func (d Deferral) String() string {
	why := "it is exempt"
	switch d.Reason {
	case ReasonBudgetFull:
		why = fmt.Sprintf("budget %s allows %d at once, and has %d under way", phrase.Name(d.By), d.high, d.count)
	case ReasonBreakerTripped:
		why = fmt.Sprintf("breaker %s counts %s not healthy, and allows repairs at %d to %d",
			phrase.Name(d.By), phrase.Count(d.count, "machine"), d.low, d.high)
	}
	return "The repair of " + phrase.Machine(d.Machine) + " is deferred: " + why + "."
}
