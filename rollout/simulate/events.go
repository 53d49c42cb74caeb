package simulate

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// rebootNotice is how long a machine still works after its reboot was announced.
const rebootNotice = time.Minute

const reclaimedAfter = 3 * time.Minute

// advance brings the truth up to the present.
func (r *run) advance() {
	r.active = r.active[:0]
	for _, f := range r.Faults {
		if f.For > 0 && f.At+f.For == r.elapsed() {
			r.end(f)
		}
	}
	for _, f := range r.Faults {
		if f.At == r.elapsed() {
			r.begin(f)
		}
		if f.isActive(r.elapsed()) {
			r.active = append(r.active, f)
		}
	}
	for _, h := range r.hosts {
		if r.isDue(h.repairEnds) {
			h.normal, h.repairEnds, h.object.Repairing, h.object.AwaitingRepair = healthy, time.Time{}, false, false
		}
		if r.isDue(h.update.ends) {
			r.endUpdate(h)
		}
		if r.isDue(h.reclaimedAt) {
			h.normal, h.object.NodeDeleted = h.normal.stopped(), true
		}
		r.afflict(h)
	}
	// A member that leaves may be what a new one was waiting for.
	for _, h := range r.hosts {
		if r.isDue(h.drainEnds) && !r.has(DrainHangs, h) && (h.role == noMember || r.etcd().remove(h.member()) == nil) {
			h.role, h.row.isGone = noMember, true
		}
	}
	r.hosts = slices.DeleteFunc(r.hosts, func(h *host) bool { return h.row.isGone })
	for _, h := range r.hosts {
		if r.isDue(h.bootsAt) {
			r.boot(h)
		}
	}
}

func (r *run) isDue(t time.Time) bool { return !t.IsZero() && !t.After(r.now) }

func (r *run) begin(f Fault) {
	r.calmFrom, r.wasted = r.now, 0
	r.trace.lines = append(r.trace.lines, line{at: r.now, fault: &f})
	h := r.byName[f.Machine]
	switch f.Kind {
	case SpecChange, SpecNeverJoins, SpecJoinsBroken, SpecCrashes:
		r.changeSpec(f)
	case Scale:
		if !r.fixed {
			r.stored.replicas, r.stored.scaleToZero = f.Replicas, f.Replicas == 0
		}
	case RepairRequest:
		if h != nil {
			h.object.RepairRequested = true
		}
	case DeleteRequest:
		if h != nil && h.isStaying() && r.stored.replicas > 1 && !r.fixed {
			h.object.DeleteRequested = true
			r.stored.replicas--
		}
	case Wipe:
		for _, h := range r.hosts {
			h.object.Created, h.object.AwaitingRepair, h.markedByCheck = r.now, false, false
		}
	case NoSpareHost:
		r.hostsInUse = map[string]int{"": 0}
		for _, domain := range r.domains {
			r.hostsInUse[domain] = 0
		}
		for _, h := range r.hosts {
			r.hostsInUse[h.object.FailureDomain]++
		}
	default: // the others act for as long as they are active
	}
}

func (r *run) end(f Fault) {
	r.calmFrom, r.wasted = r.now, 0
	switch f.Kind {
	case RepairRequest, DeleteRequest, SpecChange, Scale:
		return
	case SpecNeverJoins, SpecJoinsBroken, SpecCrashes:
		if r.spec.Kind != f.Kind || r.spec.At != f.At {
			return // a later spec has taken its place
		}
		r.changeSpec(Fault{})
	case Blind, Wipe:
		r.observedSince = r.now
	case Reboot:
		if h := r.byName[f.Machine]; h != nil {
			h.object.Repairing = false
		}
	default:
	}
	r.trace.lines = append(r.trace.lines, line{at: r.now, fault: &f, ends: true})
}

func (r *run) changeSpec(spec Fault) {
	r.spec = spec
	r.revision++
	r.unheard = 0
	clear(r.launches)
	for _, h := range r.hosts {
		h.object.Outdated, h.tries = true, 0
	}
	if !r.stored.specChanged.IsZero() {
		r.stored.specChanged = r.now
	}
}

// hits reports whether f is on h. One that names no machine or domain is on every host.
func (f Fault) hits(h *host) bool {
	if f.Kind == DomainDown || f.Kind == DomainFull || f.Kind == DomainReclaims {
		return f.Domain == h.object.FailureDomain
	}
	return f.Machine == "" || f.Machine == h.object.Name
}

func (r *run) has(kind FaultKind, h *host) bool {
	return slices.ContainsFunc(r.active, func(f Fault) bool { return f.Kind == kind && f.hits(h) })
}

func (r *run) isOff(h *host) bool { return r.has(HostDown, h) || r.has(DomainDown, h) }

func (r *run) isUnder(kind FaultKind) bool {
	return slices.ContainsFunc(r.active, func(f Fault) bool { return f.Kind == kind })
}

