package anycapi_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

func maxInFlight(d demo, limit any) { d["md"].set("spec.remediation.maxInFlight", limit) }

// makeOld leaves set a at an earlier revision.
func makeOld(d demo) {
	d["a"].annotate(revision, "1")
	d.each("md b", func(o object) { o.annotate(revision, "2") })
}

func addOrphan(d demo) {
	d["a"].set("spec.selector.matchLabels.set", "a")
	d.add(newMachine("a0")).label("set", "a")
}

// orphanSets is what a restore leaves.
func orphanSets(d demo) {
	d["md"].set("spec.selector.matchLabels.pool", "workers")
	d.each("a b", func(set object) { set.label("pool", "workers").set("metadata.ownerReferences", nil) })
}

func outsideTheSelector(d demo) {
	d["a"].set("spec.selector.matchLabels.set", "a")
	d["a1"].label("set", "quarantine")
}

func handOver(replicas int) func(demo) {
	return func(d demo) {
		d["a"].set("spec.replicas", replicas).annotate("in-place-updates.internal.cluster.x-k8s.io/move-machines-to-machineset", "b")
	}
}

func TestMachineSet(t *testing.T) {
	const moving = "in-place-updates.internal.cluster.x-k8s.io/pending-acknowledge-move"
	shrink := func(field, order string) func(demo) {
		return func(d demo) { d["a"].set("spec.replicas", 2).set(field, order) }
	}
	grow := func(edit func(demo)) func(demo) { return func(d demo) { d["a"].set("spec.replicas", 4); edit(d) } }
	controlPlaneAt := func(d demo, wanted string) object {
		return d.add(newObject("RKE2ControlPlane", "cp")).label("cluster.x-k8s.io/cluster-name", "demo").set("spec.version", wanted)
	}
	upgrade := func(running, wanted string) func(demo) {
		return grow(func(d demo) { controlPlaneAt(d, wanted).set("status.version", running) })
	}
	runScenarios(t, newFleet, machineSet, []scenario{
		{"nothing is outdated", func(d demo) { d.report("a1 a2", "UpToDate=False") }, "Settled"},
		{"the default order", shrink("spec.deletion.order", ""), "ScaleDown a1"},
		{"a paused set", func(d demo) { d["a"].set("spec.replicas", 0).annotate(paused, "") }, "Paused"},
		{"Random", shrink("spec.deletion.order", "Random"), "ScaleDown a1"},
		{"Oldest", shrink("spec.deletion.order", "Oldest"), "ScaleDown a2"},
		{"Newest in v1beta1", shrink("spec.deletePolicy", "Newest"), "ScaleDown a3"},
		{"a failed readiness gate goes first", func(d demo) { d["a"].set("spec.replicas", 2); d.report("a3", "Available=False") }, "ScaleDown a3"},
		{"the template's domain", grow(func(d demo) { d["a"].set("spec.template.spec.failureDomain", "b") }), "ScaleUp +b"},
		{"a spread set stays spread", grow(func(d demo) {
			for name, domain := range map[string]string{"a1": "a", "a2": "b", "a3": "c"} {
				d[name].set("spec.failureDomain", domain)
			}
		}), "ScaleUp +edge"},
		{"creation is disabled", grow(func(d demo) { d["a"].annotate("cluster.x-k8s.io/disable-machine-create", "true") }), "Settled"},
		{"a dump with no UIDs", func(d demo) { d.each("md a a1 a2 a3", func(o object) { o.set("metadata.uid", "") }) }, "Settled"},

		{"the control plane upgrades", upgrade("v1.9.0", "v1.34.1"), "CannotCreate"},
		{"to another build", upgrade("v1.34.1+rke2r1", "v1.34.1+rke2r2"), "CannotCreate"},
		{"a version that is not reported is no upgrade", upgrade("", "v1.34.1"), "ScaleUp +any"},
		{"one of its machines is behind", grow(func(d demo) {
			controlPlaneAt(d, "v1.34.1").set("status.versions", []object{{"version": "v1.33.0"}, {"version": "v1.34.1"}})
		}), "CannotCreate"},
		{"its upgrade is still to come", grow(func(d demo) { controlPlaneAt(d, "v1.34.1"); d["demo"].set("spec.topology.version", "v1.35.0") }), "CannotCreate"},
		{"the set skips that check", func(d demo) {
			upgrade("v1.33.0", "v1.34.1")(d)
			d["a"].annotate("machineset.cluster.x-k8s.io/skip-preflight-checks", "KubeadmVersionSkew, ControlPlaneIsStable")
		}, "ScaleUp +any"},
		{"another cluster's upgrades", func(d demo) {
			upgrade("v1.33.0", "v1.34.1")(d)
			d["cp"].label("cluster.x-k8s.io/cluster-name", "other")
		}, "ScaleUp +any"},

		{"a machine that the set would adopt is not made again", grow(addOrphan), "Settled"},
		{"and not deleted", addOrphan, "ScaleDown a1"},
		{"one that has just moved in is not surplus", func(d demo) { d["a"].set("spec.replicas", 2); d["a1"].annotate(moving, "") }, "Settled"},
		{"and not the victim", func(d demo) { d["a"].set("spec.replicas", 1); d["a1"].annotate(moving, "") }, "ScaleDown a2"},
		{"a set that hands its machines on", handOver(2), "Updating"},
		{"but none yet", handOver(3), "Settled"},
		{"it deletes one that awaits repair", all(handOver(2), func(d demo) { d.report("a3", awaitingRepair) }), "Repair a3"},
		{"a machine outside the selector is not surplus", all(outsideTheSelector, func(d demo) { d["a"].set("spec.replicas", 2) }), "Settled"},
		{"it is replaced, and not repaired", all(outsideTheSelector, func(d demo) { d.report("a1", awaitingRepair) }), "ScaleUp +any"},
		{"a set that is not adopted yet keeps to maxInFlight", all(orphanSets, func(d demo) {
			d.report("a1 a2", awaitingRepair)
			maxInFlight(d, 1)
		}), "Repair a1"},
		{"a failureReason goes first", all(shrink("spec.deletePolicy", "Oldest"), func(d demo) {
			d["a3"].inV1beta1().set("status.failureReason", "UpdateError")
		}), "ScaleDown a3"},
		{"until 1.11", all(shrink("spec.deletePolicy", "Oldest"), func(d demo) {
			d["a3"].converted().set("status.failureReason", "UpdateError")
			d["a1"].set("status.deprecated.v1beta1.failureReason", "UpdateError")
		}), "ScaleDown a2"},

		{"no limit and no floor", func(d demo) { d.report("a1 a2 a3", awaitingRepair) }, "Repair a1 a2 a3"},
		{"a percentage of the deployment rounds up", func(d demo) { d.report("a1 a2 a3", awaitingRepair); maxInFlight(d, "30%") }, "Repair a1 a2"},
		{"the limit in v1beta1", func(d demo) {
			d.report("a1 a2", awaitingRepair)
			d["md"].set("spec.strategy.remediation.maxInFlight", 1)
		}, "Repair a1"},
		{"a sibling's deletion holds the slot", func(d demo) {
			d.report("a1", awaitingRepair)
			maxInFlight(d, 1)
			d["b1"].set("metadata.deletionTimestamp", now)
		}, "RepairDeferred"},
		{"an older sibling's repair comes first", func(d demo) { d.report("a3 b1", awaitingRepair); maxInFlight(d, 1) }, "RepairDeferred"},
		{"unless that set is paused", func(d demo) { d.report("a3 b1", awaitingRepair); maxInFlight(d, 1); d["b"].annotate(paused, "") }, "Repair a3"},
		{"a sibling that cannot be seen takes no slot", func(d demo) {
			d.report("a3 b1", awaitingRepair)
			d.report("b1", "NodeHealthy=Unknown/ConnectionDown")
			maxInFlight(d, 1)
		}, "Repair a3"},
		{"a deletion outside the selector holds one", all(outsideTheSelector, func(d demo) {
			d["a"].set("spec.replicas", 2)
			d["a1"].set("metadata.deletionTimestamp", now)
			d.report("a2", awaitingRepair)
			maxInFlight(d, 1)
		}), "RepairDeferred"},
		{"maxInFlight holds no scale-down", func(d demo) { maxInFlight(d, 0); d["a"].set("spec.replicas", 2) }, "ScaleDown a1"},
		{"a Machine that is listed twice", func(d demo) { maxInFlight(d, 1); d["copy"] = d["b1"] },
			`anycapi: MachineSet "default/a": health: machine Name "b1" appears twice`},
		{"an unseen deployment", func(d demo) { d.report("a1 a2", awaitingRepair); delete(d, "md") }, "Repair a1"},
		{"no deployment", func(d demo) {
			d.report("a1 a2", awaitingRepair)
			maxInFlight(d, 1)
			d["a"].set("metadata.ownerReferences", nil)
		}, "Repair a1 a2"},
		{"an old revision is not repaired", func(d demo) { d.report("a1", awaitingRepair); makeOld(d) }, "Degraded"},

		{"no replicas", func(d demo) { d["a"].set("spec.replicas", nil) }, `anycapi: MachineSet "default/a": spec.replicas: not set`},
		{"a bad order", shrink("spec.deletion.order", "abc"), `anycapi: MachineSet "default/a": spec.deletion.order: "abc" is not Random, Oldest or Newest`},
		{"a deployment with no replicas", func(d demo) { maxInFlight(d, 1); d["md"].set("spec.replicas", nil) },
			`anycapi: MachineDeployment "default/md": spec.replicas: not set`},
		{"a Machine with no node and no age", func(d demo) { d["a1"].set("status.nodeRef", nil).set("metadata.creationTimestamp", nil) }, undated("a1")},
	})
}

