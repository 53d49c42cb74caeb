package rollout_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

func canBeUpdated(m *machine.Snapshot) bool { return m.Version == "" }

// TestEveryControlPlaneUpdate drives fixed fleets and mixed pools to rest, with updates that succeed, hang
// or break the machine, and with a picture that is wrong for one step.
func TestEveryControlPlaneUpdate(t *testing.T) {
	cells := variants([]kind{sound, degraded, apiDown, dead}, 0, outdated, outdated|replaceOnly, outdated|awaiting, young)
	cells = append(cells, variants([]kind{nodeless}, 0, outdated)...)
	changesFleet := func(c cell) bool { return c.has(replaceOnly|awaiting) || !c.isJoined() }
	for _, plan := range plansOf(1, 2, 3, 4, 5) {
		plan.InPlace = canBeUpdated
		for _, outcomes := range [][]kind{{sound}, {sound, degraded, apiDown, dead}} {
			mixed := &explorer{plan: plan, memberList: true, outcomes: outcomes, known: map[state]int{}}
			recipe := &explorer{plan: plan, outcomes: outcomes, known: map[state]int{}, fixedFleet: true}
			fixed := &explorer{plan: with(plan, func(c *controlPlane) { c.Fixed = true }), outcomes: outcomes, known: map[state]int{}, fixedFleet: true}
			for n := plan.Replicas; n <= min(plan.Replicas+1, upTo(3, 5)); n++ {
				multisets(cells, n, nil, func(cells []cell) {
					s := stateOf(cells...)
					err := mixed.start(s)
					if plan.DeleteFirst && n == plan.Replicas && n != 2 && !slices.ContainsFunc(cells, changesFleet) {
						err = cmp.Or(err, recipe.start(s), fixed.start(s))
					}
					for view := range wrongViews(s) {
						if err == nil && len(outcomes) == 1 {
							err = mixed.startMisled(s, view)
						}
					}
					if err != nil {
						t.Fatalf("%d replicas, DeleteFirst %t, topology %d, from %v:\n%v", plan.Replicas, plan.DeleteFirst, plan.Topology, s, err)
					}
				})
			}
		}
	}
}

// TestEveryFixedFleet has the simulator's judge watch every small fixed fleet, under each way in which an update ends.
func TestEveryFixedFleet(t *testing.T) {
	words := []string{"since=99h", "outdated since=99h", "outdated awaiting since=99h", "dead since=1h", "outdated dead" + lost, "dead" + broke, "outdated updated=9m since=9m"}
	faults := [][]simulate.Fault{
		nil, {{Kind: simulate.UpdateFallsBack}}, {{Kind: simulate.UpdateHangs}}, {{Kind: simulate.SpecJoinsBroken, For: 3 * time.Hour}},
		{{Kind: simulate.Blip, At: 3 * time.Minute, For: 3 * time.Hour}},
	}
	changed := now.Add(-time.Hour)
	everyFleet(words, upTo(3, 5), func(text string) {
		for _, faults := range faults {
			for _, check := range []*health.Check{nil, fiveMinutes} {
				world, owned := simulate.World{Start: now, Strict: true, Faults: faults}, sketch.Machines(text)
				for _, consent := range []bool{false, true} {
					trace, err := world.ControlPlane(controlPlane{Owned: owned, Fixed: true, SpecChanged: changed, Check: check, DeleteFirst: consent}, controlPlane.Next)
					require.NoError(t, err, "%s\n%v", text, trace)
				}
				for _, plan := range []workers{{}, {MaxUnavailable: health.Count(2)}, {MaxUnavailable: health.Count(2), SlowStart: true, MinReady: 10 * time.Minute}} {
					plan.Owned, plan.Fixed, plan.SpecChanged, plan.Check = sketch.Machines(strings.ReplaceAll(text, "dead", "node-down")), true, changed, check
					trace, err := world.Workers(plan, workers.Next)
					require.NoError(t, err, "%s\n%v", text, trace)
				}
			}
		}
	})
}

