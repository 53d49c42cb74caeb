package anycapi

import (
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// Hooks tell [Objects.Decide] what the objects do not. Each may be nil. For one decision, each
// is called at most once, or once for each of the owner's Machines, and on the caller's goroutine.
type Hooks struct {
	_ [0]func()

	// Outdated is your own comparison of the named Machine with its owner's spec. It adds to what the
	// objects say: false does not undo a new version, rolloutAfter or a certificate that expires.
	// Nor does it undo UpToDate=False, so keep that condition current if you write it.
	// It starts no rollout in a MachineSet, nor in a deployment that is paused or rolls only OnDelete.
	Outdated func(name string) bool

	// Members fetches etcd's member list, which a control plane with stacked etcd needs. Set a
	// member's Live only if you have tried a linearizable read on every member, and this one served it.
	//
	// It is not called where no list could change what is done: for the first machine and its failed
	// boot, while paused, or while a Machine is deleting. It is called when all seems well, to prove that.
	Members func() ([]health.Member, error)

	// CanUpdate says whether the named Machine, which is outdated, can be updated in place.
	// If it is nil, every such Machine is replaced. So is a server that has failed for five minutes, unless it is
	// the only one, the plan is Fixed, or it began to fail within an hour of its last update.
	//
	// It is called only if the step depends on the answer, for the Machines whose turn has come.
	// After refusals it is also called for those next in line. So a large pool needs few plans.
	CanUpdate func(name string) (bool, error)

	// The one of these that fits the owner may change the plan, as by adding a Check or a budget.
	// It is called after Outdated, and before the other hooks. An InPlace that it sets narrows
	// CanUpdate. If it clears RequireMembers, Members may be nil or give no members.
	AdjustControlPlane func(*rollout.ControlPlane)
	AdjustWorkers      func(*rollout.Workers)
}

// A Decision is all that an owner's controller has to do now. Store the Records, write the
// Outcomes to their Machines, and then carry out the Step.
//
// The zero Decision, which comes with every error, does nothing.
type Decision struct {
	_ [0]func()

	Step    rollout.Step
	Records Records

	// Outcomes has, by name, each of the owner's Machines that a health check has marked for repair.
	// It is empty while the owner is paused or deleting.
	Outcomes map[string]Outcome

	ranks    map[string]rollout.Rank
	mayLeave func(name string) (string, error) // nil for workers
}

// Decide returns the decision for a control plane, a MachineSet or a MachineDeployment, which is
// any one object that [Decode] takes. It does no I/O but what the hooks do.
//
// It makes the plan that [Objects.ControlPlane], [Objects.MachineSet] or [Objects.MachineDeployment]
// would, completes that through the hooks, and asks it for the step.
//
// Say Members or CanUpdate fails, or a list is needed and there is none. That is no error of Decide.
// The step is then Blocked, its Err has the cause, and its RecheckAt is at most 30 seconds away.
// CanUpdate is not called to repair a machine or to create a missing one, so its failure holds up neither.
//
// It is an error if the plan, its Next or [Objects.Records] returns one.
func (o *Objects) Decide(owner any, now time.Time, hooks Hooks) (Decision, error) {
	object, err := o.one(owner, kindControlPlane, kindSet, kindDeployment)
	if err != nil {
		return Decision{}, err
	}
	p, err := o.comparing(object, hooks.Outdated).draft(object, now, hooks)
	if err != nil {
		return Decision{}, err
	}
	e, err := p.explain(now, hooks.CanUpdate)
	if err != nil {
		return Decision{}, object.fail(err)
	}
	d := Decision{Step: e.Step, ranks: make(map[string]rollout.Rank, len(e.Ranking)), mayLeave: p.mayLeave}
	for _, r := range e.Ranking {
		d.ranks[r.Machine.Name] = r
	}
	d.Step.RecheckAt = clock.Earliest(d.Step.RecheckAt, o.nextExpiry(object, now))
	if d.Records, err = o.Records(object, d.Step); err != nil {
		return Decision{}, err
	}
	if d.Step.Reason != rollout.ReasonPaused && d.Step.Reason != rollout.ReasonOwnerDeleting {
		d.Outcomes = d.outcomes(o.machinesOf(object))
	}
	return d, nil
}

// comparing returns objects whose plans ask the hook too. The plans' own rules then apply to its answers.
func (o *Objects) comparing(owner *Object, outdated func(name string) bool) *Objects {
	if outdated == nil || owner.Kind == kindSet {
		return o
	}
	copied := *o
	copied.isOutdated = func(m *Object) bool { return (owner.pool != nil || owner.Controls(m)) && outdated(m.Name) }
	return &copied
}

// nextExpiry returns when the next server becomes outdated by time alone. No object changes then.
func (o *Objects) nextExpiry(owner *Object, now time.Time) (next time.Time) {
	if !owner.is(kindControlPlane) {
		return next
	}
	for _, m := range o.machinesOf(owner) {
		if expiry := owner.controlPlane.preset.expiryOf(m); !now.After(expiry) {
			next = clock.Earliest(next, expiry.Add(time.Second))
		}
	}
	return next
}

// machinesOf returns the Machines that the owner's plan counts.
func (o *Objects) machinesOf(owner *Object) (machines []*Object) {
	switch owner.Kind {
	case kindSet:
		return o.membersOf(owner)
	case kindDeployment:
		for _, set := range o.setsOf(owner) {
			machines = append(machines, o.membersOf(set)...)
		}
		return machines
	}
	return o.controlledBy(owner, kindMachine)
}

// A draft is a plan of either kind that lacks only the answers of CanUpdate.
type draft struct {
	plan     func(inPlace filters.Func) rollout.Plan
	inPlace  filters.Func // the caller's own
	setbacks rollout.Setbacks
	isShort  bool // of its replicas

	// Only a control plane has these.
	noMembers error        // why the list that the step needs is missing
	mustGo    filters.Func // CanUpdate is not asked about these
	mayLeave  func(name string) (string, error)
}

func (o *Objects) draft(owner *Object, now time.Time, hooks Hooks) (draft, error) {
	if owner.is(kindControlPlane) {
		plan, err := o.ControlPlane(owner, now)
		if err != nil {
			return draft{}, err
		}
		if hooks.AdjustControlPlane != nil {
			hooks.AdjustControlPlane(&plan)
		}
		return controlPlaneDraft(plan, now, hooks.Members), nil
	}

	planOf := o.MachineDeployment
	if owner.Kind == kindSet {
		planOf = o.MachineSet
	}
	plan, err := planOf(owner)
	if err != nil {
		return draft{}, err
	}
	if hooks.AdjustWorkers != nil {
		hooks.AdjustWorkers(&plan)
	}
	return draft{
		plan:    func(inPlace filters.Func) rollout.Plan { plan.InPlace = inPlace; return plan },
		inPlace: plan.InPlace, setbacks: plan.Setbacks, isShort: filters.Count(plan.Owned, filters.Not(filters.Deleting)) < plan.Replicas,
	}, nil
}

// explain returns the step, and a rank for each machine.
func (p draft) explain(now time.Time, canUpdate func(name string) (bool, error)) (rollout.Explanation, error) {
	if canUpdate != nil && p.noMembers == nil {
		return p.explainUpdates(now, canUpdate)
	}
	e, err := p.plan(p.inPlace).Explain(now)
	if p.noMembers != nil {
		e.Step.Err, e.Step.RecheckAt = p.noMembers, clock.Earliest(e.Step.RecheckAt, now.Add(retryAfter))
	}
	return e, err
}

// retryAfter is how soon a hook that has failed is worth another call.
const retryAfter = 30 * time.Second