// afflict works out how h is now.
func (r *run) afflict(h *host) {
	v, lasting := h.normal, h.normal
	for _, f := range r.active {
		if !f.hits(h) {
			continue
		}
		if f.Kind == Reboot {
			h.object.Repairing = true
		}
		if v = r.damage(v, f); f.For == 0 {
			lasting = r.damage(lasting, f)
		}
	}
	if r.isDue(h.crashesAt()) {
		v, lasting = v.stopped(), lasting.stopped()
	}
	if r.isDue(h.update.stopsAt) {
		v = v.stopped()
	}
	h.actual, h.doomed = v, !r.pullsWeight(h, lasting)
}

func (h *host) crashesAt() time.Time {
	if h.spec.Kind != SpecCrashes || h.readyAt.IsZero() {
		return time.Time{}
	}
	return h.readyAt.Add(h.spec.After)
}

func (r *run) damage(v vitals, f Fault) vitals {
	switch isPart := f.Kind == APIServerDown || f.Kind == EtcdDown || f.Kind == ComponentDown; {
	case f.Kind == HostDown, f.Kind == DomainDown, f.Kind == Reboot && r.elapsed()-f.At >= rebootNotice:
		return v.stopped()
	case !v.joined || !isPart:
	case !r.controlPlane:
		v.readiness = machine.Unhealthy
	case f.Kind == APIServerDown:
		v.apiServer = machine.Unhealthy
	case f.Kind == EtcdDown:
		v.etcd = machine.Unhealthy
	default:
		v.components = machine.Unhealthy
	}
	return v
}

// boot brings h up if nothing is in the way. Otherwise it is tried again at the next event.
func (r *run) boot(h *host) {
	if !h.isStaying() || h.spec.Kind == SpecNeverJoins || r.isOff(h) || r.has(DomainFull, h) {
		return
	}
	if r.stacked && h.role == noMember {
		if !h.isNew() && len(r.strays) > 0 {
			r.strays = r.strays[1:] // it was listed already, before it had a node to be matched by
		} else if e := r.etcd(); len(e) > 0 && e.addLearner() != nil {
			return
		}
	}
	if r.stacked {
		h.role = voter
	}
	r.startUp(h)
	h.bootsAt, r.stored.neverInitialized = time.Time{}, false
	switch record := r.launches[h.object.FailureDomain]; {
	case r.has(DomainReclaims, h):
		h.reclaimedAt = r.now.Add(reclaimedAfter)
	case r.isUnder(NeverReady):
		h.normal = r.damage(h.normal, Fault{Kind: APIServerDown})
		h.normal.node = machine.Unhealthy
		r.afflict(h)
	case record != nil && r.works(h.actual):
		record.worksAgain, record.retries = true, 0
	}
	if r.works(h.actual) {
		r.unheard = 0
	}
}

// startUp makes h what its spec makes it.
func (r *run) startUp(h *host) {
	h.normal, h.readyAt = healthy, r.now
	switch h.spec.Kind {
	case SpecJoinsBroken:
		h.normal = r.damage(healthy, Fault{Kind: APIServerDown})
	case SpecNeverJoins: // only an update gets this far
		h.normal = healthy.stopped()
	default:
	}
	r.afflict(h)
}

func (r *run) strayMembers() []health.Member {
	strays := slices.Clip(r.strays)
	for _, f := range r.active {
		if r.stacked && (f.Kind == StrayVoter || f.Kind == StrayLearner) {
			strays = append(strays, health.Member{Learner: f.Kind == StrayLearner})
		}
	}
	return strays
}

func strayMember(m health.Member) member {
	return member{learner: m.Learner, started: true, live: m.Live}
}

func (r *run) etcd() (e etcd) {
	for _, m := range r.strayMembers() {
		e = append(e, strayMember(m))
	}
	for _, h := range r.hosts {
		if h.role != noMember {
			e = append(e, h.member())
		}
	}
	return e
}

// nextEvent returns when the world next changes by itself, or zero if it never does.
func (r *run) nextEvent() time.Time {
	next := r.soonest(r.nextEdge(), r.verdictsAt)
	for _, h := range r.hosts {
		next = r.soonest(next, h.bootsAt, h.repairEnds, h.update.stopsAt, h.update.ends, h.drainEnds, h.crashesAt(), h.reclaimedAt)
	}
	return next
}

func (r *run) nextEdge() (next time.Time) {
	for _, f := range r.Faults {
		start := r.Start.Add(f.At)
		if next = r.soonest(next, start, start.Add(f.For)); f.Kind == Reboot {
			next = r.soonest(next, start.Add(rebootNotice))
		}
	}
	return next
}

// soonest returns the first of the times that is still to come, or zero.
func (r *run) soonest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if t.After(r.now) {
			first = clock.Earliest(first, t)
		}
	}
	return first
}
