package machine

import "strconv"

// A Topology says where a control plane's etcd runs.
type Topology uint8

// The topologies.
const (
	StackedEtcd  Topology = iota // each machine runs a member
	ExternalEtcd                 // none does
)

// A Grade is how well a control-plane machine works.
//
// Say a machine's API server and etcd member are healthy, but its scheduler crashes. It is
// Serving, because it answers requests. Once the scheduler works too, it is Sound, which
// means fully healthy. Grades are ordered: Down < Serving < Sound.
type Grade uint8

// The grades.
const (
	Down    Grade = iota // not serving
	Serving              // joined, with a healthy API server and, if stacked, etcd member
	Sound                // serving, and neither another component nor the node is failing
)

// String returns the grade in lower case, such as "sound".
func (g Grade) String() string {
	switch g {
	case Down:
		return "down"
	case Serving:
		return "serving"
	case Sound:
		return "sound"
	}
	return "Grade(" + strconv.Itoa(int(g)) + ")"
}

// Grade returns the grade of a control-plane machine. A nil machine is [Down].
func (m *Snapshot) Grade(t Topology) Grade {
	switch {
	case m == nil || !m.Joined || m.APIServer != Healthy:
		return Down
	case t != ExternalEtcd && m.Etcd != Healthy:
		return Down
	case m.Components.Failing() || m.Node.Failing() || m.NodeDeleted:
		return Serving
	}
	return Sound
}

// Available reports whether a worker can take load. All of these must be true:
//
//   - It has joined, and is not deleting.
//   - Its node has not been deleted.
//   - Neither its node nor its readiness is unhealthy or unknown.
//   - It has not failed a health check.
func (m *Snapshot) Available() bool {
	return m != nil && m.isAvailableIfReady() && !m.Readiness.Failing()
}

func (m *Snapshot) isAvailableIfReady() bool {
	return m.Joined && !m.isDeleting() && !m.NodeDeleted && !m.Node.Failing() && m.HealthCheck != Unhealthy
}

func (m *Snapshot) isDeleting() bool { return m.Deleting || !m.DeletingSince.IsZero() }
