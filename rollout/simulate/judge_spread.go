package simulate

import "slices"

// isEven reports whether every machine is in a declared domain, and none of those has two more than another.
func (r *run) isEven() bool { return r.areEven(r.hosts) }

func (r *run) areEven(hosts []*host) bool {
	used, fewest, most, declared := byDomain(hosts), len(hosts), 0, 0
	for _, domain := range slices.Compact(slices.Sorted(slices.Values(r.domains))) {
		fewest, most, declared = min(fewest, used[domain]), max(most, used[domain]), declared+used[domain]
	}
	return len(r.domains) == 0 || declared == len(hosts) && most-fewest <= 1
}

// judgeMove checks that a surge has a purpose. A blank domain is none: it is only a missing status.
func (r *run) judgeMove() error {
	isSettled := func(h *host) bool { return r.isWell(h) && !h.object.Outdated && !h.isMarked() }
	if !r.Strict || !r.rebalance || len(r.hosts) < r.stored.replicas || !r.isPlain() || !all(r.hosts, isSettled) {
		return nil
	}
	if r.areEven(slices.DeleteFunc(slices.Clone(r.hosts), func(h *host) bool { return h.object.FailureDomain == "" })) {
		return r.broke(LawChurn, "a machine is created for a move, although none is known to be misplaced")
	}
	return nil
}

func (r *run) judgeSpread() error {
	hasFault := slices.ContainsFunc(r.Faults, func(f Fault) bool { return f.Kind != SpecChange && f.Kind != Freeze })
	isSteered := r.wasSteered || len(r.capacity())+len(r.avoid) > 0 || r.hasOwnPolicy || r.protected != nil
	if !r.hasConverged() || r.isEven() {
		return nil
	}
	if r.rebalance && r.isFreeToMove() {
		return r.broke(LawSpread, "nothing keeps the plan from rebalancing, and yet the machines end unevenly spread")
	}
	if hasFault || isSteered || !r.beganEven && !all(r.hosts, (*host).isNew) {
		return nil
	}
	return r.broke(LawSpread, "nothing failed, and yet the machines end unevenly spread")
}

// isFreeToMove reports whether any machine could be replaced by one in any domain.
func (r *run) isFreeToMove() bool {
	isLimited := len(r.capacity())+len(r.avoid)+len(r.budgets())+len(r.fleet.budgets) > 0 || r.protected != nil
	isSettled := func(h *host) bool { return r.isWell(h) && !h.isMarked() && h.object.FailureDomain != "" }
	return !isLimited && !slices.ContainsFunc(r.hosts, r.isHeldByBreaker) && r.isPlain() && r.mayCreate() && all(r.hosts, isSettled)
}

// isMisplaced reports whether v may have a better place to go. Machines that are due to go do not count there.
func (d disruption) isMisplaced(v *host) bool {
	here := v.object.FailureDomain
	return here != "" && slices.ContainsFunc(d.domains, func(there string) bool {
		return there != here && (!slices.Contains(d.domains, here) || d.settledIn[there] < d.leftIn[here])
	})
}
