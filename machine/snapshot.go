package machine

import "time"

// A Snapshot describes one machine at one moment.
//
// No function in this module changes a Snapshot, and results point to the
// snapshots that they were given. Maps and slices may be borrowed from the caller's
// own objects. A nil entry in a list of snapshots is skipped.
type Snapshot struct {
	_ [0]func() // forces keyed literals and forbids ==, so the struct can grow

	Name          string    // required, and unique within a call
	NodeName      string    // matches the machine to its etcd member
	FailureDomain string    // its zone or rack; blank if it has none
	Created       time.Time // required while the machine has not joined
	Cost          int       // of deleting it; cheaper machines go first

	Version     string
	Labels      map[string]string
	Annotations map[string]string

	Joined          bool // it has, or once had, a node; with no nodes, it has once worked
	Deleting        bool // its deletion is under way
	Outdated        bool // it must be replaced or updated; the caller decides why
	ReplaceOnly     bool // no update can mend what makes it outdated, such as its age
	Updating        bool // it is being updated in place
	DeleteRequested bool // someone asked that it go first when the pool shrinks
	RepairRequested bool // someone asked that a health check find it unhealthy
	AwaitingRepair  bool // it is marked for repair, and its owner is to replace it
	Repairing       bool // a repair in place, such as a reboot, is under way
	RepairExempt    bool // it is judged, but never repaired
	Unobservable    bool // the caller could not look at it, so its statuses say nothing

	// NodeDeleted says that its node is known to be gone. That counts as an unhealthy
	// Node, and a health check finds the machine unhealthy at once.
	NodeDeleted bool

	APIServer   Status // control plane only
	Etcd        Status // its etcd member; leave unreported if etcd is external
	Components  Status // the other control-plane components
	Node        Status
	HealthCheck Status // unhealthy if a health check has found it so
	Readiness   Status // whatever else a worker needs before it takes load, such as readiness gates

	// Since is when the machine last went from working to failing, or back. That goes by all
	// the statuses but HealthCheck. If it is zero, no failure is taken for lasting, so a plan that needs to know is blocked.
	Since time.Time

	DeletingSince time.Time // when its deletion began; it implies Deleting, and without it a hung drain never times out

	// UpdatedAt is when its latest update in place began or, once that is over, ended.
	// Without it, an update never counts as stuck, and the machine is not waited for afterwards.
	UpdatedAt time.Time

	// Only health checks read the remaining fields.

	Conditions     []Condition // of the machine
	NodeConditions []Condition
	Provisioned    time.Time // when its infrastructure became ready, if known
}

// A Condition is a condition of a machine or a node, spelled as in Kubernetes.
type Condition struct {
	_ [0]func()

	Type   string // such as "Ready"
	Status string // "True", "False" or "Unknown"
	Since  time.Time
}
