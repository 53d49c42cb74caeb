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
	Most    int  // what it allows
	Queues  bool // work is under way that will free a slot

	least, count int
	admitted     int // of the count
	first        []*machine.Snapshot
}

// outlasts reports whether r ends after o. Work under way is taken to end before any window does.
func (r *Refusal) outlasts(o *Refusal) bool {
	if r.Queues || o.Queues {
		return !r.Queues
	}
	return !o.Until.IsZero() && (r.Until.IsZero() || r.Until.After(o.Until))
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
	why := fmt.Sprintf("budget %s allows %d at once, and has %d under way", by, r.Most, max(0, r.count-r.admitted))
	if r.admitted > 0 {
		why += fmt.Sprintf(" and %d kept for %s", r.admitted, phrase.ListOf(r.admitted, roster.Sorted(r.first), phrase.Machine))
	}
	if !r.Until.IsZero() {
		why += "; it applies until " + phrase.Time(r.Until)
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