func TestMachineDeployment(t *testing.T) {
	const owner = `anycapi: MachineDeployment "default/md": `
	withSpec := func(spec object) func(demo) {
		return func(d demo) {
			d.report("a1 a2 a3", "UpToDate=False")
			d["b1"].set("metadata.creationTimestamp", now.Add(-time.Minute))
			for field, value := range spec {
				d["md"].set("spec."+field, value)
			}
		}
	}
	surged := withSpec(object{"replicas": 3})
	unlisted := func(deployment string) func(demo) {
		return func(d demo) { d["b1"].label("cluster.x-k8s.io/deployment-name", deployment); delete(d, "b") }
	}
	noSurge := object{"maxSurge": 0, "maxUnavailable": "50%"}
	runScenarios(t, newFleet, machineDeployment, []scenario{
		{"every set counts", func(demo) {}, "Settled"},
		{"but no other deployment's", func(d demo) { d["b"].ownedBy(newObject("MachineDeployment", "other")) }, "ScaleUp +any"},
		{"a surge of one by default", withSpec(nil), "Replacement +any"},
		{"an old revision is outdated", makeOld, "Replacement +any"},
		{"whatever its machines say", func(d demo) { makeOld(d); d.report("a1 a2 a3", "UpToDate=True") }, "Replacement +any"},
		{"and so is another version", func(d demo) { d["a1"].report("UpToDate=True").set("spec.version", "v1.33.0") }, "Replacement +any"},
		{"a set that is ahead of its deployment is not", func(d demo) { d["a"].annotate(revision, "10"); d["md"].annotate(revision, "9") }, "Settled"},
		{"sets that it would adopt count", orphanSets, "Settled"},
		{"but lose no machine yet", all(orphanSets, withSpec(object{"strategy.rollingUpdate": noSurge})), "Protected"},
		{"another's do not", all(orphanSets, func(d demo) { d["b"].label("pool", "other") }), "ScaleUp +any"},
		{"nor does a machine outside its set's selector", outsideTheSelector, "ScaleUp +any"},
		{"between two moves it waits", all(surged, handOver(2)), "Updating"},
		{"also before the old set has shrunk", all(surged, handOver(3)), "Updating"},
		{"a machine in mid-update is not deleted", all(surged, func(d demo) {
			d["a1"].report("Updating=True Available=False").lately("lastTransitionTime", now)
		}), "Updating"},
		{"minReadySeconds", all(surged, func(d demo) { d["md"].inV1beta1().set("spec.minReadySeconds", 600) }), "WarmingUp"},
		{"from 1.11, Available has waited for it", all(surged, func(d demo) { d["md"].set("spec.template.spec.minReadySeconds", 600) }), "Outdated a1"},
		{"OnDelete shrinks the old set first", withSpec(object{"rollout.strategy.type": "OnDelete", "replicas": 3, "deletion.order": "Newest"}), "ScaleDown a3"},
		{"and so does a paused one", withSpec(object{"paused": true, "replicas": 2, "deletion.order": "Newest"}), "ScaleDown a3"},
		{"a floor and no surge", withSpec(object{"rollout.strategy.rollingUpdate": noSurge}), "Outdated a1 a2"},
		{"the same in v1beta1", withSpec(object{"strategy.rollingUpdate": noSurge}), "Outdated a1 a2"},
		{"nothing goes from a paused set", func(d demo) { withSpec(object{"strategy.rollingUpdate": noSurge})(d); d["a"].annotate(paused, "") }, "Protected"},
		{"OnDelete", withSpec(object{"rollout.strategy.type": "OnDelete"}), "Settled"},
		{"paused, it does not roll", withSpec(object{"paused": true}), "Settled"},
		{"but it scales", withSpec(object{"paused": true, "replicas": 5}), "ScaleUp +any"},
		{"and keeps its surge", withSpec(object{"paused": true, "replicas": 3}), "Settled"},
		{"a lost connection", func(d demo) {
			withSpec(object{"strategy.rollingUpdate": noSurge})(d)
			d.report("demo", "RemoteConnectionProbe=False")
		}, "Unobservable"},
		{"maxInFlight", func(d demo) { d.report("a1 b1", awaitingRepair); maxInFlight(d, 1) }, "Repair a1"},
		{"it holds no rollout", all(withSpec(object{"strategy.rollingUpdate": noSurge}), func(d demo) { maxInFlight(d, 0) }), "Outdated a1 a2"},
		{"a set that was not listed", unlisted("md"), owner + `its MachineSet "b" is not among the objects`},
		{"another deployment's need not be", unlisted("other"), "ScaleUp +any"},
		{"nor one that is going", all(unlisted("md"), func(d demo) { d["b1"].set("metadata.deletionTimestamp", now) }), "ScaleUp +any"},
		{"a labelled machine of a listed set", func(d demo) { d["b1"].label("cluster.x-k8s.io/deployment-name", "md") }, "Settled"},
		{"a bad selector", func(d demo) { d["b"].set("spec.selector.matchExpressions", []object{{"operator": "Near"}}) },
			`anycapi: MachineSet "default/b": spec.selector: "Near" is not In, NotIn, Exists or DoesNotExist`},
		{"a bad strategy", withSpec(object{"strategy.type": "abc"}), owner + `spec.strategy.type: "abc" is not RollingUpdate or OnDelete`},
	})
}

