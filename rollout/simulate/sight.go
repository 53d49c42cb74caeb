package simulate

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file turns the truth into what a controller sees.

// A report is what the statuses say of a machine.
type report struct {
	vitals
	sight            sight
	since, nodeSince time.Time
}

type sight uint8

const (
	clearSight sight = iota
	blinded
	wiped
)

func (r *run) observe() {
	sight, lagging := clearSight, r.isUnder(Lag)
	if r.isUnder(Wipe) {
		sight = wiped
	} else if r.isUnder(Blind) {
		sight = blinded
	}
	for _, h := range r.hosts {
		seen := r.reportOn(h, sight, lagging)
		if h.shown == nil || seen != h.seen || flagsOf(h.shown) != flagsOf(&h.object) {
			h.seen = seen
			h.shown = r.snapshotOf(h)
		}
	}
}

// flags is the part of a machine's object that changes during a run.
type flags struct {
	created, updatedAt                                                                     time.Time
	deleting, outdated, updating, repairing, named, requested, awaitingRepair, nodeDeleted bool
}

func flagsOf(m *machine.Snapshot) flags {
	return flags{m.Created, m.UpdatedAt, m.Deleting, m.Outdated, m.Updating, m.Repairing, m.DeleteRequested, m.RepairRequested, m.AwaitingRepair, m.NodeDeleted}
}

func (r *run) reportOn(h *host, sight sight, lagging bool) report {
	seen := h.seen
	switch seen.sight = sight; {
	case sight == wiped:
		seen.vitals = vitals{}
	case sight == blinded:
		seen.vitals = seen.stopped()
	case lagging && h.seen.sight == clearSight:
	case r.has(Blip, h):
		seen.vitals = h.actual.stopped()
	default:
		seen.vitals = h.actual
	}
	if seen.sight != h.seen.sight || seen.joined != h.seen.joined || r.works(seen.vitals) != r.works(h.seen.vitals) {
		seen.since = r.now
	}
	if seen.node != h.seen.node {
		seen.nodeSince = r.now
	}
	return seen
}

func (r *run) snapshotOf(h *host) *machine.Snapshot {
	m, seen := h.object, h.seen
	m.Joined, m.Node, m.HealthCheck, m.Since = seen.joined, seen.node, seen.check, seen.since
	m.NodeDeleted = m.NodeDeleted && seen.node.Failing() // a machine that has been mended has a node again
	m.Unobservable = m.Unobservable || seen.sight == blinded
	if r.controlPlane {
		m.APIServer, m.Components = seen.apiServer, seen.components
	} else {
		m.Readiness = seen.readiness
	}
	if r.stacked {
		m.Etcd = seen.etcd
	}
	if seen.sight == wiped {
		m.Since = time.Time{}
	}
	if m.NodeName = h.nodeName(); !seen.joined {
		m.NodeName = ""
	} else if r.Check != nil || r.stored.check != nil {
		since := cmp.Or(seen.since, r.Start)
		node := map[machine.Status]string{machine.Unhealthy: "False", machine.Unknown: "Unknown"}[seen.node]
		m.NodeConditions = []machine.Condition{{Type: "Ready", Status: cmp.Or(node, "True"), Since: cmp.Or(seen.nodeSince, since)}}
		m.Conditions = []machine.Condition{{Type: "Ready", Status: map[bool]string{true: "True", false: "False"}[r.works(seen.vitals)], Since: since}}
	}
	return &m
}

func (h *host) nodeName() string { return cmp.Or(h.object.NodeName, h.object.Name) }

func (r *run) shown() (machines []*machine.Snapshot) {
	for _, h := range r.hosts {
		machines = append(machines, h.shown)
	}
	return machines
}

// view returns fresh copies, so that a step function may change them.
func (r *run) view() view {
	v, copies := r.stored, make([]machine.Snapshot, len(r.hosts))
	v.owned = make([]*machine.Snapshot, len(r.hosts))
	for i, h := range r.hosts {
		copies[i], v.owned[i] = *h.shown, &copies[i]
	}
	v.capacity, v.budgets, v.members = maps.Clone(r.capacity()), r.budgets(), r.memberList()
	v.setbacks, v.history = maps.Clone(v.setbacks), map[string]health.Attempt{}
	for name, attempt := range r.stored.history {
		if h := r.byName[name]; h != nil && !h.row.isGone {
			v.history[name] = attempt
		}
	}
	v.check = r.observedBy(v.check)
	v.neverInitialized = v.neverInitialized || r.isUnder(Wipe)
	return v
}

func (r *run) capacity() map[string]int {
	if r.isUnder(NoSpareHost) {
		return r.hostsInUse
	}
	return r.stored.capacity
}

func (r *run) budgets() []health.Budget {
	budgets := slices.Clone(r.stored.budgets)
	for i, f := range r.active {
		if f.Kind != Freeze {
			continue
		}
		freeze := health.Budget{Name: "freeze-" + strconv.Itoa(i+1), Kinds: []health.Kind{health.KindRollout, health.KindScaleDown}}
		if start := r.Start.Add(f.At); f.For > 0 {
			freeze.Window = health.Window{Duration: f.For, Next: func(after time.Time) time.Time {
				if after.Before(start) {
					return start
				}
				return after.AddDate(100, 0, 0)
			}}
		}
		budgets = append(budgets, freeze)
	}
	return budgets
}

func (r *run) seesMembers() bool {
	return r.stacked && r.listsMembers && !r.isUnder(Blind) && !r.isUnder(Wipe)
}

func (r *run) memberList() []health.Member {
	if !r.seesMembers() {
		return nil
	}
	members, hasQuorum := slices.Clone(r.strayMembers()), r.etcd().hasQuorum()
	for _, h := range r.hosts {
		if h.role != noMember {
			members = append(members, health.Member{NodeName: h.nodeName(), Learner: h.role == learner, Live: r.probesMembers && h.role == voter && h.member().live})
		}
	}
	for i := range members {
		members[i].Alarm, members[i].Live = r.alarm, members[i].Live && hasQuorum // no read is linearizable without it
	}
	return members
}
