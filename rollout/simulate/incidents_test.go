package simulate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// These scenarios are failures that controllers have had. The expected runs are model-labelled.

func TestReplacementLeavesADeadZone(t *testing.T) {
	dead := checked(fault{Kind: simulate.DomainDown, Domain: "c"})
	assert.Equal(t, "-m3@5 +c@7 -new-1@17 +a@19 +c@77 -new-3@87 Settled", story(t, dead, plane(3, three)))
	assert.Equal(t, "-m3@5 +c@7 -new-1@17 +a@19 Settled", story(t, dead, pool(3, 1, 0, three)))

	full := checked(fault{Kind: simulate.DomainFull, Domain: "c"})
	assert.Equal(t, "+c@0 -new-1@10 +a@12 Settled", story(t, full, pool(3, 1, 0, "m1 in=a; m2 in=b")))
}

func TestRolloutWithNoSpareHostFinishes(t *testing.T) {
	bareMetal := under(fault{Kind: simulate.NoSpareHost})
	const want = "-m1@0 +a@2 -m2@7 +b@9 -m3@14 +c@16 Settled"
	assert.Equal(t, want, story(t, bareMetal, with(plane(3, threeOld), func(c *controlPlane) { c.DeleteFirst, c.MinReady = true, -1 })))
	assert.Equal(t, want, story(t, bareMetal, pool(3, 1, 1, threeOld)))
	assert.Equal(t, "NoRoom", story(t, bareMetal, pool(3, 1, 0, threeOld)))
}

func TestImageThatCrashesLaterTakesNoOldMachine(t *testing.T) {
	crashing := under(fault{Kind: simulate.SpecCrashes, After: 12 * time.Minute})
	assert.Equal(t, "+a@0 +b@0 +c@0 -m1@5 -m2@5 -m3@5 Degraded", story(t, crashing, pool(3, 3, 0, three)))
	assert.Equal(t, "+a@0 +b@0 +c@0 BrokenMachine", story(t, crashing, with(pool(3, 3, 0, three), func(w *workers) { w.MinReady = 15 * time.Minute })))
	assert.Equal(t, "+a@0 BrokenMachine", story(t, crashing, with(plane(3, three), func(c *controlPlane) { c.MinReady = 15 * time.Minute })))
}

func TestFreezeHoldsARolloutButNoRepair(t *testing.T) {
	world := checked(fault{Kind: simulate.Freeze, For: time.Hour}, fault{Kind: simulate.HostDown, Machine: "m2"})
	assert.Equal(t, "-m2@5 +b@7 -m1@60 +a@62 Settled", story(t, world, pool(2, 0, 1, "m1 in=a outdated; m2 in=b outdated")))
	assert.Equal(t, "BudgetFull", story(t, under(fault{Kind: simulate.Freeze}), plane(3, threeOld)))
}

func TestHungDrainIsReportedAndHoldsNoScaleUp(t *testing.T) {
	world := under(fault{Kind: simulate.DrainHangs}, fault{Kind: simulate.Scale, Replicas: 2}, fault{Kind: simulate.Scale, Replicas: 3, At: 2 * time.Hour})
	assert.Equal(t, "-m1@0 DeletionStuck", story(t, world, pool(3, 0, 0, three)))
	assert.Equal(t, "-m1@0 +a@120 DeletionStuck", story(t, world, with(pool(3, 0, 0, three), func(w *workers) { w.CreateWhileDeleting = true })))
}

func TestTimeoutsStartAfreshAfterAnOutage(t *testing.T) {
	world := checked(fault{Kind: simulate.Blind, For: time.Hour}, fault{Kind: simulate.DomainDown, Domain: "a", For: 63 * time.Minute})
	assert.Equal(t, "Settled", story(t, world, pool(3, 1, 0, three)))
	world.Faults[1] = fault{Kind: simulate.HostDown, Machine: "m1"}
	assert.Equal(t, "-m1@65 +a@67 Settled", story(t, world, pool(3, 1, 0, three)))
}

func TestBlipsDoNotShrinkAStuckControlPlane(t *testing.T) {
	world := under(fault{Kind: simulate.SpecNeverJoins})
	for i, name := range []string{"m1", "m2", "m3", "m4", "m5"} {
		world.Faults = append(world.Faults, fault{Kind: simulate.APIServerDown, Machine: name, At: time.Duration(i+1) * time.Hour, For: time.Minute})
	}
	trace, err := forecast(world, plane(5, three+"; m4 in=a; m5 in=b"))
	require.NoError(t, err, trace)
	assert.Equal(t, 5, filters.Count(trace.Final, filters.Outdated), trace)
}

func TestRequestedRepairAndDeadWorkerShareOneSlot(t *testing.T) {
	world := checked(fault{Kind: simulate.HostDown, Machine: "m2"}, fault{Kind: simulate.RepairRequest, Machine: "m1"})
	plan := with(pool(3, 0, 0, three), oneRepair)
	assert.Equal(t, "-m2@5 +b@7 -m1@12 +a@14 Settled", story(t, world, plan))
}

func TestBreakerKeepsAnOutageFromBeingRepaired(t *testing.T) {
	world := checked(fault{Kind: simulate.DomainDown, Domain: "a", For: time.Hour})
	world.Breakers = []health.Breaker{{Name: "a fifth", MaxUnhealthy: health.Percent(20)}}
	assert.Equal(t, string(rollout.ReasonSettled), story(t, world, pool(3, 1, 0, three)))
}

func TestAZoneThatDiesDuringARolloutLeavesTheOtherTwoInUse(t *testing.T) {
	for _, zone := range []string{"a", "b", "c"} {
		for _, minute := range []time.Duration{1, 13, 25} { // while a surge has its vote, one zone has half of them
			trace, err := checked(fault{Kind: simulate.DomainDown, Domain: zone, At: minute * time.Minute}).ControlPlane(plane(3, threeOld), controlPlane.Next)
			require.NoError(t, err)
			assert.Len(t, failuredomain.Layout{Owned: trace.Final}.Counts(), 2, trace)
		}
	}
}

func TestAnOutageCostsOneWorker(t *testing.T) {
	outage := strictly(under(fault{Kind: simulate.Blip, For: time.Hour}))
	assert.Equal(t, "-m1@5 +a@7 -new-1@27 +b@29 -new-2@49 +c@51 Settled", story(t, outage, with(pool(3, 0, 3, three), checking)))
}

func TestAZoneThatTakesMachinesBackIsAvoided(t *testing.T) {
	world := strictly(under(fault{Kind: simulate.DomainReclaims, Domain: "c"}))
	assert.Equal(t, "+c@0 -new-1@8 +a@10 Settled", story(t, world, with(pool(3, 0, 1, "m1 in=a; m2 in=b"), checking)))
}
