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
	scenarios := []scenario{
		{"it is stable", func(demo) {}, "Repair a1"},
		{"it upgrades", upgrading, "RepairDeferred"},
		{"it has not come up", func(d demo) { d.report("demo", "ControlPlaneInitialized=False") }, "RepairDeferred"},
		{"its upgrade is to come", newTopology, "RepairDeferred"},
		{"which 1.9 does not wait for", all(newTopology, func(d demo) { d["md"].inV1beta1(); d["a"].inV1beta1() }), "Repair a1"},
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
