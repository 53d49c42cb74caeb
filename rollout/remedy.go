package rollout

import (
	"strings"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
)

// Remedy says what would free a step that is blocked, or that waits for something
// that may never end. It is empty for any other step. The wording may change.
func (s Step) Remedy() string {
	remedy := strings.ReplaceAll(remedies[s.Reason], "{}", phrase.List(s.Subjects, phrase.Machine))
	if s.detail.majorityFailed && (s.Reason == ReasonNothingServing || s.Reason == ReasonQuorumLost) {
		remedy += " If most etcd members are lost for good, restore from a backup."
	}
	return remedy
}

var remedies = map[Reason]string{
	ReasonJoining:          "If {} cannot recover, correct the spec or have a health check ask for a repair.",
	ReasonUpdating:         "If the update of {} hangs, check the updater, or delete the machine by hand.",
	ReasonRepairing:        "If the repair of {} hangs, cancel it, so that the machine can be replaced.",
	ReasonBrokenMachine:    "Fix {}, have a health check ask for a repair, or correct the spec if that is the cause.",
	ReasonUnobservable:     "Check the controller's connection to the cluster.",
	ReasonRetryLimit:       "Correct the spec, so that {} becomes outdated, raise the retry limit, or wait out the minimum healthy period.",
	ReasonNothingServing:   "Check that the statuses are current. If they are, bring an API server and its etcd member back by hand.",
	ReasonQuorumLost:       "Check that the statuses are current. If they are, bring a majority of etcd members back by hand.",
	ReasonQuorumUnprovable: "Supply etcd's member list, or check it yourself and delete the machines that never joined.",
	ReasonEtcdMembership:   "Check that members are named after nodes, promote or remove learners, and remove etcd members that have no machine.",
	ReasonEtcdAlarm:        "Fix the cause, then run etcdctl alarm disarm. Deleting a machine does not clear an alarm.",
	ReasonNoMemberList:     "Check the controller's connection to etcd.",
	ReasonLastMachine:      "Raise replicas, or tear the control plane down.",
	ReasonUnownedMachine:   "Adopt or delete {}.",
	ReasonProtected:        "Lift the protection from {}, or delete by hand.",
	ReasonBreakerTripped:   "Find out why so many machines are down, and fix them or raise the breaker's limit.",
	ReasonNoRoom:           "Add capacity to a failure domain, or let the plan delete a machine before it creates one.",
	ReasonCannotCreate:     "Remove that cause, or wait until it passes.",
	ReasonDeletionStuck:    "Find what delays the deletion of {}, such as a pod disruption budget, a hook or a finalizer.",
	ReasonBudgetFull:       "Raise the budget, let the other disruptions under it finish, or fix {}.",
}
