package ledger

import "github.com/machinepolicy/machinepolicy/machine"

// A Part says that a budget is what other pools leave of a larger one. It admits nothing more.
// It only tells a pool that queues from a pool that is stuck. The zero Part is a whole budget.
//
// A health.Budget embeds it under a private name, so that [Lend] can set it and users cannot.
type Part struct {
	lent      int                 // the slots that the other pools have for now
	borrowers []*machine.Snapshot // all machines of those pools
}

func (p *Part) part() *Part { return p }

// Lend notes in a budget that the pools of these machines have n more of its slots.
func Lend(budget interface{ part() *Part }, n int, borrowers []*machine.Snapshot) {
	*budget.part() = Part{n, borrowers}
}
