package health

import (
	"fmt"
	"strconv"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A State is the outcome of judging a machine.
type State uint8

// The states. Only an Unhealthy machine is ever repaired.
const (
	Unobservable State = iota // the caller could not look
	Healthy
	Suspect // something is wrong, but still inside its timeout
	Unhealthy
)

// String returns the state in lower case, such as "suspect".
func (s State) String() string {
	switch s {
	case Unobservable:
		return "unobservable"
	case Healthy:
		return "healthy"
	case Suspect:
		return "suspect"
	case Unhealthy:
		return "unhealthy"
	}
	return "State(" + strconv.Itoa(int(s)) + ")"
}

// A Report is the result of [Check.Judge].
type Report struct {
	_ [0]func()

	Verdicts  []Verdict // one per machine, by name
	RecheckAt time.Time // the earliest of the verdicts', or zero
}

// A Verdict is the judgement of one machine.
type Verdict struct {
	_ [0]func()

	Machine *machine.Snapshot
	State   State
	Reason  Reason // that of the first cause, if there is one

	// Causes has, for an unhealthy machine, every cause that is past its timeout.
	// For a suspect one, it has every cause that is still within its timeout.
	Causes []Cause

	// RecheckAt is when time alone would change the state or the causes.
	// It is zero if it never would.
	RecheckAt time.Time
}

// String gives the verdict in one sentence.
func (v Verdict) String() string {
	name := phrase.Machine(v.Machine)
	switch {
	case v.State == Unobservable:
		return name + " was not judged: the check could not look."
	case len(v.Causes) == 0:
		return fmt.Sprintf("%s is %v.", name, v.State)
	}
	return fmt.Sprintf("%s is %v: %s.", name, v.State, phrase.List(v.Causes, Cause.String))
}

// A Cause is one thing that is wrong with a machine.
type Cause struct {
	_ [0]func()

	Reason    Reason
	Condition machine.Condition // for [ReasonNodeCondition] and [ReasonMachineCondition]
	Deadline  time.Time         // when its timeout ends; zero if it has none
}

// String describes the cause in a few words.
func (c Cause) String() string {
	var what string
	switch c.Reason {
	case ReasonRepairRequested:
		what = "a repair was asked for"
	case ReasonNodeDeleted:
		what = "its node was deleted"
	case ReasonNotJoined:
		what = "it has no node"
	case ReasonFailing:
		what = "its statuses fail"
	case ReasonNodeCondition:
		what = "node condition " + phrase.Name(c.Condition.Type) + " is " + c.Condition.Status
	case ReasonMachineCondition:
		what = "condition " + phrase.Name(c.Condition.Type) + " is " + c.Condition.Status
	default:
		what = phrase.Name(string(c.Reason))
	}
	if c.Deadline.IsZero() {
		return what
	}
	return what + " (deadline " + phrase.Time(c.Deadline) + ")"
}
