package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// Repairs says how many unhealthy machines may be repaired at once, and which
// come first. Whether a control plane can
// spare a machine is for [Quorum.MayRemove] to say.
//
// Use it for a health check that runs in another controller than the plan. Otherwise
// give the plan a [Check], and it does all this itself.
type Repairs struct {
	_ [0]func()

	Budgets []Budget

	// Breakers stop every repair in an outage. With none, no repair starts while the machines that
	// are not healthy outnumber half, rounded up. That is 3 of 3, but not 2 of 3.
	Breakers []Breaker

	// Policy orders the repairs, by way of [selection.Policy.ForRepair].
	// The default is selection.Workers(selection.Oldest).
	Policy  selection.Policy
	Domains []string // as in [selection.Pool]

	// Peers is machines that have no verdict here, but count in the budgets.
	Peers []*machine.Snapshot

	// Now is the time of the verdicts. A budget with a [Window] needs it. Without it, a
	// machine that is updating is never repaired. One that has not started then uses a slot under
	// [Budget.CountNotJoined] until it is unhealthy. With it, that also ends after JoinTimeout.
	Now time.Time

	// JoinTimeout must be the plan's own. The default is [DefaultJoinTimeout].
	JoinTimeout time.Duration
}

// Admit decides which repairs start now. To put several pools under one budget,
// pass all their verdicts in one call.
//
// Say five machines are unhealthy, and a budget has two slots. Two repairs start, and
// three are deferred. Mark the two as awaiting repair. Asking again starts the same two.
//
// Each unhealthy machine gets an answer, unless it is deleting or under repair. Its
// repair starts unless it is exempt, a breaker over it has tripped, or a budget over
// it is full. A machine counts as exempt for the first hour of its update. Slots go to these groups in turn, each in policy order:
//
//  1. broken machines that await repair;
//  2. other machines that are not available, or whose control-plane components fail;
//  3. working machines that await repair, because someone asked for it;
//  4. the rest.
//
// Group 3 gives way because its plan may keep a working machine until a dead one is replaced.
// For the same reason, control-plane machines come worst first, whatever their groups: dead etcd
// voters, and then the others by their [machine.Grade]. A machine that has not joined comes before
// them all, since it may be a dead voter too.
//
// A peer that awaits repair takes its slot in the same way. A machine that is
// exempt or unobservable takes none. So mark the machines of a paused pool as exempt.
//
// It is an error if a budget, a breaker or the join timeout is invalid, or a machine's name is empty or repeated.
func (r Repairs) Admit(verdicts []Verdict) (Admission, error) {
	a, err := r.admit(verdicts)
	if err != nil {
		return Admission{}, fmt.Errorf("health: %w", err)
	}
	return a, nil
}

