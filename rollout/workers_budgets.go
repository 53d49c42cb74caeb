package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/books"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/selection"
)

// shareSlotsWithPeers hands out the slots early, if peers compete for them. They cannot see what the later gates hold.
func (c *crew) shareSlotsWithPeers() (shared bool) {
	if len(c.plan.Budgets)+len(c.plan.Breakers) == 0 {
		return false
	}
	staying := filters.Select(c.peers, filters.Not(filters.Deleting))
	rivals := agendaOf(health.KindRepair, filters.Select(staying, state.AwaitsRepair))
	if slices.ContainsFunc(c.plan.Budgets, func(b health.Budget) bool { return slices.Contains(b.Kinds, health.KindRollout) }) {
		rivals = append(rivals, agendaOf(health.KindRollout, filters.Select(staying, awaitsRollout))...)
	}
	rivals.pass(c.protection)
	rivals.pass(sight)
	if rivals = rivals.free(); len(rivals) > 0 {
		c.handOutSlots(rivals)
	}
	return len(rivals) > 0
}

// handOutSlots holds what gets no slot. First comes what can be done at once. A working machine may have
// to wait for the floor, and must not keep a slot from one that need not.
func (c *crew) handOutSlots(rivals agenda) {
	if len(c.books) == 0 {
		return
	}
	policy, pool := c.policy, c.choosing(nil)
	pool.Owned = slices.Concat(c.owned, c.peers)
	first, last := c.inOrder(slices.Concat(c.surplus, c.outdatedSurplus), policy, c.choosing(nil)), agenda(nil)
	if len(rivals) > 0 {
		// Pools that compete for slots must agree, so they use nothing that they might see differently.
		policy, pool.Domains = defaultWorkerPolicy(), nil
		last, first = split(first, isRollout)
	}
	all := slices.Concat(c.repairs, c.rollouts, rivals)
	line := slices.Concat(c.inOrder(all.where(isRepair), policy.ForRepair(), pool), c.inOrder(all.where(isRollout), policy, pool))
	working, down := split(line, works)
	slices.Concat(first, down, working, last).pass(func(d *due) hold { return c.refusedBy(c.books.Admit(c.claim(d))) })
}

// budgets holds what would get no slot even if it came first. It takes none.
func (c *crew) budgets(d *due) hold { return c.refusedBy(c.books.Refusal(c.claim(d))) }

// inOrder returns the free entries in policy order. It saves the sorting if no budget has a say in them.
func (c *crew) inOrder(entries agenda, policy selection.Policy, pool selection.Pool) agenda {
	entries = entries.free()
	if !slices.ContainsFunc(entries, func(d *due) bool { return c.books.Limits(c.claim(d)) }) {
		return entries
	}
	return entries.ranked(policy, pool)
}

func (c *crew) claim(d *due) books.Claim {
	missing := c.replicas - len(c.owned)
	if c.room.cannotCreate == "" {
		missing = min(missing, c.vacancy.free) // a machine that will never have a host is no replacement on its way
	}
	if missing = max(0, missing); isRepair(d) {
		missing += c.heldLaunches
	}
	if c.byName[d.machine.Name] != c.original(d.machine) {
		missing = 0 // a peer
	}
	return books.Claim{Machine: d.machine, Kind: d.kind, Missing: missing}
}

func works(d *due) bool { return state.InService(d.machine) }
