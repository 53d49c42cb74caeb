package simulate

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
)

// start builds the world that the plan's snapshots describe.
func (w World) start(f *fleet, p pool) *run {
	t, first := p.terms, p.first
	if t.controlPlane && w.Strict { // other worlds do not ask a controller for a warm-up that its plan does not name
		t.minReady = cmp.Or(t.minReady, 5*time.Minute)
	}
	if t.minReady = max(0, t.minReady); t.fixed {
		t.fix()
		first.replicas = filters.Count(first.owned, filters.Not(filters.Deleting))
	}
	w.BootTime, w.DrainTime = cmp.Or(w.BootTime, 5*time.Minute), cmp.Or(w.DrainTime, 2*time.Minute)
	t.grace, t.joinTimeout = cmp.Or(t.grace, 5*time.Minute), cmp.Or(t.joinTimeout, health.DefaultJoinTimeout)
	t.deletionTimeout, t.updateTimeout = cmp.Or(t.deletionTimeout, time.Hour), cmp.Or(t.updateTimeout, time.Hour)
	t.domains = slices.DeleteFunc(slices.Clone(t.domains), func(domain string) bool { return domain == "" })
	r := &run{World: w, terms: t, fleet: f, plan: p.plan, stored: first, now: w.Start, byName: map[string]*host{}, launches: map[string]*launches{}}
	r.stored.history = maps.Collect(maps.All(first.history))
	r.trace.start = w.Start

	owned := roster.Sorted(first.owned)
	for _, m := range owned {
		r.add(r.hostOf(m))
	}
	r.labels, r.beganEven = sharedLabels(owned), r.isEven()
	r.wasSteered = len(first.setbacks) > 0 || slices.ContainsFunc(r.hosts, func(h *host) bool {
		return !r.works(h.normal) || !h.isStaying() || h.isMarked() || h.object.RepairRequested || h.object.DeleteRequested || h.object.Cost != 0
	})
	if t.stacked {
		r.enrol(first.members)
	}
	return r
}

func (r *run) hostOf(m *machine.Snapshot) *host {
	h := &host{object: *m, normal: vitalsOf(m), update: r.resumeUpdate(m)}
	h.object.Deleting = filters.Deleting(m)
	if r.works(h.normal) {
		h.readyAt = clock.Latest(h.renewedAt(), m.Since)
	}
	h.seen = report{vitals: h.normal, since: m.Since}
	young := !m.Updating && r.now.Before(h.renewedAt().Add(r.joinTimeout))
	hasFailed := m.AwaitingRepair || slices.Contains([]machine.Status{m.HealthCheck, m.APIServer, m.Components}, machine.Unhealthy)
	if young && !hasFailed && !m.Unobservable && !r.works(h.normal) {
		h.bootsAt = clock.Latest(m.Created.Add(r.BootTime), r.now.Add(time.Minute))
	}
	if m.Repairing {
		h.repairEnds = r.now.Add(r.BootTime)
	}
	if !h.isStaying() && (m.DeletingSince.IsZero() || r.now.Before(m.DeletingSince.Add(r.deletionTimeout))) {
		h.drainEnds = r.now.Add(r.DrainTime)
	}
	return h
}

// enrol gives each machine its place in etcd. Without a member list, those that have joined are the voters.
func (r *run) enrol(members []health.Member) {
	unmatched := slices.Clone(members)
	for _, h := range r.hosts {
		i := slices.IndexFunc(unmatched, func(m health.Member) bool { return h.object.NodeName != "" && m.NodeName == h.object.NodeName })
		switch {
		case i >= 0:
			h.role = roleOf(unmatched[i])
			unmatched = slices.Delete(unmatched, i, i+1)
		case len(members) == 0 && h.normal.joined:
			h.role = voter
		}
		if h.role == learner && r.now.Before(h.object.Created.Add(r.joinTimeout)) {
			h.bootsAt = r.now.Add(time.Minute)
		}
	}
	slices.SortFunc(unmatched, func(a, b health.Member) int { return cmp.Compare(a.NodeName, b.NodeName) })
	r.strays = unmatched
	for _, m := range members {
		r.alarm = max(r.alarm, m.Alarm)
	}
}

func roleOf(m health.Member) role {
	if m.Learner {
		return learner
	}
	return voter
}

// sharedLabels returns the labels that all the machines have. New machines get them, so that scopes cover those too.
func sharedLabels(machines []*machine.Snapshot) (shared map[string]string) {
	for i, m := range machines {
		if i == 0 {
			shared = maps.Clone(m.Labels)
		}
		maps.DeleteFunc(shared, func(key, value string) bool {
			own, ok := m.Labels[key]
			return !ok || own != value
		})
	}
	return shared
}
