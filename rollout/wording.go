package rollout

// A wording is all that is said for a reason. In its texts, {names} stands for the step's machines,
// {machines} for the same with what is notable about each, and {until} for the end of the hold.
type wording struct {
	action Action
	step   string // unless the hold has a sentence of its own
	stays  string // why a machine stays
	remedy string
}

const (
	checkStatuses = "Check that the statuses are current. If they are, bring "
	removeCause   = "Remove that cause, or wait until it passes."
)

var wordings = map[Reason]wording{
	ReasonFirstMachine: {Create, "Create the first machine{in}: {sizes}.", "", ""},
	ReasonScaleUp:      {Create, "Create {count}{in}: {sizes}.", "", ""},
	ReasonReplacement:  {Create, "Create {count}{in} toward replacing {names}.", "", ""},

	ReasonRepair:    {Delete, "Delete {machines} as a repair.", "", ""},
	ReasonOutdated:  {Delete, "Delete {machines} to advance the rollout.", "", ""},
	ReasonScaleDown: {Delete, "Delete {machines}: {sizes}.", "", ""},

	ReasonDeleting: {Wait, "Waiting for the deletion of {names} to finish.", "another machine is being deleted", ""},
	ReasonUpdating: {Wait, "Waiting for the in-place update of {names} to finish.", "a machine is being updated in place",
		"If the update of {names} hangs, check the updater, or delete the machine by hand."},
	ReasonRepairing: {Wait, "Waiting for the in-place repair of {names} to finish.", "a machine is being repaired in place",
		"If the repair of {names} hangs, cancel it, so that the machine can be replaced."},
	ReasonJoining: {Wait, "Waiting for {machines} to become {cause}, until {until}.", "a machine is still joining",
		"If {names} cannot recover, correct the spec or have a health check ask for a repair."},
	ReasonGrace:       {Wait, "Waiting for {machines} to recover, until {until}.", "its failure is so recent that it may pass", ""},
	ReasonRetryPeriod: {Wait, "Waiting for the retry period to end at {until} before repairing {machines}.", "the last repair is too recent", ""},
	ReasonWarmingUp:   {Wait, "Waiting for {machines} to have worked for long enough, until {until}.", "a new machine has not worked for long enough", ""},
	ReasonWindow:      {Wait, "", "a scale-down comes first, and a budget's window defers that", ""},

	ReasonBrokenMachine: {Blocked, "Blocked by {machines}, which nothing is repairing.", "another machine is broken",
		"Fix {names}, have a health check ask for a repair, or correct the spec if that is the cause."},
	ReasonUnobservable: {Blocked, "Blocked because the controller cannot see {cause}{names}: its connection may be down.", "the controller cannot see every machine",
		"Check the controller's connection to the cluster."},
	ReasonRetryLimit: {Blocked, "Blocked by {machines}: the repair retries are used up.", "the repair retries are used up",
		"Correct the spec, so that {names} becomes outdated, raise the retry limit, or wait out the minimum healthy period."},
	ReasonNothingServing: {Blocked, "Blocked because no machine is serving: {machines}.", "", checkStatuses + "an API server and its etcd member back by hand."},
	ReasonQuorumLost:     {Blocked, "", "", checkStatuses + "a majority of etcd members back by hand."},
	ReasonQuorumUnprovable: {Blocked, "", "",
		"Supply etcd's member list, or check it yourself and delete the machines that never joined."},
	ReasonEtcdMembership: {Blocked, "Blocked by {machines}, which etcd does not list as a voter.", "another machine has no vote in etcd",
		"Check that members are named after nodes, promote or remove learners, and remove etcd members that have no machine."},
	ReasonEtcdAlarm: {Blocked, "Blocked because etcd has raised the alarm {cause}.", "etcd has raised an alarm",
		"Fix the cause, then run etcdctl alarm disarm. Deleting a machine does not clear an alarm."},
	ReasonNoMemberList: {Blocked, "Blocked because etcd's member list is required, and is empty.", "etcd's member list is missing",
		"Check the controller's connection to etcd."},
	ReasonLastMachine: {Blocked, "Blocked because Replicas is zero, and the last machine is never deleted.", "Replicas is zero",
		"Set Replicas, or tear the control plane down."},
	ReasonUnownedMachine: {Blocked, "Blocked by {machines}, which the control plane does not own.", "the control plane has a machine that it does not own",
		"Adopt or delete {names}."},
	ReasonProtected: {Blocked, "Blocked by the protection on {machines}.", "it is protected", "Lift the protection from {names}, or delete by hand."},
	ReasonBudgetFull: {Blocked, "", "a scale-down comes first, and a budget defers that",
		"Raise the budget, let the other disruptions under it finish, or fix the machines that are down."},
	ReasonRepairDeferred: {Blocked, "", "",
		"Raise the budget, or fix or delete the machines that use its slots."},
	ReasonBreakerTripped: {Blocked, "", "another deletion comes first, and a breaker defers that",
		"Find out why so many machines are down, and fix them, delete those that never started, or raise the breaker's limit."},
	ReasonNoRoom: {Blocked, "Blocked because no failure domain has room for another machine.", "there would be no room for its replacement",
		"Add capacity to a failure domain, or let the plan delete first if that frees a host."},
	ReasonCannotCreate: {Blocked, "Blocked because no machine can be created: {cause}.", "its replacement cannot be created now", removeCause},
	ReasonDeletionStuck: {Blocked, "Blocked because the deletion of {names} is taking too long.", "the deletion of another machine is stuck",
		"Find what delays the deletion of {names}, such as a pod disruption budget, a hook or a finalizer."},
	ReasonUpdateStuck: {Blocked, "Blocked because the in-place update of {names} is taking too long.", "an update in place is stuck",
		"Check the updater of {names}. Finish or cancel the update, or delete the machine by hand."},

	ReasonSettled:       {None, "Nothing to do: {sizes}.", "", ""},
	ReasonDegraded:      {None, "Nothing to do, but all is not well with {machines}.", "", ""},
	ReasonPaused:        {None, "Nothing is done while paused.", "its owner is paused", ""},
	ReasonOwnerDeleting: {None, "Nothing is done while the owner is being deleted.", "its owner is being deleted", ""},

	ReasonNotDue:      {stays: "nothing calls for its deletion"},
	ReasonNotFirst:    {stays: "another step comes first"},
	ReasonNeeded:      {stays: "the pool cannot spare it until a replacement works"},
	ReasonOtherDomain: {stays: "the rollout is busy with another failure domain"},
}

