package rollout

import (
	"strconv"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// An Action is what a [Step] asks of the caller.
type Action uint8

// The actions.
const (
	None    Action = iota // there is nothing to do
	Create                // make a machine in each of Step.Domains
	Delete                // delete Step.Machines
	Wait                  // something is under way that clears by itself
	Blocked               // outside help is needed
	Update                // update Step.Subjects in place; only a plan with InPlace or Fixed asks for it
)

// String returns the action in lower case, such as "create".
func (a Action) String() string {
	if names := [...]string{"none", "create", "delete", "wait", "blocked", "update"}; int(a) < len(names) {
		return names[a]
	}
	return "Action(" + strconv.Itoa(int(a)) + ")"
}

// A Step is the one thing to do next. The zero Step, which comes with every
// error, does nothing.
type Step struct {
	_ [0]func()

	Action Action
	Reason Reason

	// Domains has, for a create, one entry per new machine.
	// An entry is blank if no domain is declared.
	Domains []string

	// Machines is, for a delete, those to delete, in order. No other step has any.
	Machines []*machine.Snapshot

	// Repair reports that a delete is a repair.
	Repair bool

	// Attempt is, for a control-plane repair, the record to store and pass back as
	// [ControlPlane.LastAttempt]. Any other step has none, so keep the stored one.
	// Copy the stored record to each machine that you create, and pass those copies
	// back in [ControlPlane.History].
	Attempt health.Attempt

	// Successor is, for a control plane's delete or update, the machine to hand etcd's leadership
	// to. It is nil if there is none. After a drain, ask [health.Quorum.Successor] for a fresh one.
	Successor *machine.Snapshot

	// Setbacks is the record to store, and to pass to the next plan. Every step
	// has it, but only a delete adds to it.
	Setbacks Setbacks

	// Subjects is the machines, by name, that any step but a delete is about: those
	// it updates, replaces, waits for, is blocked by, or notes as not sound.
	Subjects []*machine.Snapshot

	// RecheckAt is when time alone might change the step. It is zero if only a
	// change to the input would.
	RecheckAt time.Time

	// Err is, for a step that is blocked because some input could not be fetched, the failure. String
	// then gives it as the cause. No plan sets it, but an adapter that fetches for a plan may.
	Err error

	detail detail
}

// detail keeps what the sentence needs, so that only callers who ask pay for it.
type detail struct {
	hold           hold
	size, replicas int
	controlPlane   bool
	topology       machine.Topology
	verdicts       map[string]health.Verdict
	misplaced      map[string]bool
	noneJoined     bool // of a control plane
	majorityFailed bool // etcd's members are known to have failed, not merely unknown
}

// disrupted returns the machines that the step takes out of service.
func (s Step) disrupted() []*machine.Snapshot {
	if s.Action == Update {
		return s.Subjects
	}
	return s.Machines
}
