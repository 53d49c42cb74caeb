package simulate

import (
	"fmt"
	"time"
)

// A Law is something that no run may break.
//
// The judge is fair to a controller that is misled. While statuses lag, a machine that
// still looks healthy is taken for healthy. A stray etcd member counts only if it is listed.
type Law string

// The laws of every world. Their strict parts need [World.Strict].
const (
	// LawValid: a step names only machines that exist and are not deleting, and only declared domains.
	// It updates only machines that have joined, are not updating, and match InPlace if the plan has it.
	// It takes no protected machine, and updates no host that does not answer.
	// Strict: in a fleet, no working machine is rolled ahead of a control plane that comes before it.
	LawValid Law = "Valid"
	// LawQuorum: no deletion or update costs etcd its quorum.
	LawQuorum Law = "Quorum"
	// LawLastServer: no step takes the last control-plane machine that serves.
	// Under DeleteFirst, this law and LawQuorum allow the update of an only machine.
	LawLastServer Law = "LastServer"
	// LawFloor: no deletion or update of a working machine leaves too few. Workers keep their floor.
	// A control plane keeps its replicas, or one less for a repair or under DeleteFirst. A move creates first.
	// Strict: it does not skip a surge that is safe, only because the old machine is degraded.
	// Workers keep the higher floor of SlowStart.
	LawFloor Law = "Floor"
	// LawDoubt: a blip, an outage or a lost status costs no more machines than the rollout and the limit on repairs allow.
	// A forgotten field costs none, and starts no second cluster.
	LawDoubt Law = "Doubt"
	// LawCeiling: the pool never has more machines than its replicas and its surge.
	// Strict: SlowStart lowers that surge.
	LawCeiling Law = "Ceiling"
	// LawCapacity: no machine is created in a domain that is at its capacity.
	LawCapacity Law = "Capacity"
	// LawFreeze: during a [Freeze], only repairs delete machines, and only repairs surge.
	LawFreeze Law = "Freeze"
	// LawChurn: no machine is replaced or updated for nothing. Nor are launches tried again and again in
	// a domain where they fail, while another has room and has had no failure for an hour.
	// Strict: a replacement is never taken for surplus, no surplus machine is updated, and none moves for a blank domain.
	LawChurn Law = "Churn"
	// LawProgress: the run comes to rest. The pool has then converged, or something
	// really is in its way. If the step gives one of package rollout's reasons, that one is true.
	// Strict: no safe step is left, and no pool of a fleet keeps losing its slot to another's failed starts.
	LawProgress Law = "Progress"
	// LawBudget: no step takes more machines than a budget has free slots.
	LawBudget Law = "Budget"
	// LawBreaker: while a breaker has tripped, no rollout goes on, and no repair of the plan's own check.
	// A machine that an update has broken may still get its correction.
	LawBreaker Law = "Breaker"
	// LawFixed: a fixed fleet never creates or deletes.
	LawFixed Law = "Fixed"
	// LawFallback: a machine is not updated again to the same spec within the update timeout.
	// If the plan has SpecChanged, no machine is updated more than twice to one spec.
	LawFallback Law = "Fallback"
	// LawBlocked: a pool that cannot finish without a person says so. That includes one whose new
	// machines keep failing to start, and a control plane that is down for good.
	LawBlocked Law = "Blocked"
)

// The laws that [World.Strict] adds.
const (
	// LawWarmUp: a machine that has never worked for MinReady does not replace one that has,
	// even if both are outdated by now. Nor does it help to take the majority from the voters that have.
	LawWarmUp Law = "WarmUp"
	// LawSpread: if nothing fails and nothing steers placement, an even spread ends even.
	// So does any spread once every machine has been replaced. Under Rebalance, it ends even after faults too.
	LawSpread Law = "Spread"
)

// A Violation is the error of a run that broke a law.
type Violation struct {
	_ [0]func()

	Law Law
	At  time.Duration // from the start of the run

	detail string
}

// Error says which law was broken, when and how.
func (v *Violation) Error() string {
	return fmt.Sprintf("law %s is broken at %s: %s", v.Law, short(v.At), v.detail)
}

func (r *run) broke(law Law, format string, args ...any) error {
	if r.joinTimeout < r.BootTime {
		format += fmt.Sprintf("; the plan's JoinTimeout of %s ends before a boot, which takes %s", short(r.joinTimeout), short(r.BootTime))
	}
	return &Violation{Law: law, At: r.elapsed(), detail: fmt.Sprintf(format, args...)}
}
