package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
)

// A FaultKind is a way in which the world goes wrong, or changes.
type FaultKind string

// Faults of the machine that [Fault.Machine] names. The world names new machines new-1, new-2 and so on.
const (
	HostDown      FaultKind = "HostDown"      // everything on it stops
	APIServerDown FaultKind = "APIServerDown" // on a worker, its readiness fails
	EtcdDown      FaultKind = "EtcdDown"      // on a worker, its readiness fails
	ComponentDown FaultKind = "ComponentDown" // it still serves; on a worker, its readiness fails
	Blip          FaultKind = "Blip"          // it looks as if its host were down, but it works; with no name, every machine does
	Reboot        FaultKind = "Reboot"        // it is marked as under repair, and stops a minute later
	RepairRequest FaultKind = "RepairRequest" // someone asks the health check for its repair
	DeleteRequest FaultKind = "DeleteRequest" // an autoscaler names it, and lowers the replicas by one
	DrainHangs    FaultKind = "DrainHangs"    // its deletion does not end; with no name, no deletion does
	UpdateHangs   FaultKind = "UpdateHangs"   // its update does not end, and it stays down; with no name, no update does

	// UpdateFallsBack ends its update with the old spec in place. With no name, it ends every update so.
	UpdateFallsBack FaultKind = "UpdateFallsBack"
)

// Faults of the failure domain that [Fault.Domain] names. Nobody tells the controller.
const (
	DomainDown     FaultKind = "DomainDown"     // its hosts stop, and no new one starts
	DomainFull     FaultKind = "DomainFull"     // no new host starts
	DomainReclaims FaultKind = "DomainReclaims" // it takes each new host back, three minutes after its boot
)

// Changes of the spec. Each makes every machine outdated. When a bad spec ends,
// a good one takes its place, which makes every machine outdated again.
const (
	SpecChange      FaultKind = "SpecChange"      // to a good spec
	SpecNeverJoins  FaultKind = "SpecNeverJoins"  // its machines never get a node, or do not come back from an update
	SpecJoinsBroken FaultKind = "SpecJoinsBroken" // they join with the API server down, or never get ready
	SpecCrashes     FaultKind = "SpecCrashes"     // their hosts stop [Fault.After] they were ready
)

// Faults in what the controller sees.
const (
	Blind FaultKind = "Blind" // every machine is unobservable, and etcd's member list is empty
	Lag   FaultKind = "Lag"   // the statuses stay as they were
	Wipe  FaultKind = "Wipe"  // as after a restore: no status, no mark, no member list and new creation times
)

// Other faults and changes.
const (
	StrayVoter   FaultKind = "StrayVoter"   // etcd has a dead voter with no machine
	StrayLearner FaultKind = "StrayLearner" // etcd has a learner with no machine
	NeverReady   FaultKind = "NeverReady"   // a machine that boots now registers its node, and never works
	Scale        FaultKind = "Scale"        // the replicas become [Fault.Replicas], unless the fleet is fixed
	NoSpareHost  FaultKind = "NoSpareHost"  // the plan's capacities become what each domain has
	Freeze       FaultKind = "Freeze"       // the plan gets a budget that allows no rollout and no scale-down
)

// A Fault is something that happens to the world.
//
// For example, Fault{Kind: DomainDown, Domain: "b", At: 10 * time.Minute, For: time.Hour}
// takes zone b down from the 10th minute to the 70th.
type Fault struct {
	_ [0]func()

	Kind FaultKind
	At   time.Duration // from the start of the run
	For  time.Duration // zero is for good; requests, SpecChange and Scale never end

	// Each kind reads one of these at most.
	Machine  string
	Domain   string
	Replicas int
	After    time.Duration
}

// String describes the fault in a few words, without its start.
func (f Fault) String() string {
	text := phrase.Name(string(f.Kind))
	switch {
	case f.Machine+f.Domain != "":
		text += " " + phrase.Name(cmp.Or(f.Machine, f.Domain))
	case f.Kind == Scale:
		text += fmt.Sprint(" to ", f.Replicas)
	case f.Kind == SpecCrashes:
		text += " after " + short(f.After)
	}
	if f.For > 0 {
		text += " for " + short(f.For)
	}
	return text
}

func (f Fault) validate(isMachine, isDomain func(string) bool) error {
	var wantsMachine, wantsDomain bool
	switch f.Kind {
	case HostDown, APIServerDown, EtcdDown, ComponentDown, Reboot, RepairRequest, DeleteRequest:
		wantsMachine = true
	case Blip, DrainHangs, UpdateHangs, UpdateFallsBack:
		wantsMachine = f.Machine != ""
	case DomainDown, DomainFull, DomainReclaims:
		wantsDomain = true
	case SpecChange, SpecNeverJoins, SpecJoinsBroken, SpecCrashes, Blind, Lag, Wipe, StrayVoter, StrayLearner, NeverReady, Scale, NoSpareHost, Freeze:
	default:
		return fmt.Errorf("Kind %q is not known", f.Kind)
	}
	switch {
	case wantsMachine && !isMachine(f.Machine):
		return fmt.Errorf("Machine %q is not a machine of the plan, nor a name such as new-1", f.Machine)
	case wantsDomain && !isDomain(f.Domain):
		return fmt.Errorf("Domain %q is neither declared nor in use", f.Domain)
	case !wantsMachine && f.Machine != "" || !wantsDomain && f.Domain != "":
		return errors.New("it names a Machine or a Domain that its Kind does not read")
	case f.After != 0 && f.Kind != SpecCrashes:
		return errors.New("only SpecCrashes reads After; a fault begins At")
	case f.Replicas != 0 && f.Kind != Scale:
		return errors.New("only Scale reads Replicas")
	case f.Replicas < 0:
		return fmt.Errorf("Replicas %d is negative", f.Replicas)
	}
	return cmp.Or(clock.NotNegative("At", f.At), clock.NotNegative("For", f.For), clock.NotNegative("After", f.After))
}

func (f Fault) isActive(elapsed time.Duration) bool {
	return f.At <= elapsed && (f.For == 0 || elapsed-f.At < f.For)
}
