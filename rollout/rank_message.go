package rollout

import "github.com/machinepolicy/machinepolicy/internal/phrase"

// String says in one sentence why the machine goes or stays. The wording may change.
func (r Rank) String() string {
	name := phrase.Machine(r.Machine)
	switch {
	case r.Machine != nil && r.Machine.Deleting:
		return name + " is being deleted."
	case r.Goes && r.AheadBy != "":
		return r.order.String()
	case r.Goes:
		return name + " goes now."
	case r.ruling != nil:
		return r.ruling.String()
	case r.deferral != nil:
		return r.deferral.String()
	case whyItStays[r.Reason] == "":
		return name + " stays."
	}
	return name + " stays: " + whyItStays[r.Reason] + "."
}

var whyItStays = map[Reason]string{
	ReasonNotDue:         "nothing calls for its deletion",
	ReasonNotFirst:       "another step comes first",
	ReasonNeeded:         "the pool cannot spare it until a replacement works",
	ReasonDeleting:       "another machine is being deleted",
	ReasonUpdating:       "a machine is being updated in place",
	ReasonRepairing:      "a machine is being repaired in place",
	ReasonJoining:        "a machine is still joining",
	ReasonGrace:          "its failure is so recent that it may pass",
	ReasonRetryPeriod:    "the last repair is too recent",
	ReasonRetryLimit:     "the repair retries are used up",
	ReasonBrokenMachine:  "another machine is broken",
	ReasonUnobservable:   "the controller cannot see every machine",
	ReasonEtcdMembership: "another machine has no vote in etcd",
	ReasonEtcdAlarm:      "etcd has raised an alarm",
	ReasonNoMemberList:   "etcd's member list is missing",
	ReasonUnownedMachine: "the control plane has a machine that it does not own",
	ReasonProtected:      "it is protected",
	ReasonWarmingUp:      "a new machine has not worked for long enough",
	ReasonNoRoom:         "there would be no room for its replacement",
	ReasonCannotCreate:   "its replacement cannot be created now",
	ReasonDeletionStuck:  "the deletion of another machine is stuck",
	ReasonOtherDomain:    "the rollout is busy with another failure domain",
	ReasonPaused:         "its owner is paused",
	ReasonOwnerDeleting:  "its owner is being deleted",
}
