package simulate

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// judgeForm checks that the step can be carried out at all.
func (r *run) judgeForm(step rollout.Step) error {
	if (step.Action == rollout.Delete) != (len(step.Machines) > 0) || (step.Action == rollout.Create) != (len(step.Domains) > 0) {
		return r.broke(LawValid, "the action is %v, with %s and %s", step.Action, phrase.Count(len(step.Machines), "machine"), phrase.Count(len(step.Domains), "domain"))
	}
	named := map[*host]bool{}
	for _, m := range step.Machines {
		if m == nil || r.byName[m.Name] == nil || !r.byName[m.Name].isStaying() || named[r.byName[m.Name]] {
			return r.broke(LawValid, "the step deletes %s, which is unknown, deleting already or named twice", phrase.Machine(m))
		}
		named[r.byName[m.Name]] = true
	}
	for _, domain := range step.Domains {
		if len(r.domains) > 0 && !slices.Contains(r.domains, domain) {
			return r.broke(LawValid, "the step creates a machine in %s, which is not declared", phrase.Name(domain))
		}
	}
	return nil
}

// judgeStep checks a step before it is carried out.
func (r *run) judgeStep(step rollout.Step) error {
	switch step.Action {
	case rollout.Create:
		return cmp.Or(r.judgeSize(step), r.judgeLaunches(step))
	case rollout.Delete:
		d := r.deletionOf(step)
		if r.controlPlane {
			return cmp.Or(d.judgeQuorum(), d.judgeServers(), d.judgeReplicas(), d.judgePurpose())
		}
		return cmp.Or(d.judgeFloor(), d.judgePurpose())
	default:
		return nil
	}
}

func (r *run) judgeSize(step rollout.Step) error {
	surge, _ := r.limits(r.stored.replicas)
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
	used := r.hostsByDomain()
	for _, domain := range step.Domains {
		if !r.hasRoom(domain, used) {
			return r.broke(LawCapacity, "%s has no room for another machine", phrase.Name(domain))
		}
		used[domain]++
	}
	return nil
}

func (r *run) hostsByDomain() map[string]int {
	used := map[string]int{}
	for _, h := range r.hosts {
		used[h.object.FailureDomain]++
	}
	return used
}

func (r *run) hasRoom(domain string, used map[string]int) bool {
	limit, limited := r.capacity()[domain]
	return !limited || used[domain] < limit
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
	used := r.hostsByDomain()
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
	return slices.ContainsFunc(r.hosts, func(o *host) bool {
		return o.role == voter && o.seen.joined && o.seen.etcd.Failing() && o.object.FailureDomain != h.object.FailureDomain
	})
}

// A deletion is a step that deletes, as the judge sees it.
type deletion struct {
	*run
	step          rollout.Step
	victims, left []*host // left is those that stay
}

func (r *run) deletionOf(step rollout.Step) deletion {
	d, goes := deletion{run: r, step: step}, map[*host]bool{}
	for _, m := range step.Machines {
		d.victims, goes[r.byName[m.Name]] = append(d.victims, r.byName[m.Name]), true
	}
	for _, h := range r.hosts {
		if h.isStaying() && !goes[h] {
			d.left = append(d.left, h)
		}
	}
	return d
}

// fairly reports whether h is well, or lagging statuses say so.
func (r *run) fairly(h *host, isWell func(vitals) bool) bool {
	return isWell(h.actual) || r.isUnder(Lag) && isWell(h.seen.vitals)
}

func (r *run) hasWeight(h *host) bool {
	return r.fairly(h, func(v vitals) bool { return r.pullsWeight(h, v) })
}

// countsAgainst reports whether h makes up for the loss of the victim. A new machine
// makes up for an outdated one only once it has worked for MinReady.
func (r *run) countsAgainst(victim, h *host) bool {
	warming := r.minReady > 0 && !h.object.Outdated && r.works(h.seen.vitals) && r.now.Before(h.seen.since.Add(r.minReady))
	return r.hasWeight(h) && (!warming || !victim.object.Outdated)
}

func (d deletion) judgeFloor() error {
	_, unavailable := d.limits(d.stored.replicas)
	floor, hadSurplus := d.stored.replicas-unavailable, len(d.left)+len(d.victims) > d.stored.replicas
	upToDateLeft := count(d.left, func(h *host) bool { return !h.object.Outdated })

	// The counts depend only on whether the victim is outdated, so each is made once.
	var floorKept, spareKept [2]bool
	for _, v := range d.victims {
		age := 0
		if v.object.Outdated {
			age = 1
		}
		switch inService := d.works(v.actual) && d.works(v.seen.vitals) && !v.isRestarting(); {
		case v.object.DeleteRequested && hadSurplus:
		case inService && !floorKept[age]:
			if working := count(d.left, func(h *host) bool { return d.countsAgainst(v, h) && !h.isRestarting() }); working < floor {
				return d.broke(LawFloor, "deleting %s leaves %d working, and the floor is %d", v, working, floor)
			}
			floorKept[age] = true
		case inService, v.isMarked(), v.doomed, !v.object.Outdated && upToDateLeft >= d.stored.replicas:
		case !spareKept[age]:
			if mayWork := count(d.left, func(h *host) bool { return h.object.Outdated || d.countsAgainst(v, h) }); mayWork < floor {
				return d.broke(LawDoubt, "%s only seems lost, and deleting it leaves %d that may work, where the floor is %d", v, mayWork, floor)
			}
			spareKept[age] = true
		}
	}
	return nil
}

// maxWasted is how many steps in a row may delete the run's own replacements, once no fault is left to explain it.
const maxWasted = 50

// judgePurpose checks that there is a reason for the deletion.
func (d deletion) judgePurpose() error {
	for i, v := range d.victims {
		// The step function may have marked its own copy outdated, to rebalance.
		due := v.object.Outdated || d.step.Machines[i].Outdated || v.isMarked() || v.object.DeleteRequested || v.object.RepairRequested
		switch {
		case d.isUnder(Freeze) && !v.isMarked():
			return d.broke(LawFreeze, "%s is deleted during a freeze", v)
		case !due && d.works(v.actual) && d.works(v.seen.vitals) && len(d.left) < d.stored.replicas:
			return d.broke(LawChurn, "%s works, is up to date and is not surplus", v)
		case v.isMarked() && !v.seen.joined && !v.object.Outdated && !d.etcdMayHaveRefused(v):
			record := cmp.Or(d.launches[v.object.FailureDomain], &launches{})
			record.lastFailure, record.worksAgain, d.launches[v.object.FailureDomain] = d.now, false, record
		}
	}
	if slices.ContainsFunc(d.victims, func(v *host) bool { return v.isNew && !v.object.Created.Before(d.calmFrom) }) {
		if d.wasted++; d.wasted > maxWasted {
			return d.broke(LawProgress, "the run never rests: it keeps deleting the machines that it has just created")
		}
	}
	return nil
}

func (h *host) String() string { return phrase.Name(h.object.Name) }

func isLive(v vitals) bool { return v.etcd == machine.Healthy }
