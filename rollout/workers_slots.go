package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/selection"
)

// handOutSlots holds what gets no slot. It is the one place where a pool of workers is given any.
func (g *workerGates) handOutSlots(a agenda) test {
	queue, refusals := g.book.Queue(), map[due]*ledger.Refusal{}
	if g.book.HasSlots() {
		for _, e := range g.line(a) {
			refusals[e.due] = queue.Admit(g.claim(e.due))
		}
	}
	for _, e := range slices.SortedFunc(slices.Values(a.heldBy(ReasonProtected).of(rollouts)), byMachine) {
		if m := e.machine; !m.Unobservable && !m.Updating && g.breakers(e.due).isZero() && queue.Admit(g.claim(e.due)) == nil {
			g.slotted = append(g.slotted, m)
		}
	}
	if len(refusals) == 0 {
		return nil
	}
	return func(d due) hold { return g.refusedBy(refusals[d]) }
}

// line returns the order in which slots are given. First comes what can be done at once. A working machine
// may have to wait for the floor, and must not keep a slot from one that need not.
func (g *workerGates) line(a agenda) agenda {
	shrinking := g.inOrder(a.free(surpluses), g.policy)
	repairing, rolling := g.repairOrder(a.free(repairs)), g.inOrder(a.free(rollouts), g.policy)
	if g.fleet.repairsFirst {
		return slices.Concat(g.downFirst(repairing), shrinking, g.downFirst(rolling))
	}
	return slices.Concat(shrinking, g.downFirst(slices.Concat(repairing, rolling)))
}

func (p *workerPlanner) works(e *entry) bool { return p.isInService(e.machine) }

func (p *workerPlanner) downFirst(a agenda) agenda {
	working, down := split(a, p.works)
	return append(down, working...)
}

// inOrder returns the entries in policy order. It saves the sorting if no budget has a say in them.
func (p *workerPlanner) inOrder(a agenda, policy selection.Policy) agenda {
	if !slices.ContainsFunc(a, func(e *entry) bool { return p.book.Limits(e.claim()) }) {
		return a
	}
	return a.ranked(policy, p.choosing(nil))
}

// isRationed reports whether a breaker or a budget would hold d even if it came first.
func (p *workerPlanner) isRationed(d due) bool {
	return !p.breakers(d).isZero() || p.book.Full(p.claim(d)) != nil
}

func (p *workerPlanner) claim(d due) ledger.Claim {
	c := d.claim()
	if c.Missing = max(0, p.replicas-len(p.owned)); p.room.cannotCreate == "" {
		c.Missing = min(c.Missing, p.vacancy.free) // a machine that will never have a host is no replacement on its way
	}
	return c
}
