package rollout

import (
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// Workers describes a pool of workers and what is wanted of it.
// Most callers set the first five fields. A fleet that is never resized needs only Owned and Fixed.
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
	// At most MaxUnavailable of these repairs are under way, and no more than there are working
	// machines. One is always allowed. A repair lasts until its replacement counts toward the floor.
	// Budgets only tighten this limit, and breakers stop these repairs.
	Check *health.Check

	// ObservedSince is as in [health.Check]. The later of the two applies. It is here too,
	// so that an adapter can set it for a Check that you add later.
	ObservedSince time.Time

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
	// is ReplaceOnly, was asked to be deleted or that you have marked for repair is replaced all the same.
	InPlace filters.Func

	// Fixed says that these hosts are all there is, so no step creates or deletes. InPlace then
	// defaults to every outdated machine. Replicas, MaxSurge and Rebalance are ignored.
	// A Check gives verdicts, and repairs nothing.
	Fixed bool

	// SpecChanged is when the wanted spec last changed, if you know. The plan can then tell an update
	// that fell back from one that was for an earlier spec. Only later machines widen a slow start.
	SpecChanged time.Time

	// SlowStart tries one machine first. The waves are then 1, 1, 2, 4 and so on, up to
	// the usual limits. Repairs and changes of size are not slowed.
	SlowStart bool

	// OneDomainAtATime makes a rollout disturb one failure domain, and no other until that
	// is whole again. Repairs, scale-downs and machines asked to be deleted do not wait for it.
	// The domain with the machine of the highest Cost goes last.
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

	// Rebalance evens the domains out, by moving the machines that [selection.Policy.Misplaced] names.
	// A move creates first, so it allows one machine above Replicas even with no MaxSurge. It counts
	// as a rollout, and so does a scale-down of no more than the surge. No machine moves to a
	// domain that is full, avoided or has a setback.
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
//  5. Fallback: the rollout stops if an update left its machine outdated. See below.
//  6. Wiped statuses: with InPlace, a rollout waits while no machine has joined and one is young.
//  7. Own restart: a rollout leaves a machine alone while it is updating.
//  8. Silent host: a host whose node is unknown or deleted is not updated. After five minutes it is replaced.
//  9. Fixed fleet: under Fixed, a machine stays unless it can be updated.
//  10. Room: a machine stays if its replacement would have no host. Its own host will do.
//     That does not apply if you have marked it for repair, and it has no working node.
//  11. Control plane first: in a [Fleet], a rollout waits for the control planes before it.
//  12. Standby: with a MaxUnavailable of zero, one machine stays until the others are updated.
//  13. Domain's turn: under OneDomainAtATime, a rollout waits in all domains but one.
//  14. Breakers: they stop rollouts, and the repairs of the plan's own Check.
//  15. Repair limit: see [Workers.Check].
//  16. Correction limit: at most MaxUnavailable machines are corrected at once. See below.
//  17. Budgets: slots go to the surplus, then to machines that are down, then to those that work.
//  18. Scale-down first: while a budget defers a scale-down, the rollout waits too.
//  19. Floor: enough machines must stay available.
//
// Only a machine that gets as far as the floor earns a replacement. So does a protected
// one, unless something other than the floor slows the rollout.
//
// # The floor
//
// The floor is Replicas less MaxUnavailable. A machine counts toward it if it is [machine.Snapshot.Available], has worked
// for MinReady, and is not unobservable, updating or under repair. While an outdated machine has a healthy Node,
// an up-to-date one whose Node is unreported does not count.
//
//   - A machine that counts stays if the pool would fall below the floor.
//   - An outdated machine stays, even if it looks dead, unless the pool has one to spare.
//     Say the floor is 3, and three outdated machines look dead. None goes until a new
//     one is available, and then one.
//   - If no machine has joined, or all are outdated and none is available, the outdated ones go
//     newest first. The oldest worked last.
//   - If no machine works, the surplus is first those that are younger than the join timeout.
//   - If no machine has joined, the statuses may have been wiped. With a MaxUnavailable of zero, none
//     then goes while one is younger than the join timeout, except for a repair.
//   - A machine that was only asked to be repaired gets five minutes when it begins to fail,
//     if the pool is below its floor.
//
// Under SlowStart, say k up-to-date machines count, and at least one. The surge and the unavailable
// machines of a rollout together are then at most k, the surge first.
//
// Above the ceiling, only protection or a budget keeps a machine that was asked to be deleted.
// Someone has lowered Replicas and named it, as an autoscaler does after draining its node.
//
// # Failed starts
//
// Say a new node registers, and never gets ready. That machine has not started. Nor has one that has not
// joined. After the join timeout it is a failed start. Its repair comes before any other, and
// records a setback for its domain. The next machine goes to another domain, if there is one.
//
// A domain is avoided too if two of its machines await repair, none works, and one works elsewhere.
//
// The plan keeps trying. But with setbacks in two domains, or in the only one, its step is
// [Blocked] while it waits for the new machine.
//
// # Updates in place
//
// Updates earn no surge, unless MaxUnavailable is zero. Then they earn one machine: with three
// replicas, the plan creates one, updates two and deletes one. Nothing is updated once Replicas
// machines are up to date or updating.
//
// Say a host comes back from its update, and is still outdated. The update fell back. The plan is
// blocked for UpdateTimeout, and then tries again. With SpecChanged, an update that ended before that time
// did not fall back. One that ended UpdateTimeout or more after it blocks the plan until SpecChanged is later.
//
// Say an update breaks its machine, and you correct the spec. The next update of that machine is a
// correction. The machine is down already, so no breaker, floor, domain's turn or control plane holds it.
//
// # Errors
//
// It is an error if now is zero, if a count, a capacity or a duration is negative, or if a
// check, a budget, a breaker or a setback is invalid. So is a Replicas of zero without ScaleToZero.
// It is also an error if a name is empty or repeated, or if more than a million machines are
// missing. A machine that has not joined must have a creation time, and no healthy node.
func (w Workers) Next(now time.Time) (Step, error) { return next(w, now) }
