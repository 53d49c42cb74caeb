package rollout

// A Reason says why a step is what it is, or why a machine stays.
// It is valid as the reason of a Kubernetes condition.
type Reason string

// The reasons to [Create].
const (
	ReasonFirstMachine Reason = "FirstMachine" // it starts the control plane rather than joining it
	ReasonScaleUp      Reason = "ScaleUp"
	ReasonReplacement  Reason = "Replacement" // for a machine that is still there
)

// The reasons to [Delete]. An [Update] has ReasonOutdated.
const (
	ReasonRepair    Reason = "Repair"
	ReasonOutdated  Reason = "Outdated"
	ReasonScaleDown Reason = "ScaleDown"
)

// The reasons to [Wait]. Joining is [Blocked] if new machines keep failing, and Grace is if Since is not set.
const (
	ReasonDeleting    Reason = "Deleting"
	ReasonUpdating    Reason = "Updating"  // a machine is being updated in place
	ReasonRepairing   Reason = "Repairing" // a machine is being repaired in place
	ReasonJoining     Reason = "Joining"
	ReasonGrace       Reason = "Grace" // a failure is so recent that it may pass
	ReasonRetryPeriod Reason = "RetryPeriod"
	ReasonWarmingUp   Reason = "WarmingUp" // a new machine has not worked for MinReady
	ReasonWindow      Reason = "Window"    // a budget defers a deletion until its window ends
)

// The reasons to be [Blocked]. [Step.Remedy] says what frees each.
// BudgetFull and RepairDeferred are a [Wait] while other work will free a slot.
const (
	ReasonBrokenMachine    Reason = "BrokenMachine"    // an up-to-date machine is broken, and nobody repairs it
	ReasonUnobservable     Reason = "Unobservable"     // the caller cannot see a machine
	ReasonRetryLimit       Reason = "RetryLimit"       // its replacements keep failing
	ReasonNothingServing   Reason = "NothingServing"   // no control-plane machine is serving
	ReasonQuorumLost       Reason = "QuorumLost"       // too few etcd voters are live
	ReasonQuorumUnprovable Reason = "QuorumUnprovable" // machines that never joined may be voters
	ReasonEtcdMembership   Reason = "EtcdMembership"   // the member list does not match the machines
	ReasonEtcdAlarm        Reason = "EtcdAlarm"        // etcd has raised an alarm
	ReasonNoMemberList     Reason = "NoMemberList"     // a member list is required, and there is none
	ReasonLastMachine      Reason = "LastMachine"      // zero replicas, but the last is never deleted
	ReasonUnownedMachine   Reason = "UnownedMachine"   // a control-plane machine is not the owner's
	ReasonProtected        Reason = "Protected"        // a worker that must go may not
	ReasonBudgetFull       Reason = "BudgetFull"       // a budget defers a deletion that the pool needs to move on
	ReasonRepairDeferred   Reason = "RepairDeferred"   // the same, when only repairs are left
	ReasonBreakerTripped   Reason = "BreakerTripped"   // too many machines are down
	ReasonNoRoom           Reason = "NoRoom"           // no failure domain has room for a machine
	ReasonCannotCreate     Reason = "CannotCreate"     // the caller says that no machine can be created
	ReasonDeletionStuck    Reason = "DeletionStuck"    // a deletion has taken too long
	ReasonUpdateStuck      Reason = "UpdateStuck"      // an update in place has taken too long, or has fallen back
)

// The reasons to do [None].
const (
	ReasonSettled       Reason = "Settled"  // all is well
	ReasonDegraded      Reason = "Degraded" // a machine or etcd's member list is not well, but no repair is due
	ReasonPaused        Reason = "Paused"
	ReasonOwnerDeleting Reason = "OwnerDeleting"
)

// The reasons that only a [Rank] has. It may also have any reason above, except one to create.
// In a [Fleet], NotFirst is also the reason of workers that wait for their control plane.
const (
	ReasonNotDue      Reason = "NotDue"      // nothing calls for the machine's deletion
	ReasonNotFirst    Reason = "NotFirst"    // it could go, but another step comes first
	ReasonNeeded      Reason = "Needed"      // the pool cannot spare it until a replacement works
	ReasonQuorum      Reason = "Quorum"      // [health.Quorum.MayRemove] or [health.Quorum.MayRestart] refuses it
	ReasonOtherDomain Reason = "OtherDomain" // the rollout is busy with another failure domain
)
