package selection

// A Reason is the name of the rule that decided.
// It is valid as the reason of a Kubernetes condition.
type Reason string

// The names of the presets' rules; see [ControlPlane], [Workers] and [Policy.ForRepair].
const (
	ReasonDeleting           Reason = "Deleting"
	ReasonAPIServerUnhealthy Reason = "APIServerUnhealthy"
	ReasonRepairRequested    Reason = "RepairRequested"
	ReasonEtcdFailing        Reason = "EtcdFailing"
	ReasonUnreachable        Reason = "Unreachable" // not joined, or API server unknown
	ReasonDegraded           Reason = "Degraded"    // another component, the node or a health check
	ReasonDeleteRequested    Reason = "DeleteRequested"
	ReasonUpdating           Reason = "Updating"
	ReasonNotJoined          Reason = "NotJoined"
	ReasonUnhealthy          Reason = "Unhealthy" // a worker's node or health check
	ReasonNotReady           Reason = "NotReady"  // a worker's node is unknown, or its readiness fails
	ReasonOutdated           Reason = "Outdated"
	ReasonLowestCost         Reason = "LowestCost"
	ReasonSpread             Reason = "Spread"
	ReasonOldest             Reason = "Oldest"
	ReasonNewest             Reason = "Newest"
)

// The reasons given when no rule decided.
const (
	ReasonName          Reason = "Name"          // the machines tie under every rule
	ReasonLastCandidate Reason = "LastCandidate" // no other candidate is left
	ReasonNoCandidate   Reason = "NoCandidate"
)

// clauses complete "a goes before b: ".
var clauses = map[Reason]string{
	ReasonDeleting:           "it is already deleting",
	ReasonAPIServerUnhealthy: "its API server is unhealthy",
	ReasonRepairRequested:    "it was asked to be repaired",
	ReasonEtcdFailing:        "its etcd member is unhealthy or unknown",
	ReasonUnreachable:        "it has not joined, or its API server is unknown",
	ReasonDegraded:           "a component, its node or its health check is failing",
	ReasonDeleteRequested:    "it was asked to be deleted",
	ReasonUpdating:           "it is updating in place",
	ReasonNotJoined:          "it has not joined",
	ReasonUnhealthy:          "its node is unhealthy or it failed a health check",
	ReasonNotReady:           "its node is unknown or it is not ready",
	ReasonOutdated:           "it is outdated",
	ReasonLowestCost:         "it costs less to delete",
	ReasonSpread:             "its failure domain has more machines",
	ReasonOldest:             "it is older",
	ReasonNewest:             "it is newer",
	ReasonName:               "they tie, and its name sorts first",
}
