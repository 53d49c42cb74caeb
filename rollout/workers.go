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

	// Policy orders deletions. The default is selection.Workers(selection.Oldest).
	Policy selection.Policy

	// Protected matches machines that are never deleted, not even for a repair.
	// If you also call [health.Repairs.Admit], mark them RepairExempt there, or each
	// takes a slot for a repair that never comes.
	Protected filters.Func

	// Percentages are of Replicas. MaxSurge rounds up. MaxUnavailable rounds down,
	// and is one if both come to zero.
	MaxSurge, MaxUnavailable health.Limit

	// Budgets limit repairs. Without any, every repair is admitted. If you mark machines
	// with [health.Repairs.Admit], give it the same budgets.
	Budgets []health.Budget

	// Peers is the machines of other pools under the same budgets; it may hold this
	// pool's too. Pools that have the same Budgets and Protected, and see the same
	// machines, agree on which repairs are admitted, so together they never overdraw.
	// For that, while a peer awaits repair, the default policy orders the admissions.
	// Mark the machines of a paused pool RepairExempt, or one may keep a slot for good.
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
//  2. Delete the machines that await repair, as far as the budgets admit.
//  3. Delete up-to-date machines beyond Replicas.
//  4. Create machines, until Replicas are up to date or the pool is at its ceiling.
//  5. Delete outdated machines.
//  6. Wait if a machine is deleting, joining or restarting. Otherwise be blocked if work
//     is left or a machine is unobservable, or do nothing.
//
// A machine stays unless it is deleting. It is joining while it is younger than the join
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
//
//   - A machine that counts stays if the pool would fall below the floor.
//   - An outdated machine stays, even if it looks dead, unless the pool has one to spare.
//     Say the floor is 3, and three outdated machines look dead. None goes until a new
//     one is available, and then one. The number to spare is the outdated machines,
//     plus the up-to-date ones that count, less the floor.
//   - An unobservable machine is neither repaired nor replaced.
//   - A protected machine always stays.
//
// Above the ceiling, only protection keeps a machine that was asked to be deleted. Someone
// has lowered Replicas and named it, as an autoscaler does after it has drained the node.
//
// It is an error if now is zero, a count or a duration is negative, or a budget is
// invalid. It is also an error if a name is empty or repeated, a machine that has not
// joined has no creation time, or more than a million machines are missing.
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
	return f, step, nil
}
