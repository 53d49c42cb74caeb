package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/books"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// marks is what a plan finds out by itself, under Check and Rebalance. It marks copies, as a caller
// would mark its own snapshots. So every rule treats both kinds of mark alike.
type marks struct {
	originals map[*machine.Snapshot]*machine.Snapshot // by copy
	verdicts  map[string]health.Verdict               // by name; nil without a Check
	misplaced map[string]bool
	changeAt  time.Time
}

func (k *marks) original(m *machine.Snapshot) *machine.Snapshot { return cmp.Or(k.originals[m], m) }

// forCaller shows a caller's function the caller's own snapshots.
func (k *marks) forCaller(f filters.Func) filters.Func {
	if f == nil {
		return nil
	}
	return func(m *machine.Snapshot) bool { return f(k.original(m)) }
}

// isOwnRepair reports whether only the plan's own check asks for the repair of m.
func (k *marks) isOwnRepair(m *machine.Snapshot) bool {
	return m.AwaitingRepair && !k.original(m).AwaitingRepair
}

// isUnwell goes by the verdict on m, if it has one.
func (k *marks) isUnwell(m *machine.Snapshot) bool {
	if v, judged := k.verdicts[m.Name]; judged {
		return v.State != health.Healthy
	}
	return !filters.Deleting(m) && (!m.Available() || m.Unobservable)
}

func (k *marks) forBooks() books.Marks {
	return books.Marks{Original: k.original, IsUnwell: k.isUnwell, ChangesAt: k.changeAt}
}

// mark returns a copy of the ith machine, which has taken its place in the pool.
func (p *pool) mark(i int) *machine.Snapshot {
	marked := *p.owned[i]
	p.originals[&marked], p.owned[i] = p.original(p.owned[i]), &marked
	return &marked
}

// judge marks the unhealthy machines as awaiting repair.
func (p *pool) judge(check health.Check) error {
	check.StartupTimeout = cmp.Or(check.StartupTimeout, p.joinTimeout)
	if _, err := check.Judge(nil, p.now); err != nil {
		return fmt.Errorf("Check: %w", err)
	}
	p.verdicts = make(map[string]health.Verdict, len(p.owned))
	for i, m := range p.owned {
		// No timeout runs during an update, so a machine has its full time to come back.
		sinceUpdate := check
		sinceUpdate.ObservedSince = clock.Latest(check.ObservedSince, m.UpdatedAt)
		report, _ := sinceUpdate.Judge(p.owned[i:i+1], p.now) // both the check and the machine have passed
		v := report.Verdicts[0]
		p.verdicts[m.Name], p.changeAt = v, clock.Earliest(p.changeAt, v.RecheckAt)
		if v.State != health.Unhealthy || m.Updating && !p.isPast(p.updateEnds(m)) {
			continue
		}
		marked := p.mark(i)
		marked.AwaitingRepair = true
		// A machine whose repair was only asked for still works, so it may wait for its replacement.
		if len(v.Causes) > 1 || v.Reason != health.ReasonRepairRequested {
			marked.HealthCheck = machine.Unhealthy
		}
	}
	return nil
}

// rebalance marks the misplaced machines as outdated. It moves none toward a domain that has a setback.
func (p *pool) rebalance(surge int, protected filters.Func) {
	if len(p.where(filters.Not(filters.Deleting)))-surge > p.replicas {
		return // a scale-down comes first
	}
	layout := p.room.layout
	spread := selection.Pool{
		Owned: p.owned, Candidates: p.where(filters.Not(protected)), Domains: layout.Domains,
		Capacity: maps.Clone(layout.Capacity), Avoid: slices.AppendSeq(slices.Clone(layout.Avoid), maps.Keys(p.room.setbacks)),
	}
	// Misplaced ignores these machines, but each has a host until it goes.
	for _, m := range p.where(filters.Or(filters.Outdated, filters.AwaitingRepair, filters.Deleting)) {
		if spread.Capacity[m.FailureDomain] > 0 {
			spread.Capacity[m.FailureDomain]--
		}
	}
	misplaced, _ := p.policy.Misplaced(spread, p.replicas)                               // the input has passed
	isMisplaced := filters.And(among(misplaced), filters.Joined, filters.Not(protected)) // no launch is wasted
	p.misplaced = map[string]bool{}
	for i, m := range p.owned {
		if isMisplaced(m) {
			p.mark(i).Outdated, p.misplaced[m.Name] = true, true
		}
	}
	for _, at := range p.room.setbacks {
		p.changeAt = clock.Earliest(p.changeAt, at.Add(setbackPeriod))
	}
}

// unmark makes a step point to the caller's own snapshots.
func (k *marks) unmark(step Step) Step {
	step.Machines, step.Subjects = slices.Clone(step.Machines), slices.Clone(step.Subjects)
	for _, list := range [][]*machine.Snapshot{step.Machines, step.Subjects} {
		for i, m := range list {
			list[i] = k.original(m)
		}
	}
	step.Successor = k.original(step.Successor)
	step.detail.verdicts, step.detail.misplaced = k.verdicts, k.misplaced
	return step
}