func (r Repairs) admit(verdicts []Verdict) (Admission, error) {
	var judged []*machine.Snapshot
	failing := map[*machine.Snapshot]*Verdict{}
	for i, v := range verdicts {
		if judged = append(judged, v.Machine); v.State != Healthy {
			failing[v.Machine] = &verdicts[i]
		}
	}
	isUnhealthy := func(m *machine.Snapshot) bool { return failing[m] != nil && failing[m].State == Unhealthy }
	view := ledger.View{Now: r.Now, Finding: func(m *machine.Snapshot) state.Finding {
		switch {
		case isUnhealthy(m):
			return state.Requested // it has lost its chance to join, but its snapshot says whether it is available
		case failing[m] != nil:
			return state.Doubtful
		}
		return state.Well
	}}
	if len(r.Breakers) == 0 {
		r.Breakers = []Breaker{{Name: "default", MaxUnhealthy: Percent(50), Rounding: RoundUp}}
	}
	breakers, err := Ledger{Machines: judged, Breakers: r.Breakers, JoinTimeout: r.JoinTimeout}.Open(view)
	if err != nil {
		return Admission{}, err
	}

	var stopped []Deferral
	inLine := map[*machine.Snapshot]bool{}
	for _, m := range filters.Select(judged, filters.And(isUnhealthy, filters.Not(filters.Or(filters.Deleting, filters.Repairing)))) {
		switch tripped := breakers.Tripped(ledger.Claim{Machine: m, Kind: ledger.Repair}); {
		case m.RepairExempt:
			stopped = append(stopped, Deferral{Machine: m, Kind: KindRepair, Reason: ReasonRepairExempt})
		case m.Updating && (m.UpdatedAt.IsZero() || r.Now.Before(m.UpdatedAt.Add(state.UpdateTimeout))):
			stopped = append(stopped, Deferral{Machine: m, Kind: KindRepair, Reason: ReasonRepairExempt, Until: clock.After(m.UpdatedAt, state.UpdateTimeout)})
		case tripped != nil:
			stopped = append(stopped, deferralOf(tripped))
		default:
			inLine[m] = true
		}
	}

	// The owner of a marked machine will replace it, even if it is not in line here.
	all := slices.Concat(judged, r.Peers)
	claimants := filters.Select(all, func(m *machine.Snapshot) bool {
		return inLine[m] || state.AwaitsRepair(m) && !filters.Deleting(m) && !m.Unobservable
	})
	a, err := Ledger{Machines: all, Budgets: r.Budgets, JoinTimeout: r.JoinTimeout}.admit(r.inOrder(all, claimants, failing), view)
	a.Started = filters.Select(a.Started, func(m *machine.Snapshot) bool { return inLine[m] })
	a.Deferred = append(slices.DeleteFunc(a.Deferred, func(d Deferral) bool { return !inLine[d.Machine] }), stopped...)
	sortByMachine(a.Deferred)
	for _, d := range stopped {
		a.RecheckAt = clock.Earliest(a.RecheckAt, d.Until)
	}
	return a, err
}

func (r Repairs) inOrder(all, claimants []*machine.Snapshot, failing map[*machine.Snapshot]*Verdict) []Disruption {
	if r.Policy.IsZero() {
		r.Policy = selection.Workers(selection.Oldest)
	}
	hasFault := func(m *machine.Snapshot) bool {
		return failing[m] != nil && slices.ContainsFunc(failing[m].Causes, func(c Cause) bool { return c.Reason != ReasonRepairRequested })
	}
	outOfService := func(m *machine.Snapshot) bool {
		return !state.InService(m) || m.APIServer.Failing() || m.Etcd.Failing() || m.Components.Failing()
	}
	ranked := r.Policy.ForRepair().Victims(selection.Pool{Owned: all, Candidates: claimants, Domains: r.Domains}, len(claimants))

	ranked = roster.Grouped(ranked, filters.And(filters.AwaitingRepair, filters.Or(outOfService, hasFault)), outOfService, filters.AwaitingRepair)
	// Each judged server moves behind the last machine that its control plane wants gone first.
	for turn := deadVoter; turn <= soundServer; turn++ {
		for i, m := range slices.Backward(ranked) {
			if turnOf(m) < turn {
				copy(ranked, roster.Grouped(ranked[:i+1], func(m *machine.Snapshot) bool { return turnOf(m) != turn || failing[m] == nil }))
				break
			}
		}
	}

	var wanted []Disruption
	for _, m := range ranked {
		wanted = append(wanted, Disruption{Machine: m, Kind: KindRepair})
	}
	return wanted
}

// A control plane gives up its machines in this order.
const (
	notJoined = iota
	deadVoter
	downServer
	servingServer
	soundServer
	noServer
)

func turnOf(m *machine.Snapshot) int {
	switch {
	case !m.Joined:
		return notJoined
	case m.Etcd.Failing():
		return deadVoter
	case m.APIServer == machine.Unreported && m.Etcd == machine.Unreported:
		return noServer
	}
	return downServer + int(m.Grade(machine.ExternalEtcd))
}
