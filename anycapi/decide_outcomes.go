package anycapi

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// An Outcome is what becomes of a Machine that a health check has marked, by setting its OwnerRemediated condition to False.
//
// If it is [Recovered], remove that condition, and its legacy twin. A mark that stays would turn the next failure
// into a repair, even one that the health check holds back. Any other value is Cluster API's own reason
// for the condition, which stays False. [Decision.Why] gives its message.
type Outcome string

// The outcomes.
const (
	Goes         Outcome = "MachineDeleting"     // the step deletes it, or it is deleting already
	Deferred     Outcome = "RemediationDeferred" // something else comes first, or a budget holds it
	CannotRepair Outcome = "CannotBeRemediated"  // it is exempt, protected or out of retries, or the control plane is blocked and cannot lose it
	Recovered    Outcome = "Recovered"           // its HealthCheckSucceeded condition is True again, and it is not deleting
)

const conditionOwnerRepair = "OwnerRemediated"

func (d Decision) outcomes(machines []*Object) map[string]Outcome {
	outcomes, isVictim := map[string]Outcome{}, named(d.Step.Machines)
	for _, m := range machines {
		r, isPlanned := d.ranks[m.Name] // the caller may have taken it out
		isMarked, _ := repairOf(m)
		switch {
		case !isPlanned:
		case isMarked && (isVictim(r.Machine) || filters.Deleting(r.Machine)):
			outcomes[m.Name] = Goes
		case isMarked && d.cannotRepair(r):
			outcomes[m.Name] = CannotRepair
		case isMarked:
			outcomes[m.Name] = Deferred
		case m.Deleted.IsZero() && (hasStaleMark(m.conditions) || hasStaleMark(m.legacy)):
			outcomes[m.Name] = Recovered
		}
	}
	return outcomes
}

// hasStaleMark looks at the new-style or the legacy conditions alone, as Cluster API's controllers do.
func hasStaleMark(conditions []condition) bool {
	m := Object{conditions: conditions}
	return m.isTrue(conditionHealthCheck) && m.isFalse(conditionOwnerRepair)
}

func (d Decision) cannotRepair(r rollout.Rank) bool {
	if r.Machine.RepairExempt || r.Reason == rollout.ReasonProtected || r.Reason == rollout.ReasonRetryLimit {
		return true
	}
	// While the plan creates or waits, these may pass. The only machine, say, can go once its replacement works.
	cannotLose := []rollout.Reason{rollout.ReasonQuorum, rollout.ReasonNeeded, rollout.ReasonBrokenMachine, rollout.ReasonEtcdMembership, rollout.ReasonLastMachine}
	return d.Step.Action == rollout.Blocked && slices.Contains(cannotLose, r.Reason)
}

// Why says why the named Machine goes or stays. It suits a condition's message, and is
// empty for a Machine that is not the owner's. The wording may change.
func (d Decision) Why(name string) string {
	switch r, ok := d.ranks[name]; {
	case !ok:
		return ""
	case d.Outcomes[name] == CannotRepair && r.Machine.RepairExempt:
		return phrase.Machine(r.Machine) + " stays: it is exempt from repair, or its set is of an old revision."
	case d.Step.Err != nil && !d.isDeleting(name):
		return d.Step.String()
	default:
		return r.String()
	}
}