// These are the variants of some reasons. Blocked always means that a person is needed.
var (
	queued = &wording{Wait, "", "a scale-down comes first, and waits for a slot", ""}

	untimedDeletion = &wording{Wait, wordings[ReasonDeleting].step, wordings[ReasonDeleting].stays,
		"If the deletion of {names} hangs, find what delays it. Fill DeletingSince, so that the plan can tell."}
	untimedFailure = &wording{Blocked, "Blocked by {machines}: Since is not set, so the plan cannot tell whether the failure will pass.",
		"its Since is not set, so its failure may pass", "Fill Since on the snapshot of {names}, and on its conditions."}

	startsKeepFailing = &wording{Blocked, "Blocked because new machines keep failing to start. The plan tries again with {machines}, until {until}.",
		"", "Find out why new machines do not start, and correct the spec if that is the cause."}

	fellBack = &wording{Blocked, "Blocked because {machines} came back from an update still outdated. The plan tries again at {until}.",
		"an update has fallen back", "Check why the update of {names} did not take. If the spec has changed since, SpecChanged must say so."}
	fellBackAgain = &wording{Blocked, "Blocked because {machines} came back from an update still outdated.",
		fellBack.stays, "Check why the update of {names} did not take. For a new spec, or if the update began under an earlier one, set SpecChanged to now."}
	cannotBeUpdated = &wording{Blocked, "Blocked by {machines}, for which there is no update and no replacement: {cause}.", "",
		"Bring {names} back, update it by hand, or leave it out of the plan."}
	needsOutage = &wording{Blocked, "Blocked because {machines} cannot restart without an outage.", "",
		"For a single server, set DeleteFirst to accept the outage. Two voters need a third."}

	behindControlPlane      = &wording{Wait, "Waiting for the control plane to finish with {machines}.", "its control plane comes first", ""}
	behindStuckControlPlane = &wording{Blocked, "Blocked because the control plane comes first, and is not getting on with {machines}.",
		behindControlPlane.stays, "Free the control plane. Its own step says what it needs."}
	behindLostControlPlane = &wording{Blocked, "Blocked because the control plane comes first, and none of its machines has joined.",
		behindControlPlane.stays, behindStuckControlPlane.remedy}

	memberIsSilent = &wording{Blocked, "Blocked because the etcd member of {names} does not answer, though nothing else fails there.",
		"only its etcd member does not answer", "Check that member, and the connection to it. If it is dead, mark {names} for repair."}
	voterIsDead = &wording{Blocked, "Blocked because a deletion cannot finish while another voter is dead: {machines}.", "a deletion cannot finish while a voter is dead",
		"Bring the dead voter back, or remove its etcd member by hand."}
	notKnownToBeNew = &wording{Blocked, "Blocked because there is no machine, and NeverInitialized is not set.", "",
		"If this control plane is new, set NeverInitialized. If it has served, find its machines or restore it from a backup."}
	firstMachineFailed = &wording{Blocked, "Blocked because the control plane has not come up: {machines}.", "",
		"Make sure that no status was lost. Then mark {names} for repair, or delete it by hand."}
)
