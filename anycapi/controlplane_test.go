package anycapi_test

import (
	"encoding/json"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

func controlPlane(o *anycapi.Objects, d demo) (rollout.ControlPlane, error) {
	return o.ControlPlane(d["cp"], now)
}

func newKubeadm() demo { return newControlPlane("KubeadmControlPlane", kubeadmSound) }

func newVersion(d demo) { d["cp"].set("spec.version", "v1.35.0") }

func TestKubeadm(t *testing.T) {
	const owner = `anycapi: KubeadmControlPlane "default/cp": `
	rolling := func(edit func(demo)) func(demo) {
		return func(d demo) { d.report("m1", "UpToDate=False"); edit(d) }
	}
	withSpec := func(field string, value any) func(demo) {
		return rolling(func(d demo) { d["cp"].set("spec."+field, value) })
	}
	wiped := func(d demo) {
		newVersion(d)
		d.each("demo cp m1 m2 m3", func(o object) { delete(o, "status") })
	}
	noMachines := func(d demo) { maps.DeleteFunc(d, func(_ string, o object) bool { return o["kind"] == "Machine" }) }
	firstMachineFailed := func(d demo) {
		wiped(d)
		d.report("m1", "NodeHealthy=Unknown")
		delete(d, "m2")
		delete(d, "m3")
	}
	runScenarios(t, newKubeadm, controlPlane, []scenario{
		{"all is well", func(demo) {}, "Settled"},
		{"it surges by default", rolling(func(demo) {}), "Replacement +a"},
		{"no surge", withSpec("rollout.strategy.rollingUpdate.maxSurge", 0), "Outdated m1"},
		{"no surge in v1beta1", withSpec("rolloutStrategy.rollingUpdate.maxSurge", "0"), "Outdated m1"},
		{"domains in v1beta1", func(d demo) {
			d["cp"].set("spec.replicas", 4)
			d["demo"].set("status.failureDomains", object{"a": object{"controlPlane": true}, "d": object{"controlPlane": true}, "edge": object{}})
		}, "ScaleUp +d"},
		{"a paused cluster", rolling(func(d demo) { d["demo"].set("spec.paused", true) }), "Paused"},
		{"a paused owner", rolling(func(d demo) { d["cp"].annotate(paused, "") }), "Paused"},
		{"a deleting cluster", rolling(func(d demo) { d["demo"].set("metadata.deletionTimestamp", now) }), "OwnerDeleting"},
		{"a machine of an earlier owner", rolling(func(d demo) { d["m3"].ownedBy(newObject("KubeadmControlPlane", "cp").set("metadata.uid", "old")) }), "UnownedMachine"},
		{"a dump with no UIDs and no Cluster", func(d demo) {
			delete(d, "demo")
			d.each("cp m1 m2 m3", func(o object) { o.set("metadata.uid", "") })
		}, "Settled"},

		{"a listed member on a host that is off", func(d demo) { d.report("m1", awaitingRepair); d.report("m2", "EtcdPodHealthy=Unknown") }, "BrokenMachine"},
		{"external etcd has no members", func(d demo) {
			d.report("m1", "EtcdPodHealthy=Unknown")
			d["cp"].set("spec.kubeadmConfigSpec.clusterConfiguration.etcd.external.endpoints", []string{"https://etcd.example:2379"})
		}, "Settled"},
		{"an alarm", rolling(func(d demo) {
			d["m2"].report("EtcdMemberHealthy=False").lately("message", "Etcd member reports alarms: NOSPACE")
		}), "EtcdAlarm"},
		{"a lost connection", rolling(func(d demo) { d.report("m1 m2 m3", "NodeHealthy=Unknown/ConnectionDown") }), "Unobservable"},
		{"before the Machines admit it", rolling(func(d demo) { d.report("demo", "RemoteConnectionProbe=False") }), "Unobservable"},

		{"the Machines were forgotten", func(d demo) { noMachines(d); d["cp"].set("status.replicas", 3) }, "CannotCreate"},
		{"there are none yet", noMachines, "FirstMachine +c"},
		{"the wrong Cluster", func(d demo) { d["cp"].label("cluster.x-k8s.io/cluster-name", "other") }, owner + `it belongs to the Cluster "other", not to "demo"`},
		{"a move wipes every status", wiped, "NothingServing"},
		{"a first machine that never came up", firstMachineFailed, "Outdated m1"},
		{"or whose status is wiped", func(d demo) { firstMachineFailed(d); delete(d["m1"], "status") }, "NothingServing"},
		{"the owner says that it did come up", func(d demo) { firstMachineFailed(d); d["cp"].set("status.initialized", true) }, "NothingServing"},
		{"its record says so", func(d demo) { firstMachineFailed(d); d["cp"].annotate(initializedRecord, "true") }, "NothingServing"},
		{"a worker's host shows that it did", func(d demo) {
			firstMachineFailed(d)
			d.add(newMachine("w1"))
			d.each("m1 w1", func(m object) { m.set("spec.providerID", "cloud://host") })
		}, "NothingServing"},

		{"a topology upgrade is pending", rolling(func(d demo) { d["demo"].set("spec.topology.version", "v1.36.0") }), "CannotCreate"},
		{"this is one step of it", rolling(func(d demo) {
			d["demo"].set("spec.topology.version", "v1.36.0").annotate("topology.internal.cluster.x-k8s.io/upgrade-step", "v1.34.1")
		}), "Replacement +a"},
		{"certificates are missing", rolling(func(d demo) { d.report("cp", "CertificatesAvailable=False") }), "CannotCreate"},

		{"no replicas", withSpec("replicas", nil), owner + "spec.replicas: not set"},
		{"a surge of two", withSpec("rollout.strategy.rollingUpdate.maxSurge", 2), owner + "spec.rollout.strategy.rollingUpdate.maxSurge: 2 is not 0 or 1"},
		{"a negative period", withSpec("remediationStrategy.retryPeriod", "-1m"), owner + "spec.remediationStrategy.retryPeriod: -1m0s is negative"},
		{"a negative count", withSpec("remediation.maxRetry", -1), owner + "spec.remediation.maxRetry: -1 is negative"},
		{"a bad record", func(d demo) { d["m1"].annotate(repairRecord, "[]") },
			`anycapi: Machine "default/m1": annotation ` + repairRecord + `: "[]": the top level: got array, want object`},
	})
}

func TestRKE2(t *testing.T) {
	start := func() demo { return newControlPlane("RKE2ControlPlane", "AgentHealthy=True EtcdMemberHealthy=True") }
	runScenarios(t, start, controlPlane, []scenario{
		{"a dead host is no live voter", func(d demo) { d.report("m1", awaitingRepair); d.report("m2", "AgentHealthy=Unknown") }, "BrokenMachine"},
		{"with an external datastore there are none", func(d demo) {
			d.report("m1", awaitingRepair)
			d.report("m2", "EtcdMemberHealthy=Unknown")
			d["cp"].set("spec.serverConfig.externalDatastoreSecret.name", "db")
		}, "Repair m1"},
		{"a version without the suffix will do", func(d demo) { d["cp"].set("spec.version", "v1.34.1+rke2r1") }, "Settled"},
		{"one with another will not", func(d demo) {
			d["cp"].set("spec.version", "v1.34.1+rke2r2")
			d["m1"].set("spec.version", "v1.34.1+rke2r1")
		}, "Replacement +a"},
		{"no surge", func(d demo) { newVersion(d); d["cp"].set("spec.rolloutStrategy.rollingUpdate.maxSurge", 0) }, "Outdated m1"},
		{"a larger surge counts as one", func(d demo) {
			d.report("m1", "UpToDate=False")
			d["cp"].set("spec.rolloutStrategy.rollingUpdate.maxSurge", 2)
		}, "Replacement +a"},
	})
}

func TestK3s(t *testing.T) {
	start := func() demo { return newControlPlane("KThreesControlPlane", "AgentHealthy=True") }
	rolloutAfter := func(field string, after time.Time) func(demo) {
		return func(d demo) {
			d["cp"].set(field, after)
			d.each("m2 m3", func(m object) { m.set("metadata.creationTimestamp", now.Add(-time.Minute)) })
		}
	}
	runScenarios(t, start, controlPlane, []scenario{
		{"no member condition means an external datastore", func(demo) {}, "Settled"},
		{"one shows that etcd is there", func(d demo) { d.report("m1", awaitingRepair+" EtcdMemberHealthy=True") }, "QuorumLost"},
		{"rolloutAfter", rolloutAfter("spec.rolloutAfter", now.Add(-30*time.Minute)), "Replacement +a"},
		{"its name in v1beta1", rolloutAfter("spec.upgradeAfter", now.Add(-30*time.Minute)), "Replacement +a"},
		{"it has not come yet", rolloutAfter("spec.rolloutAfter", now.Add(time.Minute)), "Settled"},
	})
}

func TestAnotherProvider(t *testing.T) {
	d := newControlPlane("TalosControlPlane", "HostUp=True")
	d["cp"]["apiVersion"] = "controlplane.cluster.x-k8s.io/v1alpha3"
	d["cp"].set("spec.rolloutStrategy", "its own shape")
	objects := d.read(t)
	_, err := objects.ControlPlane(d["cp"], now)
	require.EqualError(t, err, `anycapi: TalosControlPlane "default/cp": kind: not kubeadm's, RKE2's or k3s's control plane; for another provider's, set Objects.Conditions`)

	objects.Conditions = anycapi.Conditions{APIServer: []string{"HostUp"}, Etcd: []string{"HostUp"}}
	plan, err := objects.ControlPlane(d["cp"], now)
	require.NoError(t, err)
	assert.Equal(t, 3, plan.Replicas)
	assert.Equal(t, machine.Sound, plan.Owned[0].Grade(plan.Topology))
}

const (
	repairRecord = "controlplane.cluster.x-k8s.io/remediation-for"
	lastRepair   = "controlplane.cluster.x-k8s.io/remediation-in-progress"
)

func TestRetryRecordsAndLimits(t *testing.T) {
	const version1 = `{"machine":"m0","timestamp":"2026-06-01T11:00:00Z","retryCount":2}`
	attempt, two := health.Attempt{Machine: "m0", At: hourAgo, Retries: 2}, 2
	assert.JSONEq(t, version1, anycapi.FormatAttempt(attempt))
	for _, a := range []health.Attempt{attempt, {}} {
		parsed, err := anycapi.ParseAttempt(anycapi.FormatAttempt(a))
		require.NoError(t, err)
		assert.Equal(t, a, parsed)
	}
	marshalled, err := json.Marshal(attempt)
	require.NoError(t, err)
	_, err = anycapi.ParseAttempt(string(marshalled))
	require.ErrorContains(t, err, "write it with FormatAttempt")
	_, err = anycapi.ParseAttempt("abc")
	require.ErrorContains(t, err, `anycapi: retry record "abc"`)

	for field, limits := range map[string]object{
		"spec.remediation":         {"maxRetry": 2, "retryPeriodSeconds": 60, "minHealthyPeriodSeconds": 7200},
		"spec.remediationStrategy": {"maxRetry": 2, "retryPeriod": "1m", "minHealthyPeriod": "2h"},
	} {
		d := newKubeadm()
		d["cp"].set(field, limits).annotate(lastRepair, version1)
		d["m2"].annotate(repairRecord, version1)
		plan, err := controlPlane(d.read(t), d)
		require.NoError(t, err)
		assert.Equal(t, attempt, plan.LastAttempt)
		assert.Equal(t, map[string]health.Attempt{"m2": attempt}, plan.History)
		assert.Equal(t, health.RetryLimits{MaxRetries: &two, RetryPeriod: time.Minute, MinHealthyPeriod: 2 * time.Hour}, plan.RetryLimits)
	}
}