// Every machine that gets the first spec breaks, or hangs in its update. Then the spec is corrected.
func TestABadSpecCostsLittleAndIsCorrected(t *testing.T) {
	type trial struct {
		plan       planner
		size, cost int
	}
	var trials []trial
	for _, plan := range plansOf(1, 3, 4, 5, 7) {
		plan.InPlace = filters.Outdated
		trials = append(trials, trial{plan, plan.Replicas, 1})
	}
	for size := 1; size <= 6; size++ {
		for unavailable := 1; unavailable <= size; unavailable++ {
			for surge := range 3 {
				plan := inPlace(rolling(size, surge, unavailable))
				trials = append(trials, trial{plan, size, unavailable}, trial{slowly(plan), size, 1})
			}
		}
	}
	for _, c := range trials {
		for _, hangs := range []bool{false, true} {
			owned, at, broken := sketch.Machines(outdatedPool(c.size)), now, 0
			run := func(give func(*machine.Snapshot)) (step rollout.Step) {
				for range 50 {
					var err error
					at = at.Add(10 * time.Minute)
					step, err = owning(c.plan, owned).Next(at)
					require.NoError(t, err)
					owned = slices.DeleteFunc(owned, func(m *machine.Snapshot) bool { return slices.Contains(step.Machines, m) })
					for range step.Domains {
						owned = append(owned, sketch.Machines(fmt.Sprint("new", at.Unix()))...)
					}
					if step.Action == rollout.Update {
						for _, m := range step.Subjects {
							m.Outdated, m.UpdatedAt, m.Since = false, at, at
							give(m)
						}
					}
				}
				return step
			}
			step := run(func(m *machine.Snapshot) {
				broken++
				m.Updating, m.APIServer, m.Etcd, m.Node = hangs, machine.Unhealthy, machine.Unhealthy, machine.Unhealthy
			})
			require.LessOrEqual(t, broken, c.cost, "%+v", c)
			require.True(t, step.Action == rollout.Blocked || !slices.ContainsFunc(owned, filters.Outdated), "%+v: %v", c, step)

			for _, m := range owned {
				m.Outdated, m.Updating = true, false
			}
			step = run(func(m *machine.Snapshot) {
				m.APIServer, m.Etcd, m.Node = machine.Healthy, machine.Healthy, machine.Healthy
			})
			require.Equal(t, rollout.ReasonSettled, step.Reason, "%+v: %v", c, step)
		}
	}
}

// TestAControlPlanesOwnCheckIsAsSafeAsMarks shows that both give the same step. While a repair is under way, the check may
// wait, or take another machine, as a mark on that one would. So the safety that TestEverySmallControlPlane
// shows of marks is true of the check too.
func TestAControlPlanesOwnCheckIsAsSafeAsMarks(t *testing.T) {
	every := []kind{sound, degraded, nodeDown, apiDown, etcdDown, dead, nodeless, nodelessDead}
	for _, plan := range plans() {
		for n := range upTo(2, 4) + 1 {
			multisets(variants(every, 0, outdated, fresh|young, fresh|young|outdated, exempt), n, nil, func(cells []cell) {
				var plain, marked []*machine.Snapshot
				for i, c := range cells {
					m := c.snapshot(cellNames[i], now.Add(-time.Hour), plan.Topology)
					if m.Since = cmp.Or(m.Since, m.Created); c.has(young) {
						m.Created = m.Since
					}
					mark := m
					if failing := !c.isSound() && (c.kind() != etcdDown || plan.Topology == machine.StackedEtcd); failing && !c.has(fresh) {
						mark.AwaitingRepair, mark.HealthCheck = true, machine.Unhealthy
					}
					plain, marked = append(plain, &m), append(marked, &mark)
				}
				want, err := owning(plan, marked).Next(now)
				require.NoError(t, err)
				got, err := owning(with(plan, func(c *controlPlane) { c.Check = fiveMinutes }), plain).Next(now)
				require.NoError(t, err)
				isUnderWay := n < plan.Replicas && plan.Topology == machine.ExternalEtcd || slices.ContainsFunc(plain, func(m *machine.Snapshot) bool {
					return m.Grade(plan.Topology) != machine.Sound && !m.Since.After(m.Created)
				})
				if isUnderWay && want.Repair && !acts(got) {
					return
				}
				if isUnderWay && want.Repair {
					for _, m := range marked {
						m.AwaitingRepair = m.Name == sketch.Names(got.Machines...)
					}
					want, err = owning(plan, marked).Next(now)
					require.NoError(t, err)
					got.Reason = want.Reason
				}
				if got.RecheckAt, want.RecheckAt = now, now; outcome(got) != outcome(want) {
					t.Fatalf("%v: %v, but with marks: %v", stateOf(cells...), got, want)
				}
			})
		}
	}
}
