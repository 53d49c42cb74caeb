package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/machine"
)

// outage is how long a lost domain has been down. That is past any usual timeout.
const outage = 24 * time.Hour

// findLost checks that each lost domain exists. Otherwise a typing error would show that all is well.
func (q question) findLost(inv inventory) error {
	known := map[string]bool{}
	for _, e := range inv.objects {
		if known[e.FailureDomain] = true; e.Kind == kindCluster && len(q.lost) > 0 {
			cluster, _ := anycapi.Read(e.Object) // one decoded object cannot fail
			for _, domain := range cluster.Domains() {
				known[domain] = true
			}
		}
	}
	delete(known, "")
	for _, domain := range q.lost {
		if !known[domain] {
			return fmt.Errorf("-lose: the failure domain %q appears nowhere in the input, which has %q", domain, slices.Sorted(maps.Keys(known)))
		}
	}
	return nil
}

// takeDown shows the machines in the lost domains as Cluster API shows a host that is off: nothing is known of it.
func (q question) takeDown(machines []*machine.Snapshot) {
	since := q.now.Add(-outage)
	for _, m := range machines {
		if !slices.Contains(q.lost, m.FailureDomain) {
			continue
		}
		// It has aged through the outage, so nobody takes it for one that is still starting.
		if !m.UpdatedAt.IsZero() {
			m.UpdatedAt = m.UpdatedAt.Add(-outage)
		}
		if m.Created = m.Created.Add(-outage); !m.Joined {
			continue
		}
		for _, status := range []*machine.Status{&m.APIServer, &m.Etcd, &m.Components} {
			if *status != machine.Unreported {
				*status = machine.Unknown
			}
		}
		m.Node, m.Since = machine.Unknown, since
		for i, c := range m.NodeConditions {
			m.NodeConditions[i] = machine.Condition{Type: c.Type, Status: "Unknown", Since: since}
		}
		for i, c := range m.Conditions {
			if c.Type == "Ready" || strings.HasPrefix(c.Type, "Node") || strings.HasSuffix(c.Type, "Healthy") {
				m.Conditions[i] = machine.Condition{Type: c.Type, Status: "Unknown", Since: since}
			}
		}
	}
}

func (q question) afterOutage(hc anycapi.HealthCheck) anycapi.HealthCheck {
	if len(q.lost) > 0 {
		q.takeDown(slices.Concat(hc.Machines, hc.Repairs.Peers))
		hc.Check.ObservedSince = time.Time{} // it has watched the whole outage
	}
	return hc
}
