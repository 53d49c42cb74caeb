package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// handOutSlots holds what gets no slot. It is the one place where a pool of workers is given any.
func (g *workerGates) handOutSlots(a agenda) test {
	queue, refusals := g.book.Queue(), map[due]*ledger.Refusal{}
	if g.book.HasSlots() {
		failed := g.heldLaunches(a)
		for _, e := range g.line(a) {
			refusals[e.due] = queue.Admit(g.claim(e.due, failed))
		}
	}
	for _, e := range slices.SortedFunc(slices.Values(a.heldBy(ReasonProtected).of(rollouts)), byMachine) {
		if m := e.machine; !m.Unobservable && !m.Updating && g.breakers(e.due).isZero() && queue.Admit(g.claim(e.due, 0)) == nil {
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
	repairing, rolling := g.inOrder(a.free(repairs), g.policy.ForRepair()), g.inOrder(a.free(rollouts), g.policy)
	if g.repairsFirst {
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
	return !p.breakers(d).isZero() || p.book.Full(p.claim(d, 0)) != nil
}

// claim counts each held launch as a replacement that a repair still lacks.
func (p *workerPlanner) claim(d due, heldLaunches int) ledger.Claim {
	c := d.claim()
	if c.Missing = p.replicas - len(p.owned); p.room.cannotCreate == "" {
		c.Missing = min(c.Missing, p.vacancy.free) // a machine that will never have a host is no replacement on its way
	}
	if c.Missing = max(0, c.Missing); d.isRepair() {
		c.Missing += heldLaunches
	}
	return c
}

// heldLaunches counts the machines that failed to join, and cannot be repaired.
func (p *workerPlanner) heldLaunches(a agenda) int {
	if p.plan.Check == nil {
		return 0
	}
	return len(a.of(repairs).where(func(e *entry) bool {
		return !e.machine.Joined && (!e.isFree() && !e.isRefused() || p.isRationed(e.due))
	}))
}

// repairLimit keeps an outage from costing the whole pool, where no budget does.
func (p *workerPlanner) repairLimit(a agenda) test {
	limit := health.Budget{Name: "MaxUnavailable", Max: health.Count(max(1, p.maxUnavailable)), CountNotJoined: true}
	underWay := func(m *machine.Snapshot) bool {
		return filters.Deleting(m) || !m.Updating && (m.Repairing || !m.Joined)
	}
	book, _ := health.Ledger{Machines: p.where(underWay), Budgets: []health.Budget{limit}}.Open(ledger.View{Finding: p.finding})
	missing := max(0, p.replicas-len(p.owned)) + p.heldLaunches(a)
	skipsLimit := func(e *entry) bool { return e.cause == marked || p.book.Limits(e.claim()) }

	// The newest launch that failed is the repair under way, so it keeps its slot. Working machines come last.
	line := a.free(repairs).where(func(e *entry) bool { return !p.isRationed(e.due) }).ranked(p.policy.ForRepair(), p.choosing(nil))
	failed, joined := split(line, func(e *entry) bool { return !e.machine.Joined })
	slices.SortStableFunc(failed, func(a, b *entry) int { return b.machine.Created.Compare(a.machine.Created) })
	working, down := split(slices.Concat(failed, joined), p.works)
	skipping, limited := split(down, skipsLimit)

	queue, refusals := book.Queue(), map[*machine.Snapshot]*ledger.Refusal{}
	for _, e := range slices.Concat(skipping, limited, working) {
		if r := queue.Admit(ledger.Claim{Machine: e.machine, Kind: ledger.Repair, Missing: missing}); !skipsLimit(e) {
			refusals[e.machine] = r
		}
	}
	return func(d due) hold { return p.refusedBy(refusals[d.machine]) }
}