func TestNoUpdateMeetsADeploymentsRolloutAfter(t *testing.T) {
	after := now.Add(-10 * time.Minute)
	for _, field := range []string{"spec.rollout.after", "spec.rolloutAfter"} {
		start := func() demo {
			d := newFleet()
			d["md"].set(field, after).set("spec.rollout.strategy.rollingUpdate", object{"maxSurge": 0, "maxUnavailable": 1})
			d["a1"].set("metadata.creationTimestamp", after.Add(time.Minute)) // only its set's age counts
			return d
		}
		newerSet := func(d demo) { d["b"].set("metadata.creationTimestamp", after) }
		reported := func(d demo) {
			d["a1"].report("UpToDate=False/NotUpToDate").lately("message", "* MachineDeployment spec.rolloutAfter expired")
		}
		for _, tt := range []struct {
			story       string
			edit        func(demo)
			replaceOnly string
			action      rollout.Action
		}{
			{"a newer set shows that the time has passed", all(newerSet, makeOld), "a1 a2 a3", rollout.Delete},
			{"even before the revisions do", newerSet, "a1 a2 a3", rollout.Delete},
			{"a Machine's condition speaks only for itself", reported, "a1", rollout.Delete},
			{"the time may still be to come", makeOld, "", rollout.Update},
			{"a condition with another cause", func(d demo) { d.report("a1", "UpToDate=False") }, "", rollout.Update},
			{"both sets are newer", all(newerSet, makeOld, reported, func(d demo) { d["a"].set("metadata.creationTimestamp", after) }), "", rollout.Update},
			{"the time was taken back", all(newerSet, makeOld, reported, func(d demo) { d["md"].set(field, nil) }), "", rollout.Update},
			{"a set of unknown age", all(newerSet, func(d demo) { d["a"].set("metadata.creationTimestamp", nil) }), "", rollout.None},
			{"OnDelete rolls nothing", all(newerSet, func(d demo) { d["md"].set("spec.rollout.strategy.type", "OnDelete") }), "a1 a2 a3", rollout.None},
		} {
			t.Run(field+"/"+tt.story, func(t *testing.T) {
				d := start()
				tt.edit(d)
				plan, err := machineDeployment(d.read(t), d)
				require.NoError(t, err)
				require.Equal(t, tt.replaceOnly, names(filters.Select(plan.Owned, func(m *machine.Snapshot) bool { return m.ReplaceOnly })))

				plan.InPlace = filters.Outdated
				step, err := plan.Next(now)
				require.NoError(t, err)
				require.Equal(t, tt.action, step.Action, step)
			})
		}
	}
}

