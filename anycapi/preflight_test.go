package anycapi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/rollout"
)

func all(edits ...func(demo)) func(demo) {
	return func(d demo) {
		for _, edit := range edits {
			edit(d)
		}
	}
}

func hostOff(d demo) {
	d.report("m1", "AgentHealthy=Unknown APIServerPodHealthy=Unknown EtcdPodHealthy=Unknown NodeHealthy=Unknown")
}
func deadServer(d demo)  { hostOff(d); d.report("m1", awaitingRepair) }
func oldServer(d demo)   { d.report("m1", "UpToDate=False") }
func lostServer(d demo)  { delete(d, "m1") }
func newTopology(d demo) { d["demo"].set("spec.topology.version", "v1.36.0") }

func TestOnlyARecentKubeadmWaitsForTheTopology(t *testing.T) {
	forEachPreset(t, func(isKubeadm bool) []scenario {
		either := func(kubeadm, others string) string { return map[bool]string{true: kubeadm, false: others}[isKubeadm] }
		return []scenario{
			{"a rollout", all(newTopology, oldServer), either("CannotCreate", "Replacement +a")},
			{"a scale-up", all(newTopology, lostServer), either("CannotCreate", "ScaleUp +a")},
			{"a repair", all(newTopology, deadServer), either("RepairDeferred", "Repair m1")},
			{"a dead, outdated machine", all(newTopology, hostOff, oldServer), either("BudgetFull", "Outdated m1")},
			{"a scale-down", all(newTopology, func(d demo) { d["cp"].set("spec.replicas", 1) }), either("BudgetFull", "ScaleDown m1")},
			{"v1beta1 may be from 1.9", all(newTopology, lostServer, func(d demo) { d["cp"].inV1beta1() }), "ScaleUp +a"},
			{"so it repairs too", all(newTopology, deadServer, func(d demo) { d["cp"].inV1beta1() }), "Repair m1"},
			{"unless it was converted", all(newTopology, lostServer, func(d demo) { d["cp"].converted() }), either("CannotCreate", "ScaleUp +a")},
			{"one step of the upgrade has arrived", all(newTopology, oldServer, func(d demo) {
				d["demo"].annotate("topology.internal.cluster.x-k8s.io/upgrade-step", "v1.34.1")
			}), "Replacement +a"},
		}
	})
}

func TestWhatStopsACreateStopsARepair(t *testing.T) {
	noCertificates := func(d demo) { d.report("cp", "CertificatesAvailable=False") }
	noInfrastructure := func(d demo) { d.report("demo", "InfrastructureReady=False") }
	noStatus := func(d demo) { delete(d["demo"], "status") }
	forEachPreset(t, func(bool) []scenario {
		return []scenario{
			{"no certificates", all(noCertificates, oldServer), "CannotCreate"},
			{"so no repair", all(noCertificates, deadServer), "RepairDeferred"},
			{"no infrastructure", all(noInfrastructure, noMachines), "CannotCreate"},
			{"no word of it", all(noStatus, noMachines), "CannotCreate"},
			{"so no further machine", all(noInfrastructure, lostServer), "CannotCreate"},
			{"and no repair", all(noInfrastructure, deadServer), "RepairDeferred"},
			{"a passing fault of the infrastructure", all(noInfrastructure, deadServer, func(d demo) {
				d["demo"].set("status.initialization.infrastructureProvisioned", true)
			}), "Repair m1"},
		}
	})
}

