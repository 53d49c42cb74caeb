package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
)

// An Admission is the result of [Repairs.Admit] or [Ledger.Admit].
type Admission struct {
	_ [0]func()

	Started  []*machine.Snapshot // to disrupt now, in order
	Deferred []Deferral          // by machine name

	// Room has, for each budget that applies now, the slots left after these starts.
	// A budget with [Budget.Per] has an entry "name/key" for each key.
	Room map[string]int

	// RecheckAt is when time alone might change the answer. It is zero if it never would.
	RecheckAt time.Time

	notOnlyRepairs bool
}

// String sums up the admission in one sentence.
func (a Admission) String() string {
	verb, noun := "Repair ", "repair"
	if a.notOnlyRepairs {
		verb, noun = "Disrupt ", "disruption"
	}
	s := "No " + noun + " starts"
	if len(a.Started) > 0 {
		s = verb + phrase.List(a.Started, phrase.Machine)
	}
	if len(a.Deferred) > 0 {
		s += "; defer " + phrase.List(a.Deferred, func(d Deferral) string { return phrase.Machine(d.Machine) })
	}
	return s + "."
}

// A Deferral is a disruption that does not start now.
type Deferral struct {
	_ [0]func()

	Machine *machine.Snapshot
	Kind    Kind
	Reason  Reason
	By      string // the name of the budget or breaker; of several, the first by name
	Key     string // the machine's key, if that budget or breaker is per key

	// Until is when the budget's window ends. It is zero if the budget always applies.
	Until time.Time

	count, low, high int
}

// String says in one sentence why the disruption is deferred.
func (d Deferral) String() string {
	why, by := "it is exempt", phrase.Name(d.By)
	if d.Key != "" {
		by += " for " + phrase.Name(d.Key)
	}
	switch d.Reason {
	case ReasonBudgetFull:
		why = fmt.Sprintf("budget %s allows %d at once, and has %d under way", by, d.high, d.count)
		if !d.Until.IsZero() {
			why += "; its window ends at " + phrase.Time(d.Until)
		}
	case ReasonBreakerTripped:
		why = fmt.Sprintf("breaker %s counts %s not healthy, and allows %d to %d",
			by, phrase.Count(d.count, "machine"), d.low, d.high)
	}
	return "The " + d.Kind.noun() + " of " + phrase.Machine(d.Machine) + " is deferred: " + why + "."
}

func (k Kind) noun() string {
	switch k {
	case KindRepair, "":
		return "repair"
	case KindRollout:
		return "replacement"
	case KindScaleDown:
		return "removal"
	}
	return phrase.Name(string(k)) + " disruption"
}

func sortByMachine(deferred []Deferral) {
	slices.SortFunc(deferred, func(a, b Deferral) int {
		return cmp.Or(cmp.Compare(a.Machine.Name, b.Machine.Name), cmp.Compare(a.Kind, b.Kind))
	})
}
