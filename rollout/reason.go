package rollout

// A Reason says why a step is what it is.
// It is valid as the reason of a Kubernetes condition.
type Reason string

// The reasons to [Create].
const (
	ReasonFirstMachine Reason = "FirstMachine" // it starts the control plane rather than joining it
	ReasonScaleUp      Reason = "ScaleUp"
	ReasonReplacement  Reason = "Replacement" // for a machine that is still there
)

// The reasons to [Delete].
const (
	ReasonRepair    Reason = "Repair"
	ReasonOutdated  Reason = "Outdated"
	ReasonScaleDown Reason = "ScaleDown"
)

// The reasons to [Wait].
const (
	ReasonDeleting    Reason = "Deleting"
	ReasonUpdating    Reason = "Updating"
	ReasonJoining     Reason = "Joining"
	ReasonRetryPeriod Reason = "RetryPeriod"
)

// The reasons to be [Blocked]. [Step.Remedy] says what frees each.
const (
	ReasonBrokenMachine    Reason = "BrokenMachine"    // an up-to-date machine is broken, and nobody repairs it
	ReasonRetryLimit       Reason = "RetryLimit"       // its replacements keep failing
	ReasonNothingServing   Reason = "NothingServing"   // no control-plane machine is serving
	ReasonQuorumLost       Reason = "QuorumLost"       // too few etcd voters are live
	ReasonQuorumUnprovable Reason = "QuorumUnprovable" // machines that never joined may be voters
	ReasonEtcdMembership   Reason = "EtcdMembership"   // the member list does not match the machines
	ReasonLastMachine      Reason = "LastMachine"      // zero replicas, but the last is never deleted
	ReasonUnownedMachine   Reason = "UnownedMachine"   // a control-plane machine is not the owner's
	ReasonProtected        Reason = "Protected"        // a worker that must go may not
	ReasonBudgetFull       Reason = "BudgetFull"       // a budget holds back a worker's repair that the pool needs to move on
)

// The reasons to do [None].
const (
	ReasonSettled        Reason = "Settled"        // all is well
	ReasonDegraded       Reason = "Degraded"       // a machine is not sound or not available, but awaits no repair
	ReasonRepairDeferred Reason = "RepairDeferred" // a budget holds a worker's repair back
	ReasonPaused         Reason = "Paused"
	ReasonOwnerDeleting  Reason = "OwnerDeleting"
)