func TestWorkersWaitForTheControlPlane(t *testing.T) {
	start := func() demo {
		d := newFleet()
		d.add(newObject("RKE2ControlPlane", "cp")).set("spec.version", "v1.34.1")
		d.report("a1", awaitingRepair+" NodeHealthy=Unknown")
		return d
	}
	upgrading := func(d demo) { d["cp"].set("status.version", "v1.33.0") }
	asV1beta1 := func(d demo) { d.each("demo md a", func(o object) { o.inV1beta1() }) }
	scenarios := []scenario{
		{"it is stable", func(demo) {}, "Repair a1"},
		{"it upgrades", upgrading, "RepairDeferred"},
		{"it has not come up", func(d demo) { d.report("demo", "ControlPlaneInitialized=False") }, "RepairDeferred"},
		{"its upgrade is to come", newTopology, "RepairDeferred"},
		{"which 1.9 does not wait for", all(newTopology, asV1beta1), "Repair a1"},
		{"but 1.11 does, whose sets show no conversion", all(newTopology, asV1beta1, func(d demo) { d["demo"].converted() }), "RepairDeferred"},
		{"the check is skipped", all(upgrading, func(d demo) {
			d.each("md a", func(o object) { o.annotate("machineset.cluster.x-k8s.io/skip-preflight-checks", "All") })
		}), "Repair a1"},
	}
	runScenarios(t, start, machineSet, scenarios)
	runScenarios(t, start, machineDeployment, scenarios)
}

func TestABadLimitStopsOnlyWhatItLimits(t *testing.T) {
	withSpec := func(field string, value any) func(demo) { return func(d demo) { d["cp"].set("spec."+field, value) } }
	oddSurge, oddRetry := withSpec("rolloutStrategy.rollingUpdate.maxSurge", "25%"), withSpec("remediationStrategy.retryPeriod", "-1m")
	forEachPreset(t, func(isKubeadm bool) []scenario {
		return []scenario{
			{"a surge stops no repair", all(oddSurge, deadServer), "Repair m1"},
			{"nor a scale-up", all(oddSurge, lostServer), "ScaleUp +a"},
			{"only kubeadm has a rule for it", all(oddSurge, oldServer), map[bool]string{true: "BudgetFull", false: "Replacement +a"}[isKubeadm]},
			{"a retry limit stops repairs", all(oddRetry, withSpec("remediation.maxRetry", -1), deadServer), "RepairDeferred"},
			{"but no rollout", all(oddRetry, oldServer), "Replacement +a"},
		}
	})

	badSurge := func(d demo) { d["md"].set("spec.rollout.strategy.rollingUpdate.maxSurge", "-10%") }
	badInFlight := func(d demo) { maxInFlight(d, -1) }
	dead := func(d demo) { d.report("a1", awaitingRepair) }
	runScenarios(t, newFleet, machineDeployment, []scenario{
		{"a surge stops the rollout", all(badSurge, makeOld), "BudgetFull"},
		{"but no repair", all(badSurge, dead), "Repair a1"},
		{"maxInFlight stops repairs", all(badInFlight, dead), "RepairDeferred"},
		{"but no rollout", all(badInFlight, makeOld), "Replacement +any"},
		{"what is no number is an error", func(d demo) { maxInFlight(d, "abc") }, `anycapi: MachineDeployment "default/md": spec.remediation.maxInFlight: ` +
			`health: limit "abc" is not a count or a percentage of zero or more, such as "3" or "20%"`},
	})
}

func TestAFrozenPlanNamesTheCause(t *testing.T) {
	for want, edit := range map[string]func(demo){
		"the cluster's upgrade to v1.36.0 has not reached the control plane": newTopology,
		"spec.remediation.maxRetry: -1 is negative":                          func(d demo) { d["cp"].set("spec.remediation.maxRetry", -1) },
	} {
		d := newKubeadm()
		all(edit, deadServer)(d)
		plan, err := controlPlane(d.read(t), d)
		require.NoError(t, err)
		step, err := plan.Next(now)
		require.NoError(t, err)
		assert.Contains(t, step.String(), want)
	}
}

func machineSet(o *anycapi.Objects, d demo) (rollout.Workers, error) { return o.MachineSet(d["a"]) }

func machineDeployment(o *anycapi.Objects, d demo) (rollout.Workers, error) {
	return o.MachineDeployment(d["md"])
}

