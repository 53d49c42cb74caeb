package ledger

import (
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Refusal is a budget that is full, or a breaker that has tripped.
type Refusal struct {
	Machine *machine.Snapshot
	Kind    string
	InPlace bool // the rollout would update the machine
	Tripped bool
	By, Key string
	Until   time.Time
	Most    int // what it allows

	least, count int
	admitted     *admitted
}

// admitted lists the machines that have been given a slot, the latest first.
// It never changes, so every refusal can keep it without a copy.
type admitted struct {
	machine *machine.Snapshot
	earlier *admitted
}

// String says in one sentence why the disruption is deferred.
func (r *Refusal) String() string {
	by := phrase.Name(r.By)
	if r.Key != "" {
		by += " for " + phrase.Name(r.Key)
	}
	if r.Tripped {
		return r.Because(fmt.Sprintf("breaker %s counts %s not healthy, and allows %d to %d", by, phrase.Count(r.count, "machine"), r.least, r.Most))
	}
	var others []*machine.Snapshot
	for a := r.admitted; a != nil; a = a.earlier {
		if a.machine != r.Machine {
			others = append(others, a.machine)
		}
	}
	why := fmt.Sprintf("budget %s allows %d at once, and has %d under way", by, r.Most, r.count-len(others))
	if len(others) > 0 {
		why += fmt.Sprintf(" and %d kept for %s", len(others), phrase.List(roster.Sorted(others), phrase.Machine))
	}
	if !r.Until.IsZero() {
		why += "; its window ends at " + phrase.Time(r.Until)
	}
	return r.Because(why)
}

// Because returns the sentence for any cause.
func (r *Refusal) Because(why string) string {
	noun := phrase.Name(r.Kind) + " disruption"
	switch r.Kind {
	case Repair, "":
		noun = "repair"
	case Rollout:
		if noun = "replacement"; r.InPlace {
			noun = "update"
		}
	case ScaleDown:
		noun = "removal"
	}
	return "The " + noun + " of " + phrase.Machine(r.Machine) + " is deferred: " + why + "."
}
