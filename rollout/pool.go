package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/books"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A pool is what control planes and workers have in common, at one moment.
type pool struct {
	now      time.Time
	owned    []*machine.Snapshot          // with the plan's own marks
	byName   map[string]*machine.Snapshot // without them
	replicas int
	policy   selection.Policy
	room     room
	books    books.Books
	marks

	inPlace filters.Func
	extra   map[*machine.Snapshot]bool // updatable, but beyond Replicas
	standby *machine.Snapshot          // the one of them that goes last

	minReady, joinTimeout, deletionTimeout, updateTimeout time.Duration
	paused, ownerDeleting                                 bool
}

// prepare checks the settings, fills in their defaults, and runs the check if there is one.
func (p *pool) prepare(defaultPolicy selection.Policy, check *health.Check) error {
	if p.replicas < 0 {
		return fmt.Errorf("Replicas %d is negative", p.replicas)
	}
	if p.policy.IsZero() {
		p.policy = defaultPolicy
	}
	p.joinTimeout = cmp.Or(p.joinTimeout, health.DefaultJoinTimeout)
	p.deletionTimeout, p.updateTimeout = cmp.Or(p.deletionTimeout, time.Hour), cmp.Or(p.updateTimeout, time.Hour)
	var err error
	p.byName, err = roster.At(p.owned, p.now)
	err = cmp.Or(err, p.room.prepare(p.now), clock.NotNegative("JoinTimeout", p.joinTimeout), clock.NotNegative("MinReady", p.minReady),
		clock.NotNegative("DeletionTimeout", p.deletionTimeout), clock.NotNegative("UpdateTimeout", p.updateTimeout))
	if p.originals = map[*machine.Snapshot]*machine.Snapshot{}; err == nil && check != nil {
		err = p.judge(*check)
	}
	return err
}

func (p *pool) common() *pool { return p }

func (p *pool) where(f filters.Func) []*machine.Snapshot { return filters.Select(p.owned, f) }

// choosing returns the input for a choice among candidates, once the machines in gone have left.
func (p *pool) choosing(candidates []*machine.Snapshot, gone ...*machine.Snapshot) selection.Pool {
	return selection.Pool{Owned: without(p.owned, gone), Candidates: candidates, Domains: p.room.layout.Domains}
}

// excess returns how many machines make a scale-down. Say Replicas is 3, and the surge is 1. A fourth
// machine is the surge, if one of the four is up to date. Any more is a scale-down.
func (p *pool) excess(size, upToDate, surge int) int { return size - p.replicas - min(surge, upToDate) }

// suspension holds everything while the owner takes no step.
func (p *pool) suspension() hold {
	return gravest(hold{reason: ReasonPaused}.onlyIf(p.paused), hold{reason: ReasonOwnerDeleting}.onlyIf(p.ownerDeleting))
}

// rest is the standstill of a pool with no work left.
func rest(unwell []*machine.Snapshot) hold {
	return gravest(holdOver(ReasonDegraded, unwell), hold{reason: ReasonSettled})
}

// split makes room first, since growing two long lists costs more than filling them.
func split[List ~[]E, E any](list List, match func(E) bool) (matching, others List) {
	matching, others = slices.Grow(matching, len(list)), slices.Grow(others, len(list))
	for _, e := range list {
		if match(e) {
			matching = append(matching, e)
		} else {
			others = append(others, e)
		}
	}
	return matching, others
}

// among matches the machines of the list.
func among(machines []*machine.Snapshot) filters.Func {
	set := map[*machine.Snapshot]bool{}
	for _, m := range machines {
		set[m] = true
	}
	return func(m *machine.Snapshot) bool { return set[m] }
}

// without may return machines itself, so the result must not be changed.
func without(machines, gone []*machine.Snapshot) []*machine.Snapshot {
	if len(gone) == 0 {
		return machines
	}
	return filters.Select(machines, filters.Not(among(gone)))
}
