package health

// A Reason says why a verdict, deferral or ruling is what it is.
// It is valid as the reason of a Kubernetes condition.
type Reason string

// The reasons of a [Verdict] and its causes.
const (
	ReasonHealthy          Reason = "Healthy"
	ReasonUnobservable     Reason = "Unobservable"
	ReasonRepairRequested  Reason = "RepairRequested"
	ReasonNodeDeleted      Reason = "NodeDeleted"
	ReasonNotJoined        Reason = "NotJoined"
	ReasonFailing          Reason = "Failing" // see [Check.FailingFor]
	ReasonNodeCondition    Reason = "NodeCondition"
	ReasonMachineCondition Reason = "MachineCondition"
)

// The reasons of a [Deferral].
const (
	ReasonRepairExempt   Reason = "RepairExempt"
	ReasonBreakerTripped Reason = "BreakerTripped"
	ReasonBudgetFull     Reason = "BudgetFull"
)

// The reasons of a [Retry].
const (
	ReasonFirstAttempt Reason = "FirstAttempt"
	ReasonRetry        Reason = "Retry"
	ReasonRetryPeriod  Reason = "RetryPeriod" // too soon
	ReasonRetryLimit   Reason = "RetryLimit"  // too often
)

// The reasons of a [Ruling] that allows.
const (
	ReasonQuorumHolds  Reason = "QuorumHolds"
	ReasonNoVoteNeeded Reason = "NoVoteNeeded" // a learner, a non-member, or external etcd
)

// The reasons of a [Ruling] that refuses.
const (
	ReasonUnknownMachine   Reason = "UnknownMachine"
	ReasonNothingServing   Reason = "NothingServing"
	ReasonLastServing      Reason = "LastServing"
	ReasonLastSound        Reason = "LastSound"
	ReasonQuorumLost       Reason = "QuorumLost"       // too few voters are live already
	ReasonQuorumUnprovable Reason = "QuorumUnprovable" // it depends on machines that have not joined
	ReasonQuorumAtRisk     Reason = "QuorumAtRisk"     // too few would be live afterwards
	ReasonVoterDown        Reason = "VoterDown"
	ReasonLearner          Reason = "Learner"
)
