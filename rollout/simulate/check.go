package simulate

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
)

// This file has the two health checks: the one beside the controller, and the plan's own.

// observedBy returns a copy of the check that knows when the controller's last outage ended.
func (r *run) observedBy(check *health.Check) *health.Check {
	if check == nil {
		return nil
	}
	c := *check
	c.ObservedSince = clock.Latest(c.ObservedSince, r.observedSince)
	return &c
}

// runCheck marks the machines that the health check admits, and clears its own marks from those that have recovered.
func (r *run) runCheck() error {
	if r.verdictsAt, r.admissionAt = (time.Time{}), (time.Time{}); r.isUnder(Wipe) {
		return nil // as far as it can tell, the cluster is not ready for a health check
	}
	judged, err := r.observedBy(r.Check).Judge(r.shown(), r.now)
	if err != nil {
		return err
	}
	for _, v := range judged.Verdicts {
		h := r.byName[v.Machine.Name]
		if h.failsCheck = v.State == health.Unhealthy; h.markedByCheck && (v.State == health.Healthy || v.State == health.Suspect) {
			h.object.AwaitingRepair, h.markedByCheck = false, false
		}
	}
	r.observe() // a mark that was just cleared keeps no slot
	for i, v := range judged.Verdicts {
		h := r.byName[v.Machine.Name]
		m := *h.shown
		m.RepairExempt = m.RepairExempt || r.isProtected(h) // as Workers.Protected asks
		judged.Verdicts[i].Machine = &m
	}
	repairs := health.Repairs{Budgets: r.budgets(), Breakers: r.Breakers, Domains: r.domains, JoinTimeout: r.joinTimeout, Now: r.now}
	admission, err := repairs.Admit(judged.Verdicts)
	for _, h := range r.hosts {
		h.heldByCheck = slices.ContainsFunc(admission.Deferred, func(d health.Deferral) bool {
			return d.Machine.Name == h.object.Name && d.Reason != health.ReasonBudgetFull
		})
	}
	for _, m := range admission.Started {
		h := r.byName[m.Name]
		h.object.AwaitingRepair, h.markedByCheck = true, h.markedByCheck || !h.object.AwaitingRepair
	}
	if r.verdictsAt = judged.RecheckAt; slices.ContainsFunc(admission.Deferred, func(d health.Deferral) bool { return d.Reason == health.ReasonBudgetFull || !d.Until.IsZero() }) {
		r.admissionAt = admission.RecheckAt
	}
	r.observe()
	return err
}

// notePlansVerdicts tells the judge which machines the plan's own check finds unhealthy. It marks none.
func (r *run) notePlansVerdicts() error {
	check := r.observedBy(r.stored.check)
	if check == nil {
		return nil
	}
	check.StartupTimeout = cmp.Or(check.StartupTimeout, r.joinTimeout)
	judged, err := check.Judge(r.shown(), r.now)
	for _, v := range judged.Verdicts {
		h := r.byName[v.Machine.Name]
		hasTime := h.seen.joined && !h.shown.NodeDeleted && !h.object.RepairRequested && h.looksUnstarted() && r.now.Before(h.renewedAt().Add(r.timeToStart()))
		h.failsPlansCheck = v.State == health.Unhealthy && (!h.object.Updating || r.isOverdue(v.Machine)) && !hasTime
		h.worriesPlansCheck = v.State != health.Healthy
	}
	return err
}
