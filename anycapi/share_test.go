package anycapi_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/rollout"
)

// stepOf plans for one set alone, as its controller does.
func stepOf(t require.TestingT, d demo, set string) rollout.Step {
	plan, err := d.read(t).MachineSet(d[set])
	require.NoError(t, err)
	step, err := plan.Next(now)
	require.NoError(t, err)
	return step
}

// Three sets, each with its own deletion order, reconcile at the same moment.
func TestSetsThatPlanAloneUseMaxInFlightExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, slots := newCluster(), rapid.IntRange(0, 4).Draw(t, "maxInFlight")
		d.add(newObject("MachineDeployment", "md")).set("spec.replicas", 9)
		maxInFlight(d, slots)

		sets := []string{"a", "b", "c"}
		var underWay, waiting int
		for _, name := range sets {
			set := d.add(newObject("MachineSet", name)).ownedBy(d["md"]).set("spec.selector.matchLabels.set", name).
				set("spec.deletion.order", rapid.SampledFrom([]string{"Oldest", "Newest", "Random"}).Draw(t, "order"))
			isPaused, replicas := rapid.IntRange(0, 4).Draw(t, "paused") == 4, 0
			if isPaused {
				set.annotate(paused, "")
			}
			for _, number := range []string{"1", "2", "3"} {
				m := d.add(newMachine(name+number)).ownedBy(set).label("set", name).
					set("spec.failureDomain", rapid.SampledFrom(sets).Draw(t, "domain")).
					set("metadata.creationTimestamp", hourAgo.Add(time.Duration(rapid.IntRange(0, 2).Draw(t, "age"))*time.Minute)).
					report(rapid.SampledFrom([]string{"", "UpToDate=False", "NodeHealthy=Unknown"}).Draw(t, "conditions"))
				isMember := rapid.IntRange(0, 4).Draw(t, "outside the selector") < 4
				if !isMember {
					m.label("set", "quarantine")
				}
				switch rapid.SampledFrom([]string{"marked", "fine", "marked", "fine", "deleting", "rebooting", "exempt", "unseen"}).Draw(t, "state") {
				case "marked":
					if m.report(awaitingRepair); isMember && !isPaused {
						waiting++
					}
				case "deleting":
					m.report(awaitingRepair).set("metadata.deletionTimestamp", now)
					underWay, isMember = underWay+1, false
				case "rebooting":
					m.report(underRepair)
					underWay++
				case "exempt":
					m.report(awaitingRepair).annotate("cluster.x-k8s.io/skip-remediation", "")
				case "unseen":
					m.report(awaitingRepair + " NodeHealthy=Unknown/ConnectionDown")
				}
				if isMember {
					replicas++
				}
			}
			set.set("spec.replicas", replicas)
		}

		var started []string
		for _, set := range sets {
			started = append(started, strings.Fields(names(stepOf(t, d, set).Machines))...)
		}
		require.Len(t, started, min(waiting, max(0, slots-underWay)))
	})
}

func TestHungUpdatesInTwoSetsDoNotBlockEachOther(t *testing.T) {
	d := newFleet()
	maxInFlight(d, 1)
	d.report("a3 b1", "Updating=True "+awaitingRepair)
	require.Empty(t, stepOf(t, d, "a").Machines)
	require.Equal(t, "b1", names(stepOf(t, d, "b").Machines))
}

func TestADeferredRepairSaysThatTheBudgetIsShared(t *testing.T) {
	d := newFleet()
	maxInFlight(d, 1)
	d.report("a1 a2", awaitingRepair)
	d["a2"].set("metadata.deletionTimestamp", now)
	plan, err := d.read(t).MachineSet(d["a"])
	require.NoError(t, err)
	require.Equal(t, "MachineDeployment/md", plan.Budgets[0].Name, "no other set uses a slot")

	d.report("b1", awaitingRepair)
	require.Contains(t, stepOf(t, d, "b").String(), "MachineDeployment/md (this set's share of 1)")
}

func TestASetWaitsForASlotThatASiblingWillFree(t *testing.T) {
	drains := func(name string, age time.Duration) func(demo) {
		return func(d demo) { d[name].set("metadata.deletionTimestamp", now.Add(-age)) }
	}
	updates := func(age string) func(demo) { return func(d demo) { d.report("a1", "Updating=True@"+age) } }
	firstInLine := func(d demo) { d.report("a2", awaitingRepair) }
	for _, tt := range []struct {
		story   string
		slots   int
		edit    func(demo)
		want    rollout.Action
		recheck time.Duration // zero is never
	}{
		{"a sibling's repair is first in line", 1, firstInLine, rollout.Wait, 0},
		{"a sibling repairs a host in place", 1, func(d demo) { d.report("a1", underRepair) }, rollout.Wait, 0},
		{"a sibling drains a machine", 1, drains("a1", 10*time.Minute), rollout.Wait, 50 * time.Minute},
		{"that drain is stuck", 1, drains("a1", time.Hour), rollout.Blocked, 0},
		{"one of two drains is stuck", 2, all(drains("a1", time.Hour), drains("a2", time.Minute)), rollout.Wait, 59 * time.Minute},
		{"a stuck drain keeps the only slot", 1, all(drains("a1", time.Hour), drains("a2", time.Minute)), rollout.Blocked, 59 * time.Minute},
		{"a sibling updates a machine", 1, updates("10m"), rollout.Wait, 50 * time.Minute},
		{"that update is stuck", 1, all(updates("1h"), func(d demo) { d["a1"].set("metadata.creationTimestamp", now.Add(-2*time.Hour)) }), rollout.Blocked, 0},
		{"there is no slot at all", 0, firstInLine, rollout.Blocked, 0},
	} {
		t.Run(tt.story, func(t *testing.T) {
			d := newFleet()
			maxInFlight(d, tt.slots)
			d.report("b1", awaitingRepair)
			tt.edit(d)
			step := stepOf(t, d, "b")
			require.Equal(t, rollout.ReasonRepairDeferred, step.Reason, step)
			require.Equal(t, tt.want, step.Action, step)
			if tt.recheck == 0 {
				require.Zero(t, step.RecheckAt)
			} else {
				require.WithinDuration(t, now.Add(tt.recheck), step.RecheckAt, 0)
			}
		})
	}
}
