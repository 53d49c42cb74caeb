package simulate

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/rollout"
)

func (r *run) judgeSize(step rollout.Step) error {
	if r.controlPlane && len(r.hosts) == 0 && !r.stored.neverInitialized && !r.isUnder(Wipe) {
		return r.broke(LawDoubt, "the step starts an empty cluster, and nobody has said NeverInitialized")
	}
	surge := r.ceiling()
	if wave, applies := r.wave(); applies {
		surge = min(surge, wave+count(r.hosts, (*host).isMarked))
	}
	staying, size := count(r.hosts, (*host).isStaying)+len(step.Domains), len(r.hosts)+len(step.Domains)
	if r.createWhileDeleting {
		size = staying
	}
	if size > r.stored.replicas+surge {
		return r.broke(LawCeiling, "the pool grows to %d machines, and may have %d", size, r.stored.replicas+surge)
	}
	if r.isUnder(Freeze) && staying > r.stored.replicas+count(r.hosts, (*host).isMarked) {
		return r.broke(LawFreeze, "the pool surges during a freeze")
	}
	used := byDomain(r.hosts)
	for _, domain := range step.Domains {
		if !r.hasRoom(domain, used) {
			return r.broke(LawCapacity, "%s has no room for another machine", phrase.Name(domain))
		}
		used[domain]++
	}
	return nil
}

// judgeNewVoter checks that a create leaves the majority to the voters that have proved themselves.
func (r *run) judgeNewVoter() error {
	if !r.Strict || !r.stacked || r.warmUp() == 0 {
		return nil
	}
	voters := count(r.hosts, func(h *host) bool { return h.role == voter })
	untried := count(r.hosts, func(h *host) bool { return r.isWell(h) && r.looksNew(h) && r.isUnproven(h) })
	proven := count(r.hosts, func(h *host) bool { return h.role == voter && !r.looksNew(h) })
	if untried > 0 && proven+untried == voters && isMajority(proven, voters) && !isMajority(proven, voters+1) {
		return r.broke(LawWarmUp, "a new voter would take the majority from the %d that have proved themselves", proven)
	}
	return nil
}

func byDomain(hosts []*host) map[string]int {
	used := map[string]int{}
	for _, h := range hosts {
		used[h.object.FailureDomain]++
	}
	return used
}

func (r *run) hasRoom(domain string, used map[string]int) bool {
	limit, limited := r.capacity()[domain]
	return !limited || used[domain] < limit
}

// hasRoomBeside reports whether some domain could take a machine, if only these hosts were in use.
func (r *run) hasRoomBeside(hosts []*host) bool {
	used := byDomain(hosts)
	if len(r.domains) == 0 {
		return r.hasRoom("", used)
	}
	return slices.ContainsFunc(r.domains, func(domain string) bool { return r.hasRoom(domain, used) })
}

// launches is the record of failed starts in one domain, under one spec.
type launches struct {
	lastFailure time.Time
	worksAgain  bool // a machine has started there since
	retries     int  // made soon after a failure, although another domain would have done
}

const maxBlindRetries = 2

func (r *run) judgeLaunches(step rollout.Step) error {
	failedLately := func(domain string) bool {
		return r.launches[domain] != nil && r.now.Before(r.launches[domain].lastFailure.Add(time.Hour))
	}
	used := byDomain(r.hosts)
	for _, domain := range step.Domains {
		used[domain]++
	}
	// A controller may go back to a domain that works again. It need not, until the hour is over.
	wouldDo := func(domain string) bool {
		return !failedLately(domain) && r.hasRoom(domain, used) && !slices.Contains(r.avoid, domain)
	}
	if !slices.ContainsFunc(r.domains, wouldDo) {
		return nil
	}
	for _, domain := range slices.Compact(slices.Sorted(slices.Values(step.Domains))) {
		if !failedLately(domain) || r.launches[domain].worksAgain {
			continue
		}
		if r.launches[domain].retries++; r.launches[domain].retries > maxBlindRetries {
			return r.broke(LawChurn, "machines keep failing to start in %s, and keep being created there", phrase.Name(domain))
		}
	}
	return nil
}

// etcdMayHaveRefused reports whether a voter that looks down explains, better than its domain, why h never joined.
func (r *run) etcdMayHaveRefused(h *host) bool {
	return !h.seen.joined && slices.ContainsFunc(r.hosts, func(o *host) bool {
		return o.role == voter && o.seen.joined && o.seen.etcd.Failing() && o.object.FailureDomain != h.object.FailureDomain
	})
}
