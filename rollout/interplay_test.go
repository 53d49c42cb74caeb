package rollout_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// In these scenarios, options meet that are each right alone. The expected steps are model-labelled.

var everyKind = []health.Kind{health.KindRepair, health.KindRollout, health.KindScaleDown}

// orRepairs returns the kinds, or the one of repairs if there is none.
func orRepairs(kinds []health.Kind) []health.Kind {
	if len(kinds) == 0 {
		return everyKind[:1]
	}
	return kinds
}

func limited(w workers, slots int, kinds ...health.Kind) workers {
	w.Budgets = append(w.Budgets, health.Budget{Name: fmt.Sprint("limit", len(w.Budgets)), Max: health.Count(slots), Kinds: orRepairs(kinds)})
	return w
}

func inA(w workers) workers {
	w.Domains, w.Budgets[0].Scope = abc, filters.InDomain("a")
	return w
}

func TestAReplacementIsNeverSurplus(t *testing.T) {
	const replaced = "m1; sick awaiting; new age=1m"
	runWorkers(t, []workersCase{
		{"one slot for every kind", newestFirst(limited(rolling(2, 1, 0), 1, everyKind...)), replaced, "delete Repair sick"},
		{"a frozen repair costs no healthy machine", limited(rolling(2, 1, 0), 0), replaced, "delete ScaleDown sick"},
		{"or nothing goes", inA(limited(rolling(2, 1, 0), 0, everyKind...)), "m1 in=b; sick in=a awaiting; new in=b age=1m", "blocked BudgetFull sick"},
		{"nor in a protected one's place", rolling(2, 1, 0), "m1; sick awaiting protected; new age=1m", "blocked Protected sick"},
		{"a dead one goes before its booting replacement", limited(rolling(1, 1, 0), 0), "sick node-down awaiting; new nodeless age=1m", "delete ScaleDown sick"},
		{"a true surplus still goes", limited(rolling(1, 1, 0), 0), "m1; m2; sick awaiting", "delete ScaleDown m1 sick"},
	})
	frozen := controlPlane{Replicas: 3, Budgets: freeze()}
	runControlPlane(t, []controlPlaneCase{
		{"no sound server goes in a marked one's place", frozen, "m1; m2; sick awaiting; new", "wait Window sick +6h0m0s"},
		{"nor does its booting replacement", three, "m1; m2; sick awaiting; new nodeless age=1m", "wait Joining new +19m0s"},
		{"but a dead one does", frozen, "m1; m2; sick awaiting; m4 dead", "delete ScaleDown m4"},
		{"and so does a true surplus", frozen, "m1; m2; m3; m4; sick awaiting", "delete ScaleDown m1"},
	})
}

func TestAWarmUpSurvivesASecondSpecChange(t *testing.T) {
	const fresh = "; fresh outdated age=6m since=1m"
	warm := with(rolling(1, 1, 0), func(w *workers) { w.MinReady = time.Hour })
	brief := with(warm, func(w *workers) { w.MinReady = 2 * time.Minute })
	runWorkers(t, []workersCase{
		{"the unproven machine goes", warm, "proven outdated" + fresh, "delete Outdated fresh"},
		{"even if it booted for longer than MinReady", brief, "proven outdated" + fresh, "wait WarmingUp fresh +1m0s"},
		{"or if the proven one looks dead", warm, "proven outdated node-unknown since=1m" + fresh, "wait WarmingUp fresh +59m0s"},
		{"an old machine that blipped counts", warm, "m1 outdated; m2 outdated since=1m", "delete Outdated m1"},
		{"none goes while too few count", warm, "m1 outdated age=14m since=10m; m2 outdated age=14m since=10m", "wait WarmingUp m1 m2 +50m0s"},
		{"a restore makes a proven one look new", warm, "old outdated age=14m since=10m; new age=5m since=0s", "wait WarmingUp new old +50m0s"},
	})
	server := controlPlane{Replicas: 1, MinReady: time.Hour}
	runControlPlane(t, []controlPlaneCase{
		{"the unproven server goes", server, "proven outdated" + fresh, "delete Outdated fresh"},
		{"an old server that blipped counts", server, "m1 outdated; m2 outdated since=1m", "delete Outdated m1"},
	})
}

func TestWhereNoWorkerHasJoinedAYoungOneStays(t *testing.T) {
	const wiped, old = " nodeless age=1m", " outdated nodeless age=1m"
	runWorkers(t, []workersCase{
		{"in a rollout", rolling(1, 1, 0), "m1" + old + "; m2" + old, "wait Joining m1 m2 +19m0s"},
		{"and in a surplus", rolling(1, 1, 0), "m1" + wiped + "; m2" + wiped, "wait Joining m1 m2 +19m0s"},
		{"unless one may be unavailable", rolling(1, 0, 1), "m1" + wiped + "; m2" + wiped, "delete ScaleDown m1"},
		{"or none is wanted", rolling(0, 1, 0), "m1" + wiped, "delete ScaleDown m1"},
		{"or a check has judged it", rolling(1, 1, 0), "m1 awaiting" + wiped, "delete Repair m1"},
		{"no older one goes in its place", rolling(1, 1, 0), "m1 outdated nodeless; m2" + old, "wait Joining m2 +19m0s"},
		{"once its time is up, it goes first", rolling(1, 1, 0), "m1 outdated nodeless; m2 outdated nodeless age=20m", "delete Outdated m2"},
	})
}

