package rollout

import (
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// Workers describes a pool of workers and what is wanted of it.
type Workers struct {
	_ [0]func()

	Owned    []*machine.Snapshot
	Replicas int      // zero deletes every machine
	Domains  []string // the declared failure domains, if any
	Seed     string   // breaks ties in placement; use the cluster's name

	// Capacity and Avoid are as in [failuredomain.Layout]. Setbacks is the last
	// [Step.Setbacks]. All three steer new machines, and move none that exists.
	Capacity map[string]int
	Avoid    []string
	Setbacks Setbacks

	// CannotCreate, unless blank, says why no machine can be created now.
	CannotCreate string

	// Policy orders deletions. The default is selection.Workers(selection.Oldest).
	Policy selection.Policy

	// Protected matches machines that are never deleted, not even for a repair.
	// If you also call [health.Repairs.Admit], mark them RepairExempt there, or each
	// takes a slot for a repair that never comes.
	Protected filters.Func

	// Percentages are of Replicas. MaxSurge rounds up. MaxUnavailable rounds down,
	// and is one if both come to zero.
	MaxSurge, MaxUnavailable health.Limit

	// OneDomainAtATime makes a rollout disturb one failure domain, and no other until that
	// is whole again. Repairs, scale-downs and machines asked to be deleted do not wait for it.
	OneDomainAtATime bool

	// CreateWhileDeleting leaves deleting machines out of the ceiling, so that
	// a replacement need not wait for a slow drain.
	CreateWhileDeleting bool

	// MinReady is how long a new machine must have worked before it counts, even if it is outdated
	// by then. That starts at [machine.Snapshot.Since], or at its creation if that is later.
	MinReady time.Duration

	// DeletionTimeout is how long a deletion may take before the plan is blocked by it,
	// counted from [machine.Snapshot.DeletingSince]. The default is one hour.
	DeletionTimeout time.Duration

	// Check makes the plan judge its own machines.
	Check *health.Check

	// Rebalance takes misplaced machines for outdated.
	Rebalance bool

	// InPlace matches the outdated machines that can be updated in place.
	InPlace filters.Func

	// UpdateTimeout is how long an update may take before the plan is blocked by it.
	UpdateTimeout time.Duration

	// SlowStart tries one machine first.
	SlowStart bool

	// Budgets limit repairs, rollouts and scale-downs. If you mark machines with
	// [health.Repairs.Admit], give it the same budgets.
	Budgets []health.Budget

	// Breakers halt the rollout in their scope; see [health.Ledger.Breakers].
	Breakers []health.Breaker

	// Peers is the machines of other pools, which count in the same budgets and breakers. It may
	// include this pool's too. Pools that see the same machines agree on who gets a slot for a
	// repair or a rollout. But a pool cannot see another's room, floor or scale-down. So a stuck
	// pool keeps its slots, and a scale-down may overdraw. Prefer a [Fleet], which has neither fault.
	Peers []*machine.Snapshot

	JoinTimeout time.Duration // the default is [health.DefaultJoinTimeout]

	// An owner that is paused or deleting takes no step.
	Paused, Deleting bool
}

// Next returns the next step, which may concern many machines.
//
// Say Replicas is 10, MaxSurge is 2 and MaxUnavailable is 1, and all ten machines are
// outdated. The ceiling is 12 machines, and the floor is 9 available ones. The first
// step creates two machines, and the second deletes one. Each new machine that becomes
// available lets one more old machine go.
//
// # The rules
//
// The first rule that gives a step wins:
//
//  1. While more machines stay than Replicas, delete those that were asked to be deleted.
//  2. Delete the machines that await repair.
//  3. Delete the surplus: the up-to-date machines beyond Replicas.
//  4. Create machines, until Replicas are up to date or the pool is at its ceiling.
//  5. Delete outdated machines.
//  6. Be blocked if a machine is unobservable. Otherwise wait if time will help, be
//     blocked if work is left, or do nothing.
//
// Here a machine "stays" if it is not deleting. The ceiling is Replicas plus MaxSurge
// while a machine is to be replaced, and Replicas otherwise.
//
// Say Replicas is 3, and m1 still works but awaits repair. Its replacement makes four
// machines. A replacement is never surplus: m1 goes, or nothing does.
//
// # The gates
//
// A machine that is due must pass these gates, in order. The first that holds it is its reason
// in [Workers.Explain]. Only a machine that gets as far as the floor earns a replacement.
//
//  1. Protection. A protected machine always stays. It does earn a replacement, unless
//     a budget, a breaker or OneDomainAtATime slows the rollout.
//  2. Sight. An unobservable machine is neither repaired nor replaced.
//  3. Its own update. An updating machine is not replaced for being outdated.
//  4. Room. A machine stays if its replacement would have no host. That does not apply if
//     it is surplus, or if it awaits repair and has no working node.
//  5. The domain's turn, under OneDomainAtATime.
//  6. Breakers and budgets. While they defer a scale-down, the rollout waits too.
//  7. The floor, which is Replicas less MaxUnavailable.
//
// # The floor
//
// A machine counts toward the floor if it is [machine.Snapshot.Available], has worked
// for MinReady, and is not unobservable, updating or under repair.
//
//   - A machine that counts stays if the pool would fall below the floor.
//   - An outdated machine stays, even if it looks dead, unless the pool has one to spare.
//     Say the floor is 3, and three outdated machines look dead. None goes until a new
//     one is available, and then one.
//   - If no machine has joined, any of them may be the one that works. With a MaxUnavailable of
//     zero, one that is younger than the join timeout then stays, unless it awaits repair.
//
// Above the ceiling, only protection or a budget keeps a machine that was asked to be deleted.
// Someone has lowered Replicas and named it, as an autoscaler does after draining its node.
//
// It is an error if now is zero, if a count, a capacity or a duration is negative, or if a
// budget, a breaker or a setback is invalid. It is also an error if a name is empty or
// repeated, a machine that has not joined has no creation time, or more than a million
// machines are missing.
func (w Workers) Next(now time.Time) (Step, error) { return next(w, now) }