func TestDeletionPolicy(t *testing.T) {
	policy, err := anycapi.DeletionPolicy("Newest")
	require.NoError(t, err)
	require.Equal(t, selection.ReasonNewest, policy.Rules()[len(policy.Rules())-1].Name())
	_, err = anycapi.DeletionPolicy("newest")
	require.EqualError(t, err, `anycapi: deletion order "newest" is not Random, Oldest or Newest`)
}

// BenchmarkPools plans every pool of one cluster. Each has ten machines.
func BenchmarkPools(b *testing.B) {
	for _, n := range []int{100, 1_000} {
		b.Run(fmt.Sprint("pools=", n), func(b *testing.B) {
			d := newCluster()
			for i := range n {
				set := d.add(newObject("MachineSet", fmt.Sprint("set-", i))).set("spec.replicas", 10)
				for j := range 10 {
					d.add(newMachine(fmt.Sprint("m-", i, "-", j))).ownedBy(set).report("NodeHealthy=True")
				}
			}
			b.ResetTimer()
			for range b.N {
				objects := d.read(b)
				for i := range n {
					plan, err := objects.MachineSet(d[fmt.Sprint("set-", i)])
					require.NoError(b, err)
					require.Len(b, plan.Owned, 10)
				}
			}
		})
	}
}

func TestMovesDropTheSurge(t *testing.T) {
	rolling := func(unavailable int) func(demo) {
		return all(makeOld, handOver(3), func(d demo) {
			d["md"].set("spec.rollout.strategy.rollingUpdate", object{"maxSurge": "50%", "maxUnavailable": unavailable})
		})
	}
	runScenarios(t, newFleet, machineDeployment, []scenario{
		{"a machine may be down", rolling(1), "Updating"},
		{"none may, so one is added", rolling(0), "Replacement +any"},
		{"a surge that exists is no surplus", all(rolling(1), func(d demo) {
			d["md"].set("spec.replicas", 3)
		}), "Updating"},
		{"a missing replica is still made", all(rolling(1), func(d demo) { d["md"].set("spec.replicas", 5) }), "Replacement +any"},
	})
}