func TestAnUnknownMemberOnAWorkingHostIsNotBroken(t *testing.T) {
	const old = "m1 outdated; m2 outdated; x outdated etcd-unknown"
	runControlPlane(t, []controlPlaneCase{
		{"it stays", three, old, "blocked Unobservable x"},
		{"also when deleting first", deleteFirst, old, "blocked Unobservable x"},
		{"until it can be spared", three, old + "; new", "delete Outdated x"},
		{"or its node fails too", three, old + " node-unknown since=1h", "delete Outdated x"},
		{"or its API server", three, old + " api-down since=1h", "delete Outdated x"},
	})
	assert.Contains(t, explained(t, three, old).Step.String(), "the etcd member of x does not answer")
}

func TestYoungIsNotJoining(t *testing.T) {
	runControlPlane(t, []controlPlaneCase{
		{"a young, outdated voter gets its replacement", three, "m1 outdated; m2 outdated; m3 outdated node-down age=5m", "create Replacement -"},
		{"unless it does not serve", three, "m1 outdated; m2 outdated; m3 outdated api-down age=5m since=1m", "wait Joining m3 +15m0s"},
		{"or has no vote", listed("m1 m2 m3?"), "m1 outdated; m2 outdated; m3 outdated age=5m", "wait Joining m3 +15m0s"},
	})
}

func TestADeadVoterGetsTheRepairSlot(t *testing.T) {
	plan := controlPlane{Replicas: 3, Budgets: []health.Budget{{Name: "one", Max: health.Count(1)}}}
	plan.Owned = sketch.Machines("m1; api api-down awaiting since=2h; dead dead since=1h")
	report, err := health.Check{FailingFor: time.Minute}.Judge(plan.Owned, now)
	require.NoError(t, err)
	admission, err := health.Repairs{Budgets: plan.Budgets, Policy: selection.ControlPlane()}.Admit(report.Verdicts)
	require.NoError(t, err)
	admission.Started[0].AwaitingRepair = true
	step, err := plan.Next(now)
	require.NoError(t, err)
	assert.Equal(t, "delete Repair dead", outcome(step))
}

func TestAnUpdatingMachineUsesASlotAndStays(t *testing.T) {
	runWorkers(t, []workersCase{
		{"it uses a slot", limited(rolling(2, 0, 2), 1, everyKind...), "m1 outdated; x updating", "wait Updating x"},
		{"it is not deleted", rolling(2, 0, 1), "m1 outdated; x outdated updating", "wait Updating x"},
		{"nor replaced", rolling(1, 1, 0), "x outdated updating", "wait Updating x"},
		{"nor does it let a dead-looking one go", rolling(2, 0, 1), "m1 outdated node-unknown; x outdated updating", "wait Updating x"},
		{"nor trip a breaker", with(rolling(2, 0, 2), func(w *workers) { w.Breakers = []health.Breaker{{Name: "b"}} }), "m1 outdated; x updating node-down", "delete Outdated m1"},
		{"its zone is disturbed", with(zoned(rolling(2, 0, 2)), func(w *workers) { w.OneDomainAtATime = true }), "a1 in=a outdated; b1 in=b outdated updating", "wait Updating b1"},
		{"a scale-down may take it", rolling(1, 0, 1), "m1; x updating", "delete ScaleDown x"},
		{"even if it is outdated", rolling(0, 0, 1), "x outdated updating", "delete ScaleDown x"},
	})
}

func TestLostQuorumIsBlocked(t *testing.T) {
	noRepairs := func(replicas int) controlPlane {
		return controlPlane{Replicas: replicas, Budgets: []health.Budget{{Name: "none"}}}
	}
	runControlPlane(t, []controlPlaneCase{
		{"with no mark", three, "m1; m2 dead; m3 dead", "blocked QuorumLost m2 m3"},
		{"so is nothing serving", external, "m1 api-down; m2 api-down; m3 api-down", "blocked NothingServing m1 m2 m3"},
		{"once the grace is over", three, "m1; m2 dead; m3 dead since=1m", "wait Grace m3 +4m0s"},
		{"with a mark too", three, "m1; m2 dead awaiting; m3 dead since=1m", "wait Grace m3 +4m0s"},
		{"a blip beside it hides nothing", three, "m1 degraded since=1m; m2 dead; m3 dead", "blocked QuorumLost m1 m2 m3 +4m0s"},
		{"nor does a restart", three, "m1 updating; m2 dead; m3 dead", "blocked QuorumLost m2 m3"},
		{"nor a retry period", retried(3, 1, 15*time.Minute), "m1 dead awaiting; m2 dead; m3", "blocked QuorumLost m1 m2 +5m0s"},
		{"it may be lost in secret", three, "m1; m2 dead; m3 nodeless", "blocked QuorumUnprovable m2 m3"},
		{"which a deferred repair does not hide", noRepairs(3), "m1; m2 dead awaiting; m3 nodeless", "blocked QuorumUnprovable m2 m3"},
		{"the budget is to blame if quorum allows that repair", noRepairs(4), "m1; m2; m3 dead; m4 nodeless awaiting", "blocked BudgetFull m4"},
	})
}