func TestVersionsCompareAsClusterAPIsDo(t *testing.T) {
	const upgrading, unreadable = "is upgrading", "cannot be read"
	for _, tt := range []struct{ running, wanted, want string }{
		{"v1.33", "v1.34", upgrading},
		{"1.34", "v1.34.0", ""},
		{"v1.9.0", "v1.34.1", upgrading},
		{"v1.35.0", "v1.34.1", ""},
		{"v1.34.0-rc.1", "v1.34.0", upgrading},
		{"v1.34.0", "v1.34.0-rc.1", ""},
		{"v1.34.0-rc.2", "v1.34.0-rc.10", upgrading},
		{"v1.34.0-rc.0", "v1.34.0-beta.1", ""},
		{"v1.34.0-1", "v1.34.0-alpha", upgrading},
		{"v1.34.0-rc", "v1.34.0-rc.1", upgrading},
		{"v1.34.1+rke2r2", "v1.34.1+rke2r1", upgrading},
		{"v1.34.1", "v1.34.1+rke2r1", upgrading},
		{"v1.34.1+rke2r1", "v1.34.1", ""},
		{"v1.34.1+build.10", "v1.34.1+build.9", ""},
		{"v1.34.1+build.a", "v1.34.1+build.9", ""},
		{"", "v1.34.1", ""},
		{"v1.34.1", "", ""},
		{"v1.34.1", "latest", unreadable},
		{"v1.34-rc.1", "v1.34.1", unreadable},
	} {
		d := newFleet()
		d.add(newObject(rke2, "cp")).set("spec.version", tt.wanted).set("status.version", tt.running)
		plan, err := machineSet(d.read(t), d)
		require.NoError(t, err)
		assert.Contains(t, plan.CannotCreate, tt.want, tt)
		assert.Equal(t, tt.want == "", plan.CannotCreate == "", tt)
	}
}

func TestOnlyTheClustersControlPlaneHoldsItsWorkers(t *testing.T) {
	start := func() demo {
		d := newFleet()
		d["a"].set("spec.replicas", 4)
		d.add(newObject(kubeadm, "cp")).set("spec.version", "v1.34.1").set("status.version", "v1.33.0")
		return d
	}
	refersTo := func(kind, name string) func(demo) {
		return func(d demo) { d["demo"].set("spec.controlPlaneRef", object{"kind": kind, "name": name}) }
	}
	runScenarios(t, start, machineSet, []scenario{
		{"its own", refersTo(kubeadm, "cp"), "CannotCreate"},
		{"a leftover", refersTo(kubeadm, "new"), "ScaleUp +any"},
		{"one of another provider", refersTo(rke2, "cp"), "ScaleUp +any"},
		{"with no reference, any", func(demo) {}, "CannotCreate"},
	})
}

func TestAPoolWithMachinesLeftOutCreatesNone(t *testing.T) {
	counting := func(n int) func(demo) {
		return func(d demo) { d.each("md a", func(o object) { o.set("status.replicas", n) }) }
	}
	without := func(names string) func(demo) {
		return func(d demo) { d.each(names, func(o object) { delete(d, o.at("metadata")["name"].(string)) }) }
	}
	runScenarios(t, newFleet, machineDeployment, []scenario{
		{"all of them, with their sets", all(counting(4), without("a b a1 a2 a3 b1")), "CannotCreate"},
		{"one set's", all(counting(4), without("b b1")), "CannotCreate"},
		{"so it repairs none", all(counting(5), func(d demo) { d.report("a1", awaitingRepair+nodeSilent) }), "RepairDeferred"},
		{"no annotation skips that", all(counting(4), without("b1"), func(d demo) {
			d["md"].annotate("machineset.cluster.x-k8s.io/skip-preflight-checks", "All")
		}), "CannotCreate"},
		{"the status has caught up", all(counting(3), without("b1")), "ScaleUp +any"},
	})
	runScenarios(t, newFleet, machineSet, []scenario{
		{"all of a set's", all(counting(3), without("a1 a2 a3")), "CannotCreate"},
		{"its status only lags", all(counting(3), without("a1")), "ScaleUp +any"},
	})
}
