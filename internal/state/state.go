// Package state holds the readings of a snapshot on which budgets, quorum and plans must agree.
package state

import (
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
)

// UpdateTimeout is how long an update in place may take by default.
const UpdateTimeout = time.Hour

// Grace is how long a failure may last by default before it is believed.
const Grace = 5 * time.Minute

// AwaitsRepair reports whether m is marked for its owner to replace.
func AwaitsRepair(m *machine.Snapshot) bool { return NotJudged.AwaitsRepair(m) }

// InService reports whether the worker m is available, and can be trusted to stay so.
func InService(m *machine.Snapshot) bool { return NotJudged.InService(m) }

// Restarting reports whether m may stop at any moment, however healthy it looks.
func Restarting(m *machine.Snapshot) bool { return m.Updating || m.Repairing }

// Failing reports whether any status that moves m's Since is failing.
func Failing(m *machine.Snapshot) bool {
	return m.APIServer.Failing() || m.Components.Failing() || m.Node.Failing() || m.Readiness.Failing() ||
		m.Etcd.Failing() && !OnlyMemberUnknown(m)
}

// OnlyMemberUnknown reports whether m's etcd member does not answer, while its API server and
// its node work. The fault is then more likely in the probe than in the machine.
func OnlyMemberUnknown(m *machine.Snapshot) bool {
	return m.Etcd == machine.Unknown && m.Grade(machine.ExternalEtcd) >= machine.Serving && !NodeFailing(m)
}

// Grade is [machine.Snapshot.Grade], once quorum has said whether m is a voter, and whether that is live.
func Grade(m *machine.Snapshot, t machine.Topology, isVoter, isLive bool) machine.Grade {
	switch {
	case isLive:
		return m.Grade(machine.ExternalEtcd)
	case isVoter:
		return machine.Down
	}
	return m.Grade(t)
}

// NodeFailing reports whether m's node is unhealthy, unknown or deleted.
func NodeFailing(m *machine.Snapshot) bool { return m.Node.Failing() || m.NodeDeleted }

// Unhealthy reports whether m has an unhealthy or deleted node, or has failed a health check.
func Unhealthy(m *machine.Snapshot) bool {
	return m.Node == machine.Unhealthy || m.NodeDeleted || m.HealthCheck == machine.Unhealthy
}

// NotReady reports whether the worker m has joined and is not [Unhealthy], and still cannot take load.
func NotReady(m *machine.Snapshot) bool {
	return (m.Node == machine.Unknown || m.Readiness.Failing()) && m.Joined && !Unhealthy(m)
}

// Degraded reports whether something fails on the server m, other than its API server and its etcd member.
func Degraded(m *machine.Snapshot) bool {
	return m.Components.Failing() || m.Node.Failing() || Unhealthy(m)
}
