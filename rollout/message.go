package rollout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
)

// String says in one sentence what the step is and why, naming the machines.
// It suits an event or a condition's message. The wording may change.
func (s Step) String() string {
	subjects := phrase.List(s.Subjects, s.describe)
	switch s.Action {
	case Create:
		return s.creation()
	case Delete:
		return s.deletion()
	case Wait:
		if s.Reason == ReasonWindow {
			return s.detail.deferral.String()
		}
		return "Waiting for " + s.awaited(subjects) + "."
	case Blocked:
		return s.blockage(subjects)
	default:
		return s.rest(subjects)
	}
}

func (s Step) creation() string {
	what := phrase.Count(len(s.Domains), "machine")
	if s.Reason == ReasonFirstMachine {
		what = "the first machine"
	}
	if domains := slices.Compact(slices.Sorted(slices.Values(s.Domains))); len(domains) > 0 && domains[0] != "" {
		what += " in " + phrase.List(domains, phrase.Name)
	}
	if s.Reason == ReasonReplacement {
		return "Create " + what + " toward replacing " + phrase.List(s.Subjects, phrase.Machine) + "."
	}
	return "Create " + what + ": " + s.detail.sizes() + "."
}

func (s Step) deletion() string {
	victims := phrase.List(s.Machines, s.describe)
	switch s.Reason {
	case ReasonRepair:
		return "Delete " + victims + " as a repair."
	case ReasonOutdated:
		return "Delete " + victims + " to advance the rollout."
	default:
		return "Delete " + victims + ": " + s.detail.sizes() + "."
	}
}

func (s Step) awaited(subjects string) string {
	switch {
	case s.Reason == ReasonDeleting:
		return "the deletion of " + phrase.List(s.Subjects, phrase.Machine) + " to finish"
	case s.Reason == ReasonUpdating:
		return "the in-place update of " + phrase.List(s.Subjects, phrase.Machine) + " to finish"
	case s.Reason == ReasonRepairing:
		return "the in-place repair of " + phrase.List(s.Subjects, phrase.Machine) + " to finish"
	case s.Reason == ReasonWarmingUp:
		return subjects + " to have worked for long enough, until " + phrase.Time(s.RecheckAt)
	case s.Reason == ReasonGrace:
		return subjects + " to recover, until " + phrase.Time(s.RecheckAt)
	case s.Reason == ReasonRetryPeriod:
		return "the retry period to end at " + phrase.Time(s.RecheckAt) + " before repairing " + subjects
	case s.detail.needsVote:
		return subjects + " to become a healthy etcd voter, until " + phrase.Time(s.RecheckAt)
	case s.detail.controlPlane:
		return subjects + " to become healthy, until " + phrase.Time(s.RecheckAt)
	}
	return subjects + " to become available, until " + phrase.Time(s.RecheckAt)
}

func (s Step) blockage(subjects string) string {
	switch s.Reason {
	case ReasonBrokenMachine:
		return "Blocked by " + subjects + ", which nothing is repairing."
	case ReasonUnobservable:
		return "Blocked because the controller cannot see " + phrase.List(s.Subjects, phrase.Machine) + ": its connection may be down."
	case ReasonEtcdAlarm:
		return "Blocked because etcd has raised the alarm " + phrase.Name(s.detail.cause) + "."
	case ReasonNoMemberList:
		return "Blocked because etcd's member list is required, and is empty."
	case ReasonRetryLimit:
		return "Blocked by " + subjects + ": the repair retries are used up."
	case ReasonNothingServing:
		return "Blocked because no machine is serving: " + subjects + "."
	case ReasonLastMachine:
		return "Blocked because " + subjects + " is the last machine."
	case ReasonUnownedMachine:
		return "Blocked by " + subjects + ", which the control plane does not own."
	case ReasonProtected:
		return "Blocked by the protection on " + subjects + "."
	case ReasonNoRoom:
		return "Blocked because no failure domain has room for another machine."
	case ReasonCannotCreate:
		return "Blocked because no machine can be created: " + phrase.Text(strings.TrimSuffix(s.detail.cause, ".")) + "."
	case ReasonDeletionStuck:
		return "Blocked because the deletion of " + phrase.List(s.Subjects, phrase.Machine) + " is taking too long."
	case ReasonBudgetFull, ReasonBreakerTripped:
		return s.detail.deferral.String()
	}
	switch {
	case s.detail.ruling.Reason != "":
		return s.detail.ruling.String()
	case subjects == "":
		return "Blocked because etcd has members, but the pool has no machine."
	}
	return "Blocked by " + subjects + ", which etcd does not list as a voter."
}

func (s Step) rest(subjects string) string {
	switch s.Reason {
	case ReasonSettled:
		return "Nothing to do: " + s.detail.sizes() + "."
	case ReasonDegraded:
		if s.detail.membersDiffer {
			return "Nothing to do, but etcd's voters do not match the machines."
		}
		return "Nothing to do, but all is not well with " + subjects + "."
	case ReasonRepairDeferred:
		return s.detail.deferral.String()
	case ReasonPaused:
		return "Nothing is done while paused."
	case ReasonOwnerDeleting:
		return "Nothing is done while the owner is being deleted."
	default:
		return "Nothing was decided."
	}
}

func (d detail) sizes() string {
	return fmt.Sprintf("the pool has %d and wants %d", d.size, d.replicas)
}

// describe returns the name of m, and in brackets what is notable about it.
func (s Step) describe(m *machine.Snapshot) string {
	facts := m.Summary()
	// A status that is merely missing also keeps a control-plane machine down.
	if m != nil && m.Joined && s.detail.controlPlane {
		if m.APIServer == machine.Unreported {
			facts += ", API server unreported"
		}
		if m.Etcd == machine.Unreported && s.detail.topology != machine.ExternalEtcd {
			facts += ", etcd member unreported"
		}
	}
	if facts == "" {
		return phrase.Machine(m)
	}
	return phrase.Machine(m) + " (" + strings.TrimPrefix(facts, ", ") + ")"
}