func TestAScaleUpIsNoRetry(t *testing.T) {
	attempt := health.Attempt{Machine: "m0", At: ago(50 * time.Minute)}
	plan := controlPlane{Replicas: 4, RetryLimits: health.RetryLimits{MaxRetries: new(int)}, History: map[string]health.Attempt{"first": attempt, "later": attempt}}
	runControlPlane(t, []controlPlaneCase{
		{"the replacement works", plan, "m1; m2; first age=49m; later dead awaiting age=25m", "delete Repair later"},
		{"the replacement itself is a retry", plan, "m1; m2; first dead awaiting age=49m; later age=25m", "blocked RetryLimit first +10m0s"},
		{"and the series goes on while it fails", plan, "m1; m2; first degraded awaiting age=49m; later dead awaiting age=25m", "blocked RetryLimit first later +10m0s"},
	})
}

func TestTwoFieldsThatSayTheSameAgree(t *testing.T) {
	runWorkers(t, []workersCase{
		{"a deleted node does not count", rolling(2, 0, 1), "works outdated; gone outdated node-deleted", "delete Outdated gone"},
	})
	for _, plan := range []func([]*machine.Snapshot) planner{
		func(owned []*machine.Snapshot) planner { return controlPlane{Owned: owned, Replicas: 1} },
		func(owned []*machine.Snapshot) planner { return workers{Owned: owned, Replicas: 1} },
	} {
		owned := sketch.Machines("m1; m2 deleting=1m")
		owned[1].Deleting = false
		step, err := plan(owned).Next(now)
		require.NoError(t, err)
		assert.Equal(t, "wait Deleting m2 +59m0s", outcome(step))
	}
}

func TestTheKindOfADisruptionIsDecidedOnce(t *testing.T) {
	runControlPlane(t, []controlPlaneCase{
		{"a delete mark does not pass a rollout's freeze", with(deleteFirst, func(c *controlPlane) { c.Budgets = freeze(health.KindRollout) }),
			"m1 outdated; m2; x delete-requested", "wait Window m1 x +6h0m0s"},
		{"no count overflows", controlPlane{Replicas: math.MaxInt}, "m1 outdated", "create ScaleUp -"},
	})
	runWorkers(t, []workersCase{
		{"nor a scale-down's, if its replacement goes too", inA(limited(rolling(0, 1, 0), 0, health.KindScaleDown)),
			"a1 in=a outdated delete-requested; b1 in=b delete-requested", "delete ScaleDown b1"},
	})
}

func TestAPoolTakesTheStepThatBudgetsAllow(t *testing.T) {
	const uneven = "a1 in=a; a2 in=a; a3 in=a; b1 in=b"
	runWorkers(t, []workersCase{
		{"the blame goes to the freeze, not to a protection", with(rolling(1, 0, 1), func(w *workers) { w.Budgets = freeze(health.KindScaleDown) }),
			"m1 protected; m2", "wait Window m2 +6h0m0s"},
		{"a surplus passes over a frozen zone", inA(limited(rolling(3, 0, 1), 0, health.KindScaleDown)), uneven, "delete ScaleDown b1"},
		{"so does a choice among delete marks", inA(limited(rolling(1, 0, 1), 0, health.KindScaleDown)), "a1 in=a delete-requested; b1 in=b delete-requested", "delete ScaleDown b1"},
		{"but not over a dead machine there", inA(limited(rolling(1, 0, 1), 0, health.KindScaleDown)), "a1 in=a node-down; b1 in=b", "blocked BudgetFull a1"},
		{"nor over a budget that is merely full", inA(limited(rolling(3, 0, 1), 1, health.KindScaleDown)), uneven + "; a0 in=a deleting", "wait Deleting a0"},
		{"the turn passes over a frozen zone", with(inA(limited(rolling(3, 0, 1), 0, health.KindRollout)), func(w *workers) { w.OneDomainAtATime = true }), oldInABC, "delete Outdated b1"},
		{"and does not hide its freeze", with(inA(limited(rolling(2, 0, 1), 0, health.KindRollout)), func(w *workers) { w.OneDomainAtATime = true }),
			"a1 in=a outdated node-down; b1 in=b outdated", "blocked BudgetFull a1"},
	})
}
