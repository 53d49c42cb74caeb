package rollout

import (
	"fmt"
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

	// MinReady is how long an up-to-date machine must have worked before it counts.
	// That starts at [machine.Snapshot.Since], or at its creation if that is later.
	MinReady time.Duration

	// DeletionTimeout is how long a deletion may take before the plan is blocked by it,
	// counted from [machine.Snapshot.DeletingSince]. The default is one hour.
	DeletionTimeout time.Duration

	// Budgets limit repairs, rollouts and scale-downs. If you mark machines with
	// [health.Repairs.Admit], give it the same budgets.
	Budgets []health.Budget

	// Breakers halt the rollout in their scope; see [health.Ledger.Breakers].
	Breakers []health.Breaker

	// Peers is the machines of other pools under the same budgets. It may include this pool's too.
	//
	// Pools that have the same Budgets, Breakers and Protected, and see the same machines,
	// agree on repairs and rollouts. So together they never overdraw. To agree, they use the
	// default policy for slots that they compete for. A pool cannot see another's scale-down
	// coming, so pools that share a budget for those must take turns.
	//
	// A paused pool would keep its slots for good. So set RepairExempt on its machines,
	// and clear Outdated.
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
//  3. Delete up-to-date machines beyond Replicas.
//  4. Create machines, until Replicas are up to date or the pool is at its ceiling.
//  5. Delete outdated machines.
//  6. Be blocked if a machine is unobservable. Otherwise wait if time will help, be
//     blocked if work is left, or do nothing.
//
// In these rules, a machine "stays" if it is not deleting. It is joining while it is younger than the join
// timeout, is not available, and does not await repair. The ceiling is Replicas plus
// MaxSurge while a machine is to be replaced, and Replicas otherwise.
//
// Say Replicas is 3, and m1 still works but awaits repair. Its replacement makes four
// machines. That one is not surplus: m1 is the one to go.
//
// # The guards
//
// The floor is Replicas less MaxUnavailable. A machine counts toward it if it is
// [machine.Snapshot.Available], and is not unobservable, updating or under repair.
// An up-to-date one must also have worked for MinReady.
//
//   - A machine that counts stays if the pool would fall below the floor.
//   - An outdated machine stays, even if it looks dead, unless the pool has one to spare.
//     Say the floor is 3, and three outdated machines look dead. None goes until a new
//     one is available, and then one. The number to spare is the outdated machines,
//     plus the up-to-date ones that count, less the floor.
//   - An unobservable machine is neither repaired nor replaced.
//   - A machine stays if there would be no room for its replacement. That does not apply if
//     it is surplus, or if it awaits repair and has no working node.
//   - A machine stays while a budget or a breaker defers it, or another domain has its turn.
//     No replacement is created for it meanwhile.
//   - A protected machine always stays.
//
// Above the ceiling, only protection or a budget keeps a machine that was asked to be deleted.
// Someone has lowered Replicas and named it, as an autoscaler does after draining its node.
//
// It is an error if now is zero, if a count, a capacity or a duration is negative, or if a
// budget, a breaker or a setback is invalid. It is also an error if a name is empty or
// repeated, a machine that has not joined has no creation time, or more than a million
// machines are missing.
func (w Workers) Next(now time.Time) (Step, error) {
	_, step, err := w.decide(now)
	return step, err
}

func (w Workers) decide(now time.Time) (*fleet, Step, error) {
	f, err := w.survey(now)
	if err != nil {
		return nil, Step{}, fmt.Errorf("rollout: %w", err)
	}
	step, err := f.move()
	if err != nil {
		return nil, Step{}, fmt.Errorf("rollout: %w", err)
	}
	step.detail.size, step.detail.replicas = len(f.staying), w.Replicas
	step.Setbacks = f.room.setbacks.after(step, filters.And(), now)
	return f, step, nil
}
