package simulate

import "slices"

// judgeUpdate checks what an update must keep beyond what a deletion must.
func (d disruption) judgeUpdate() error {
	if !d.isUpdate {
		return nil
	}
	for _, v := range d.victims {
		switch {
		case v.object.Updating, !v.actual.joined:
			return d.broke(LawValid, "the step updates %s, which is updating already or has not joined", v)
		case d.inPlace != nil && !d.inPlace(v.shown):
			return d.broke(LawValid, "the step updates %s, which InPlace does not match", v)
		case !v.object.Outdated:
			return d.broke(LawChurn, "%s is updated, although it is up to date", v)
		}
	}
	// While a plan rebalances, the surplus may be among the machines that are up to date.
	done := count(d.left, func(h *host) bool { return !h.awaitsRollout() && !h.isMarked() })
	if d.Strict && !d.rebalance && done+len(d.victims) > d.stored.replicas {
		return d.broke(LawChurn, "the step updates a surplus machine")
	}
	return nil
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
