package rollout

import (
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// Workers describes a pool of workers and what is wanted of it.
// Every caller sets the first five fields. The others are optional.
type Workers struct {
	_ [0]func()

	Owned    []*machine.Snapshot
	Replicas int
	Domains  []string // the declared failure domains, if any
	Seed     string   // breaks ties in placement; use the cluster's name
	Setbacks Setbacks // the last [Step.Setbacks]

	// ScaleToZero says that a Replicas of zero is meant. Without it that is an
	// error, unless every machine was asked to be deleted.
	ScaleToZero bool

	// # Repairs
	//
	// Check makes the plan judge its own machines. It takes the unhealthy ones as awaiting repair,
	// so you store no mark. Marks that you set still count. A zero StartupTimeout means JoinTimeout
	// here. A machine is not repaired during its update, unless that is past UpdateTimeout.
	//
	// Breakers stop these repairs. Where no budget limits them, at most MaxUnavailable are under
	// way, and at least one. Each lasts until its replacement has joined. So a machine that failed to
	// join counts as one, even if a freeze, a breaker or protection holds its own repair. A budget for
	// repairs takes the place of that limit, so give it CountNotJoined.
	Check *health.Check

	// # Rollouts
	//
	// Percentages are of Replicas. MaxSurge rounds up. MaxUnavailable rounds down,
	// and is one if both come to zero.
	MaxSurge, MaxUnavailable health.Limit

	// MinReady is how long a machine must have worked before it counts. That starts at the latest of its
	// Since, its UpdatedAt and its creation. An outdated machine counts at once if its Since is more than
	// MinReady and JoinTimeout after the other two. It is then taken to have had a blip.
	MinReady time.Duration

	// InPlace matches the outdated machines that can be updated. The plan then returns [Update] where
	// it would delete one. Pass [filters.Outdated] if all can be. A machine that has not joined,
	// was asked to be deleted or that you have marked for repair is replaced all the same.
	InPlace filters.Func

	// SlowStart tries one machine first. The waves are then 1, 1, 2, 4 and so on, up to
	// the usual limits. Repairs and changes of size are not slowed.
	SlowStart bool

	// OneDomainAtATime makes a rollout disturb one failure domain, and no other until that
	// is whole again. Repairs, scale-downs and machines asked to be deleted do not wait for it.
	OneDomainAtATime bool

	// CreateWhileDeleting leaves deleting machines out of the ceiling, so that
	// a replacement need not wait for a slow drain.
	CreateWhileDeleting bool

	// Policy orders deletions and updates. The default is selection.Workers(selection.Oldest).
	Policy selection.Policy

	// # Limits
	Budgets  []health.Budget  // for repairs, rollouts and scale-downs
	Breakers []health.Breaker // halt the rollout in their scope; see [health.Ledger.Breakers]

	// Protected matches machines that are never deleted or updated, not even for a repair.
	// If you also call [health.Repairs.Admit], mark them RepairExempt there, or each
	// takes a slot for a repair that never comes.
	Protected filters.Func

	// An owner that is paused or deleting takes no step.
	Paused, Deleting bool

	// # Placement
	//
	// Capacity and Avoid are as in [failuredomain.Layout].
	// Like Setbacks, they steer new machines, and move none that exists.
	Capacity map[string]int
	Avoid    []string

	// CannotCreate, unless blank, says why no machine can be created now.
	CannotCreate string

	// Rebalance evens the domains out, by replacing the machines that [selection.Policy.Misplaced]
	// names. They go as in a rollout. None moves to a domain that is full, avoided or has a setback.
	// A scale-down of no more than the surge then looks like the end of a move, and counts as a rollout.
	// A domain that stays dead is tried again each hour. Without a surge, each try costs a machine
	// that works. So put such a domain in Avoid.
	Rebalance bool

	// # Timeouts
	//
	// JoinTimeout is how long a new or updated machine is waited for.
	// The default is [health.DefaultJoinTimeout].
	JoinTimeout time.Duration

	// These are how long a deletion or an update may take before it blocks the plan. They count
	// from the machine's DeletingSince and UpdatedAt. Both are one hour by default.
	DeletionTimeout, UpdateTimeout time.Duration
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
//  2. Delete the machines that await repair, unless they are exempt or under repair in place.
//  3. Delete the surplus: the up-to-date machines beyond Replicas.
//  4. Create machines, until Replicas are up to date or the pool is at its ceiling.
//  5. Delete or update outdated machines. A step has one verb, that of its first machine.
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
// A machine is due for a repair, for a rollout, or as surplus. It must then pass these gates, in order.
// The first that holds it is its reason in [Workers.Explain].
//
//  1. Pause: nothing goes while the owner is paused or deleting.
//  2. Protection: a protected machine always stays.
//  3. Surplus floor: the surplus shrinks the pool no further than the floor.
//  4. Sight: an unobservable machine is neither repaired nor replaced.
//  5. Wiped statuses: with InPlace, a rollout waits while no machine has joined and one is young.
//  6. Own restart: a rollout leaves a machine alone while it is updating.
//  7. Room: a machine stays if its replacement would have no host. That does not apply if
//     it is surplus or updated, or if it awaits repair and has no working node.
//  8. Standby: with a MaxUnavailable of zero, one machine stays until the others are updated.
//  9. Domain's turn: under OneDomainAtATime, a rollout waits in all domains but one.
//  10. Breakers: they stop rollouts, and the repairs of the plan's own Check.
//  11. Repair limit: see [Workers.Check].
//  12. Budgets: slots go to the surplus, then to machines that are down, then to those that work.
//  13. Scale-down first: while a budget defers a scale-down, the rollout waits too.
//  14. Floor: enough machines must stay available.
//
// Only a machine that gets as far as the floor earns a replacement. So does a protected
// one, unless something other than the floor slows the rollout.
//
// # The floor
//
// The floor is Replicas less MaxUnavailable. A machine counts toward it if it is [machine.Snapshot.Available], has worked
// for MinReady, and is not unobservable, updating or under repair.
//
//   - A machine that counts stays if the pool would fall below the floor.
//   - An outdated machine stays, even if it looks dead, unless the pool has one to spare.
//     Say the floor is 3, and three outdated machines look dead. None goes until a new
//     one is available, and then one.
//   - If no machine has joined, any of them may be the one that works. The outdated ones then
//     go newest first. With InPlace or a MaxUnavailable of zero, none goes while one is younger than
//     the join timeout, except for a repair.
//
// Under SlowStart, say k up-to-date machines count, and at least one. The surge and the unavailable
// machines of a rollout together are then at most k, the surge first.
//
// Above the ceiling, only protection or a budget keeps a machine that was asked to be deleted.
// Someone has lowered Replicas and named it, as an autoscaler does after draining its node.
//
// # Updates in place
//
// Updates earn no surge, unless MaxUnavailable is zero. Then they earn one machine: with three
// replicas, the plan creates one, updates two and deletes one. Nothing is updated once Replicas
// machines are up to date or updating.
//
// It is an error if now is zero, if a count, a capacity or a duration is negative, or if a
// check, a budget, a breaker or a setback is invalid. It is also an error if a name is empty or
// repeated, a machine that has not joined has no creation time, or more than a million
// machines are missing.
func (w Workers) Next(now time.Time) (Step, error) { return next(w, now) }
