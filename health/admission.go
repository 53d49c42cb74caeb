package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/ledger"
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
	// For a machine that is exempt during its update, it is when that ends.
	Until time.Time

	refusal ledger.Refusal // has the counts
}

func deferralOf(r *ledger.Refusal) Deferral {
	d := Deferral{Machine: r.Machine, Kind: Kind(r.Kind), Reason: ReasonBudgetFull, By: r.By, Key: r.Key, Until: r.Until, refusal: *r}
	if r.Tripped {
		d.Reason = ReasonBreakerTripped
	}
	return d
}

// String says in one sentence why the disruption is deferred.
func (d Deferral) String() string {
	r := d.refusal
	r.Machine, r.Kind, r.By, r.Key, r.Until, r.Tripped = d.Machine, string(d.Kind), d.By, d.Key, d.Until, d.Reason == ReasonBreakerTripped
	if r.Tripped || d.Reason == ReasonBudgetFull {
		return r.String()
	}
	if d.Machine != nil && d.Machine.Updating && !d.Machine.RepairExempt {
		return r.Because("it is being updated")
	}
	return r.Because("it is exempt")
}

func sortByMachine(deferred []Deferral) {
	slices.SortFunc(deferred, func(a, b Deferral) int {
		return cmp.Or(cmp.Compare(a.Machine.Name, b.Machine.Name), cmp.Compare(a.Kind, b.Kind))
	})
}
