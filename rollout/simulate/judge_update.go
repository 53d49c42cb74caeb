package simulate

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/machine"
)

// judgeUpdate checks what an update must keep beyond what a deletion must.
func (d disruption) judgeUpdate() error {
	if !d.isUpdate {
		return nil
	}
	for _, v := range d.victims {
		switch {
		case v.object.Updating, !v.actual.joined:
			return d.broke(LawValid, "the step updates %s, which is updating already or has not joined", v)
		case d.inPlace != nil && !d.inPlace(v.shown), v.object.ReplaceOnly:
			return d.broke(LawValid, "the step updates %s, which InPlace does not match", v)
		case v.isSilent():
			return d.broke(LawValid, "the step updates %s, whose host does not answer", v)
		case !v.object.Outdated:
			return d.broke(LawChurn, "%s is updated, although it is up to date", v)
		case v.tries > 0 && !d.isOverdue(v.shown), v.tries > 1 && !d.stored.specChanged.IsZero():
			return d.broke(LawFallback, "%s is updated again, although its update has fallen back", v)
		case v.tries > maxWasted && d.nextEdge().IsZero():
			return d.broke(LawProgress, "the run never rests: it keeps updating %s, which falls back for good", v)
		}
	}
	_, unavailable := d.limits()
	if n := count(d.left, func(h *host) bool { return h.object.Updating }) + len(d.victims); n > max(1, unavailable) && slices.ContainsFunc(d.victims, d.isCorrection) {
		return d.broke(LawDoubt, "the step corrects a machine, and leaves %d updating at once", n)
	}
	// While a plan rebalances, the surplus may be among the machines that are up to date.
	done := count(d.left, func(h *host) bool { return !h.awaitsRollout() && !h.isMarked() })
	if d.Strict && !d.rebalance && done+len(d.victims) > d.stored.replicas {
		return d.broke(LawChurn, "the step updates a surplus machine")
	}
	return nil
}

func (h *host) isSilent() bool { return h.seen.node == machine.Unknown || h.shown.NodeDeleted }

// isCorrection reports whether the step updates v, which looks as if its last update had broken it.
func (d disruption) isCorrection(v *host) bool {
	return d.isUpdate && !v.object.UpdatedAt.IsZero() && v.failsSince(d.timeToStart()+d.minReady)
}

// hasFallenBack reports whether h was updated long after the spec changed, and is still outdated.
func (r *run) hasFallenBack(h *host) bool {
	changed := r.stored.specChanged
	return !changed.IsZero() && h.awaitsRollout() && !h.object.UpdatedAt.Before(changed.Add(r.updateTimeout))
}

// isBehind reports whether r is workers, and a control plane before it has a machine that matches.
func (r *run) isBehind(match func(*host) bool) bool {
	earlier := r.fleet.runs[:slices.Index(r.fleet.runs, r)]
	return !r.controlPlane && slices.ContainsFunc(earlier, func(o *run) bool { return o.controlPlane && slices.ContainsFunc(o.hosts, match) })
}

func (h *host) isUnfinished() bool {
	return h.object.Outdated || h.object.Updating || h.looksUnstarted()
}

// isConsentedOutage reports whether the step updates the only machine of a control plane, as DeleteFirst allows.
func (d disruption) isConsentedOutage() bool {
	return d.isUpdate && d.controlPlane && d.deleteFirst && d.stored.replicas == 1 && len(d.hosts) == 1
}

// etcdAfter returns etcd once the step is carried out. An updated machine keeps its vote, and may never come back.
func (d disruption) etcdAfter(duringRestart bool) etcd {
	e := d.knownEtcd(d.left, duringRestart)
	if d.isUpdate {
		e = slices.Concat(e, make(etcd, count(d.victims, func(v *host) bool { return v.role == voter })))
	}
	return e
}

// doing names the step in a violation.
func (d disruption) doing() string {
	if d.isUpdate {
		return "updating"
	}
	return "deleting"
}
