package rollout

import (
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A ControlPlane describes a control plane and what is wanted of it.
// Most callers set the first five fields, and NeverInitialized.
type ControlPlane struct {
	_ [0]func()

	Owned    []*machine.Snapshot
	Replicas int
	Domains  []string // the declared failure domains, if any
	Seed     string   // breaks ties in placement; use the cluster's name
	Setbacks Setbacks // the last [Step.Setbacks]

	// # Etcd
	//
	// MinReady is how long a machine must have worked before a rollout relies on it. The default is
	// five minutes, and a negative value switches it off. It applies only while a machine is outdated.
	// It counts as in [Workers]. Without Since, a new machine is taken to have used its whole JoinTimeout.
	//
	// A spec that crashes only after MinReady can still cost quorum.
	MinReady time.Duration

	// These two are as in [health.ControlPlane].
	Topology machine.Topology
	Members  []health.Member

	// RequireMembers blocks the plan while it has a machine and Members is empty. Set it if you fetch the
	// member list, or a failed fetch would mean that every machine is a voter. It does not stop the
	// first machine, nor the repair of that one under NeverInitialized.
	RequireMembers bool

	// EtcdAlarm is an alarm that etcd has raised, if you know of one but have no
	// member list. It blocks the plan as [health.Member.Alarm] does.
	EtcdAlarm string

	// NeverInitialized says that the control plane has never served, so it has nothing to lose.
	// The first machine is created only then. Take it from a record that survives a restore:
	// a missing status does not prove it.
	NeverInitialized bool

	// Unowned is control-plane machines of the same cluster that the owner does not
	// control. Each blocks every step, since it may have a vote in etcd.
	Unowned []*machine.Snapshot

	// # Repairs
	//
	// These two are as in [Workers]. One repair is under way at a time, until its replacement has started.
	Check         *health.Check
	ObservedSince time.Time

	// RetryLimits apply to repairs. LastAttempt is the latest [Step.Attempt]. History
	// has, by machine name, the attempt that was the latest when the machine was created.
	RetryLimits health.RetryLimits
	LastAttempt health.Attempt
	History     map[string]health.Attempt

	// # Rollouts
	//
	// DeleteFirst deletes or updates an outdated machine before creating another, for sites with no
	// spare host. The only machine is never deleted first. It is updated, and you accept the outage.
	DeleteFirst bool

	// These three are as in [Workers], so Fixed ignores Replicas. A fixed control plane of one machine also needs DeleteFirst.
	InPlace     filters.Func
	Fixed       bool
	SpecChanged time.Time

	// Policy orders deletions and updates. The default is [selection.ControlPlane].
	Policy selection.Policy

	// Budgets limit repairs, rollouts and scale-downs. One machine goes at a time
	// anyway, so they serve as freezes and maintenance windows.
	Budgets []health.Budget

	// An owner that is paused or deleting takes no step.
	Paused, Deleting bool

	// # Placement
	//
	// These four are as in [Workers].
	Capacity     map[string]int
	Avoid        []string
	CannotCreate string
	Rebalance    bool

	// # Timeouts
	//
	// Grace is how long a machine may fail before it is taken for broken, counted from
	// [machine.Snapshot.Since]. The default is five minutes. A failure with no Since is never taken for lasting.
	Grace time.Duration

	// These three are as in [Workers].
	JoinTimeout, DeletionTimeout, UpdateTimeout time.Duration
}

// Next returns the next step, which concerns one machine.
//
// Say Replicas is 3, and m1, m2 and m3 are outdated. The first step creates m4. The
// steps after it wait until m4 is sound. The next deletes m1, and so on, until all
// three are replaced. Had m4 come up broken, the old machines would have stayed.
//
// # The rules
//
// The target size is Replicas. It is one more while a machine is outdated, unless
// DeleteFirst or Fixed is set. With one replica it is one more under DeleteFirst too, and also for a repair.
// The first rule that gives a step wins:
//
//  1. Wait if a machine is deleting. Be blocked if one is unobservable, if etcd has
//     an alarm, if a required member list is empty, or if Replicas is zero.
//  2. Create the first machine, under NeverInitialized, unless etcd already has members.
//  3. Delete a machine that awaits repair.
//  4. Wait if a machine is restarting: updating in place, or under repair.
//  5. Below the target size, create a machine. If that is not safe, delete an
//     outdated machine that is not sound.
//  6. Otherwise, if a machine is surplus or outdated, delete a [selection.Eligible] one.
//  7. Wait if time will help. Otherwise be blocked if work is left, if quorum is lost
//     or in doubt, or if nothing is serving. Otherwise do nothing.
//
// Each rule that deletes takes the first machine, in policy order, that no gate holds.
//
// A machine is joining while it is younger than the join timeout, and is not yet sound
// or not yet a voter. One that awaits repair is not joining, and nor is an outdated one that
// serves and votes. Creating is safe if there is room, no machine is joining and
// [health.Quorum.MayAdd] allows it. Going above Replicas also needs every up-to-date
// machine to be well and to have worked for MinReady, and the budgets to allow the replacement.
// No new machine takes the majority from the voters that have worked for MinReady.
//
// # The gates
//
// A machine is due for a repair, for a rollout, or as surplus. It must then pass these gates, in order.
// The first that holds it is its reason in [ControlPlane.Explain].
//
//  1. Halt: rule 1 holds every machine.
//  2. Fallback: the rollout stops if an update left its machine outdated, as in [Workers.Next].
//  3. Fixed fleet: under Fixed, a machine stays unless it can be updated.
//  4. Retry limits: they hold a repair. They start afresh for a machine that is outdated, or that came from a scale-up.
//  5. Breakers: those of a [Fleet] stop rollouts, and the repairs of the plan's own Check.
//  6. Budgets: a machine stays if one has no slot for it.
//  7. Room: a repair of the plan's own Check needs a host for the replacement. Its own host will do.
//  8. Restart: while a machine is restarting, only a repair goes on.
//  9. Joining: a machine stays while another is joining.
//  10. Worst first: a machine that serves stays while another has a lower [machine.Grade], or has no vote.
//  11. Repair limit: a repair waits while a newer machine has not started, and is no better. That is the repair under
//     way. A dead voter does not wait. A machine that you have marked waits only for that one's repair.
//  12. Quorum: [health.Quorum.MayRemove] must allow it.
//  13. Needed: say Replicas is 3, and m1 is a live voter. It may go if three others are live voters.
//     It may also go if two are, and a replacement could be added next. With external etcd, read "serving"
//     for "live voter". Machines that are restarting, or have not worked for MinReady, do not count.
//  14. Broken spec: an outdated machine that has joined stays while an up-to-date one is broken, with no repair
//     coming. A failed health check counts as broken here, unless that machine is exempt.
//  15. Passing failure: a machine stays if it may only seem broken. It began to fail less than Grace ago, or it has
//     not started and is young. Or its statuses are missing, or only the probe of its etcd member has failed.
//     One that has not joined gets Grace from ObservedSince.
//  16. Standby: one extra machine stays until the others are updated.
//  17. Replacement first: a sound machine stays while the control plane is below its target size.
//
// Broken spec and Passing failure hold no repair and no correction. Nor do they hold a machine that
// is not sound, if Replicas others are serving and one of those is sound.
//
// The last machine goes only if you have marked it for repair, under NeverInitialized, with no
// member list and no joined machine.
//
// # Failed starts
//
// They are as in [Workers.Next]. Say a start failed in domain c, and the machine went to a instead.
// Once the setback for c has run out, the plan tries to move one machine back. If that start fails
// too, it removes the new machine, and drops the setback. Further tries need Rebalance.
//
// # Updates in place
//
// Where rule 5 or 6 would delete an outdated machine that InPlace matches, it updates that machine.
// It asks [health.Quorum.MayRestart], and needs no room. A machine beyond Replicas is still deleted.
//
// So with three replicas, the plan creates one machine, updates two and deletes one. Under
// DeleteFirst it updates all three. Two voters get a third first, since neither can restart.
//
// Fallbacks, corrections and hosts that do not answer are as in [Workers.Next].
//
// # Errors
//
// It is an error if a count, a capacity or a duration is negative, or a setback has no time.
// So is any error of [health.ControlPlane.Quorum], [health.RetryLimits.MayRepair],
// [health.Check.Judge] or [health.Ledger.Admit].
func (c ControlPlane) Next(now time.Time) (Step, error) { return next(c, now) }
