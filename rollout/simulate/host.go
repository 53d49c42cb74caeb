package simulate

import (
	"cmp"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A host is the truth about one machine.
type host struct {
	run    *run
	object machine.Snapshot // its name, domain, flags and creation time; not its statuses
	spec   Fault            // that it was made from, or updated to

	normal  vitals // when no fault is on it
	actual  vitals
	role    role
	madeAt  time.Time // zero unless it was made in this run; a wipe does not change it
	readyAt time.Time // when it began to work; zero if it never did

	// Zero if they are not coming.
	bootsAt, repairEnds, drainEnds, reclaimedAt time.Time
	update                                      update

	tries int // its updates to the present spec

	claims []health.Kind // while a step that takes it is judged: what that may count as

	markedByCheck     bool
	failsCheck        bool // whether or not a budget lets it be marked
	failsPlansCheck   bool
	worriesPlansCheck bool // its verdict is not healthy
	heldByCheck       bool // the check beside the plan will not mark it, whatever the budgets say
	doomed            bool // it has failed, and will not recover

	seen  report
	shown *machine.Snapshot // seen as a snapshot, which is replaced and never changed
	row   *row
}

type role uint8

const (
	noMember role = iota
	learner
	voter
)

// vitals is the health of a machine's parts.
type vitals struct {
	joined                                              bool
	apiServer, etcd, components, node, readiness, check machine.Status
}

var healthy = vitals{joined: true, apiServer: machine.Healthy, etcd: machine.Healthy, components: machine.Healthy, node: machine.Healthy}

func vitalsOf(m *machine.Snapshot) vitals {
	v := vitals{m.Joined, m.APIServer, m.Etcd, m.Components, m.Node, m.Readiness, m.HealthCheck}
	if m.NodeDeleted {
		v.node = machine.Unhealthy
	} else if m.Joined {
		v.node = cmp.Or(v.node, machine.Healthy) // as its replacements will report
	}
	return v
}

// stopped returns the vitals of the same machine with its host off. Nothing reports, so nothing is known.
func (v vitals) stopped() vitals {
	if v.joined {
		v.apiServer, v.etcd, v.components, v.node = machine.Unknown, machine.Unknown, machine.Unknown, machine.Unknown
	}
	return v
}

// The judge must not share a mistake with the rules, so these do not call Grade or Available.

func (t terms) serves(v vitals) bool {
	return v.joined && v.apiServer == machine.Healthy && (!t.stacked || v.etcd == machine.Healthy)
}

func (t terms) works(v vitals) bool {
	if t.controlPlane {
		return t.serves(v) && !v.components.Failing() && !v.node.Failing()
	}
	return v.joined && !v.node.Failing() && !v.readiness.Failing() && v.check != machine.Unhealthy
}

// pullsWeight reports whether the pool would miss a machine with these vitals.
func (t terms) pullsWeight(h *host, v vitals) bool {
	switch {
	case t.stacked:
		return h.role == voter && v.etcd == machine.Healthy
	case t.controlPlane:
		return t.serves(v)
	}
	return t.works(v)
}

func (h *host) isNew() bool { return !h.madeAt.IsZero() }

// renewedAt returns when h was created or last updated, as far as its object tells.
func (h *host) renewedAt() time.Time { return clock.Latest(h.object.Created, h.object.UpdatedAt) }

func (h *host) isStaying() bool { return !h.object.Deleting }

func (h *host) awaitsRollout() bool { return h.object.Outdated && !h.object.Updating }

func (h *host) isRestarting() bool { return h.object.Updating || h.object.Repairing }

// isMarked reports whether the plan is to take h as awaiting repair.
func (h *host) isMarked() bool {
	return (h.object.AwaitingRepair || h.failsPlansCheck) && !h.object.RepairExempt && !h.run.fixed
}

// looksUnstarted reports whether nothing shows that h has ever worked.
func (h *host) looksUnstarted() bool { return h.failsSince(h.run.timeToStart()) }

// failsSince reports whether h looks broken, and has since the first d of its life.
func (h *host) failsSince(d time.Duration) bool {
	r := h.run
	if !h.seen.joined || h.object.Updating || r.works(h.seen.vitals) {
		return !h.seen.joined
	}
	return !cmp.Or(h.seen.since, r.now.Add(1)).After(h.renewedAt().Add(d))
}

// looksFailed reports whether h looks unstarted, and has had its chance.
func (h *host) looksFailed() bool {
	r := h.run
	isGivenUp := h.object.AwaitingRepair || h.failsPlansCheck || h.shown.HealthCheck == machine.Unhealthy || h.shown.NodeDeleted
	return h.looksUnstarted() && (isGivenUp || !r.now.Before(h.renewedAt().Add(r.joinTimeout)))
}

func (r *run) timeToStart() time.Duration {
	if r.stored.check == nil {
		return r.joinTimeout
	}
	return max(r.joinTimeout, r.stored.check.StartupTimeout)
}

func (h *host) member() member {
	return member{learner: h.role == learner, started: true, live: h.actual.etcd == machine.Healthy}
}

func all(hosts []*host, match func(*host) bool) bool { return count(hosts, match) == len(hosts) }

func count(hosts []*host, match func(*host) bool) (n int) {
	for _, h := range hosts {
		if match(h) {
			n++
		}
	}
	return n
}
