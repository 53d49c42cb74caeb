package machine

import "strings"

// Summary lists the flags and failing statuses of m for a person to read, such
// as "outdated, API server unhealthy". It is empty if nothing is notable.
// The wording may change.
func (m *Snapshot) Summary() string {
	if m == nil {
		return ""
	}
	var facts []string
	flag := func(set bool, fact string) {
		if set {
			facts = append(facts, fact)
		}
	}
	part := func(s Status, name string) {
		// Of a machine that has not joined, nothing can be known yet.
		flag(s == Unhealthy || s == Unknown && m.Joined, name+" "+s.String())
	}
	flag(m.isDeleting(), "deleting")
	flag(m.Outdated, "outdated")
	flag(m.Updating, "updating in place")
	flag(m.DeleteRequested, "delete requested")
	flag(m.RepairRequested, "repair requested")
	flag(m.AwaitingRepair, "awaiting repair")
	flag(m.Repairing, "under repair")
	flag(m.RepairExempt, "exempt from repair")
	flag(m.Unobservable, "cannot be seen")
	flag(!m.Joined, "not joined")
	flag(m.NodeDeleted, "node deleted")
	part(m.APIServer, "API server")
	part(m.Etcd, "etcd member")
	part(m.Components, "components")
	part(m.Node, "node")
	part(m.HealthCheck, "health check")
	// Readiness sums up the rest, so it is news only if all the rest is well.
	flag(m.Readiness.Failing() && m.isAvailableIfReady(), "not ready")
	return strings.Join(facts, ", ")
}
