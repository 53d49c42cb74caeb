package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A hold is why something cannot happen now. The zero hold lets it happen.
type hold struct {
	reason Reason
	about  []*machine.Snapshot // the machines in the way
	until  time.Time           // zero if time does not end it
	detail string              // fills a gap in the reason's sentence
	words  fmt.Stringer        // the sentence of the quorum or the budget that refuses

	variant  *wording // nil for the reason's usual wording and action
	rationed bool     // a budget, a breaker or the repair limit is the cause
}

func (h hold) isZero() bool { return h.reason == "" }

func (h hold) wording() wording {
	if h.variant != nil {
		return *h.variant
	}
	return wordings[h.reason]
}

// as returns h with another wording, and its action.
func (h hold) as(variant *wording) hold {
	h.variant = variant
	return h
}

// holdOver returns the zero hold if no machine is in the way.
func holdOver(reason Reason, machines []*machine.Snapshot) hold {
	if len(machines) == 0 {
		return hold{}
	}
	return hold{reason: reason, about: machines}
}

// ending returns h with the first of its machines' deadlines.
func (h hold) ending(deadline func(*machine.Snapshot) time.Time) hold {
	for _, m := range h.about {
		h.until = clock.Earliest(h.until, deadline(m))
	}
	return h
}

func (h hold) onlyIf(applies bool) hold {
	if !applies {
		return hold{}
	}
	return h
}

// gravest returns the first hold that is not zero.
func gravest(holds ...hold) hold {
	for _, h := range holds {
		if !h.isZero() {
			return h
		}
	}
	return hold{}
}

func firstEnd(holds ...hold) (first time.Time) {
	for _, h := range holds {
		first = clock.Earliest(first, h.until)
	}
	return first
}

// step returns the step of a pool that h keeps still.
func (h hold) step(recheckAt time.Time) Step {
	subjects := slices.Compact(roster.Sorted(h.about))
	h.about = nil
	return Step{Action: h.wording().action, Reason: h.reason, Subjects: subjects, RecheckAt: recheckAt, detail: detail{hold: h}}
}
