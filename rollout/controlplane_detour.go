package rollout

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A detour is a voter that went to zone a, because a start failed in zone c. The setback for c stays on
// record. Once it has run out, the plan tries to move one machine back.

// undoDetour finds the setbacks that stay on record, and the machine to move.
func (p *controlPlanePlanner) undoDetour() {
	isOpen := func(domain string, _ time.Time) bool {
		works := slices.ContainsFunc(p.owned, filters.And(filters.InDomain(domain), p.isSound))
		return domain != "" && slices.Contains(p.plan.Domains, domain) && (!works || len(p.owned) > p.replicas)
	}
	for _, at := range p.room.setbacks.only(isOpen) {
		p.changeAt = clock.Earliest(p.changeAt, at.Add(p.room.period))
	}
	p.detours = p.room.record.only(func(domain string, at time.Time) bool { return p.room.setbacks[domain].IsZero() && isOpen(domain, at) })

	// A rollout evens the domains out by itself. And a control plane that is not well has more urgent work.
	isReady := func(m *machine.Snapshot) bool {
		return !m.Outdated && (p.isSound(m) || p.isTry(m) && p.isYoung(m))
	}
	if len(p.detours) == 0 || p.room.cannotCreate != "" || len(p.owned) < p.replicas || slices.ContainsFunc(p.owned, filters.Not(isReady)) {
		return
	}
	others := slices.DeleteFunc(p.room.domains(), func(domain string) bool { return !p.detours[domain].IsZero() })
	p.room.layout.Avoid = slices.Concat(others, p.plan.Avoid)
	misplaced := p.findMisplaced(1, nil)
	p.move(misplaced[:min(1, len(misplaced))]...)
}

// isTry reports whether m is the new machine of a move back.
func (p *controlPlanePlanner) isTry(m *machine.Snapshot) bool {
	at, isDetour := p.detours[m.FailureDomain]
	return isDetour && m.Created.After(at) && len(p.owned) > p.replicas && !slices.ContainsFunc(p.owned, filters.Outdated)
}

// setbacks returns the record once these machines are deleted. A try that failed drops its setback, so it is the only one.
func (p *controlPlanePlanner) setbacks(deleted []*machine.Snapshot) Setbacks {
	isTried := func(domain string) bool {
		return slices.ContainsFunc(deleted, filters.And(p.isTry, filters.InDomain(domain)))
	}
	record := p.room.record.only(func(domain string, _ time.Time) bool {
		return !p.room.setbacks[domain].IsZero() || !p.detours[domain].IsZero() && !isTried(domain)
	})
	return p.setbacksAfter(record, deleted, filters.Or(p.isTry, p.etcdRefusedItsMember))
}

// etcdRefusedItsMember reports whether a voter in another domain is down. Etcd then takes no new member, wherever it is.
func (p *controlPlanePlanner) etcdRefusedItsMember(m *machine.Snapshot) bool {
	return !m.Joined && slices.ContainsFunc(p.owned, func(o *machine.Snapshot) bool {
		return p.isVoterDown(o) && o.FailureDomain != m.FailureDomain
	})
}
