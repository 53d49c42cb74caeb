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

// controlPlane is the plan of a caller that cannot list etcd's members.
func controlPlane(o *anycapi.Objects, d demo) (rollout.ControlPlane, error) {
	plan, err := o.ControlPlane(d["cp"], now)
	plan.RequireMembers = false
	return plan, err
}

func newKubeadm() demo { return newControlPlane("KubeadmControlPlane", kubeadmSound) }

func newVersion(d demo) { d["cp"].set("spec.version", "v1.35.0") }

func noMachines(d demo) {
	maps.DeleteFunc(d, func(_ string, o object) bool { return o["kind"] == "Machine" })
}

func undated(name string) string {
	return `anycapi: Machine "default/` + name + `": metadata.creationTimestamp: not set, but a Machine with no node needs it`
}

// forEachPreset runs the scenarios on kubeadm, RKE2 and k3s.
func forEachPreset(t *testing.T, scenarios func(isKubeadm bool) []scenario) {
	for kind, sound := range map[string]string{"KubeadmControlPlane": kubeadmSound, "RKE2ControlPlane": agentSound, "KThreesControlPlane": agentSound} {
		t.Run(kind, func(t *testing.T) {
			runScenarios(t, func() demo { return newControlPlane(kind, sound) }, controlPlane, scenarios(sound == kubeadmSound))
		})
	}
}

func TestAStaleUpToDateConditionStopsNoRollout(t *testing.T) {
	stale := func(edit func(demo)) func(demo) {
		return func(d demo) { d.report("m1 m2 m3", "UpToDate=True"); edit(d) }
	}
	forEachPreset(t, func(bool) []scenario {
		return []scenario{
			{"a new version", stale(func(d demo) { d["m1"].set("spec.version", "v1.33.0") }), "Replacement +a"},
			{"rolloutAfter", stale(func(d demo) {
				d["cp"].set("spec.rolloutAfter", hourAgo)
				d["m1"].set("metadata.creationTimestamp", hourAgo.Add(-time.Hour))
			}), "Replacement +a"},
		}
	})
}

func TestAnAlarmInEveryWording(t *testing.T) {
	for message, want := range map[string]string{
		"Etcd reports alarms: NOSPACE, CORRUPT":                                                    "NOSPACE, CORRUPT",
		"Etcd member reports alarms: NOSPACE":                                                      "NOSPACE",
		"Etcd reports errors: memberID:123 alarm:NOSPACE ":                                         "NOSPACE",
		"Etcd member status reports errors: memberID:1 alarm:CORRUPT , memberID:2 alarm:CORRUPT ":  "CORRUPT",
		"Etcd endpoint etcd-m1 reports errors: etcdserver: no leader, memberID:123  alarm:NOSPACE": "NOSPACE",
		"Etcd reports errors: etcdserver: no leader":                                               "",
	} {
		d := newKubeadm()
		d["m2"].report("EtcdMemberHealthy=False").lately("message", message)
		plan, err := controlPlane(d.read(t), d)
		require.NoError(t, err)
		assert.Equal(t, want, plan.EtcdAlarm, message)
	}
}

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
	expiring := func(field string, days int) func(demo) {
		return func(d demo) {
			d["cp"].set(field+".certificatesExpiryDays", days)
			d["m1"].report("UpToDate=True").set("status.certificatesExpiryDate", now.AddDate(0, 0, 21))
		}
	}
	stranger := func(edit func(object)) func(demo) {
		return rolling(func(d demo) {
			edit(d.add(newMachine("m4")).label("cluster.x-k8s.io/control-plane", "").set("spec.failureDomain", "a").report(kubeadmSound))
		})
	}
	ownedByCP := func(m object) object { return m.ownedBy(newObject("KubeadmControlPlane", "cp")) }
	firstMachineFailed := func(d demo) {
		wiped(d)
		d.report("m1", "NodeHealthy=Unknown")
		delete(d, "m2")
		delete(d, "m3")
	}
	runScenarios(t, newKubeadm, controlPlane, []scenario{
		{"all is well", func(demo) {}, "Settled"},
		{"it surges by default", rolling(func(demo) {}), "Replacement +a"},
		{"the owner's status lags", rolling(func(d demo) { d["cp"].set("status.replicas", 4) }), "Replacement +a"},
		{"no surge", withSpec("rollout.strategy.rollingUpdate.maxSurge", 0), "Outdated m1"},
		{"no surge in v1beta1", withSpec("rolloutStrategy.rollingUpdate.maxSurge", "0"), "Outdated m1"},
		{"domains in v1beta1", func(d demo) {
			d["cp"].set("spec.replicas", 4)
			d["demo"].set("status.failureDomains", object{"a": object{"controlPlane": true}, "d": object{"controlPlane": true}, "edge": object{}})
		}, "ScaleUp +d"},
		{"a paused cluster", rolling(func(d demo) { d["demo"].set("spec.paused", true) }), "Paused"},
		{"a paused owner", rolling(func(d demo) { d["cp"].annotate(paused, "") }), "Paused"},
		{"a deleting cluster", rolling(func(d demo) { d["demo"].set("metadata.deletionTimestamp", now) }), "OwnerDeleting"},
		{"a deleting owner", rolling(func(d demo) { d["cp"].set("metadata.deletionTimestamp", now) }), "OwnerDeleting"},

		{"a fourth machine", stranger(func(m object) { ownedByCP(m) }), "Outdated m1"},
		{"one with no owner", stranger(func(object) {}), "UnownedMachine"},
		{"one that only refers to the owner", stranger(func(m object) {
			m.set("metadata.ownerReferences", []object{{"kind": "KubeadmControlPlane", "name": "cp", "uid": "uid-cp"}})
		}), "UnownedMachine"},
		{"one in another namespace", stranger(func(m object) { ownedByCP(m).set("metadata.namespace", "other") }), "Replacement +a"},
		{"one of another cluster", stranger(func(m object) { m.set("spec.clusterName", "other") }), "Replacement +a"},
		{"a worker", stranger(func(m object) { m.set("metadata.labels", nil) }), "Replacement +a"},
		{"with no Cluster, the Machines name it", all(stranger(func(object) {}), func(d demo) { delete(d, "demo") }), "UnownedMachine"},
		{"or the owner does", func(d demo) {
			delete(d, "demo")
			d["cp"].set("metadata.uid", "new").label("cluster.x-k8s.io/cluster-name", "demo")
		}, "UnownedMachine"},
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
		{"a lost connection", rolling(func(d demo) { d.report("m1 m2 m3", "NodeHealthy=Unknown/ConnectionDown") }), "Unobservable"},
		{"before the Machines admit it", rolling(func(d demo) { d.report("demo", "RemoteConnectionProbe=False") }), "Unobservable"},

		{"the Machines were forgotten", func(d demo) { noMachines(d); d["cp"].set("status.replicas", 3) }, "CannotCreate"},
		{"there are none yet", all(noMachines, notInitialized), "FirstMachine +c"},
		{"v1beta1 has a flag for the infrastructure", func(d demo) {
			noMachines(d)
			d["demo"].set("status.conditions", nil).set("status.infrastructureReady", true)
		}, "FirstMachine +c"},
		{"the wrong Cluster", func(d demo) { d["cp"].label("cluster.x-k8s.io/cluster-name", "other") }, owner + `it belongs to the Cluster "other", not to "demo"`},
		{"a move wipes every status", wiped, "NothingServing"},
		{"a first machine that never came up", firstMachineFailed, "NothingServing"},
		{"or whose status is wiped", func(d demo) { firstMachineFailed(d); delete(d["m1"], "status") }, "NothingServing"},
		{"the owner says that it did come up", func(d demo) { firstMachineFailed(d); d["cp"].set("status.initialized", true) }, "NothingServing"},
		{"the same in v1beta2", func(d demo) {
			firstMachineFailed(d)
			d["cp"].set("status.initialization.controlPlaneInitialized", true)
		}, "NothingServing"},
		{"the Cluster says so", func(d demo) {
			firstMachineFailed(d)
			d["demo"].set("status.initialization.controlPlaneInitialized", true)
		}, "NothingServing"},
		{"the Cluster says so in v1beta1", func(d demo) { firstMachineFailed(d); d["demo"].set("status.controlPlaneReady", true) }, "NothingServing"},
		{"its record says so", func(d demo) { firstMachineFailed(d); d["cp"].annotate(initializedRecord, "true") }, "NothingServing"},
		{"a worker's host shows that it did", func(d demo) {
			firstMachineFailed(d)
			d.add(newMachine("w1"))
			d.each("m1 w1", func(m object) { m.set("spec.providerID", "cloud://host") })
		}, "NothingServing"},

		{"a young machine under pressure is not joining", rolling(func(d demo) {
			d["m1"].report("NodeHealthy=False").set("metadata.creationTimestamp", now.Add(-time.Minute))
		}), "Replacement +a"},
		{"an external remediator is at work", func(d demo) { d.report("m1", underRepair) }, "Repairing"},
		{"it has given up", func(d demo) { d.report("m1", underRepair+" OwnerRemediated=False") }, "Repair m1"},

		{"the certificates expire soon", expiring("spec.rollout.before", 22), "Replacement +a"},
		{"the same in v1beta1", expiring("spec.rolloutBefore", 22), "Replacement +a"},
		{"not soon enough", expiring("spec.rollout.before", 21), "Settled"},

		{"no replicas", withSpec("replicas", nil), owner + "spec.replicas: not set"},
		{"negative replicas", withSpec("replicas", -1), owner + "spec.replicas: -1 is negative"},
		{"a Machine with no node and no age", func(d demo) { d["m1"].set("status.nodeRef", nil).set("metadata.creationTimestamp", nil) }, undated("m1")},
		{"a bad record", func(d demo) { d["m1"].annotate(repairRecord, "[]") },
			`anycapi: Machine "default/m1": annotation ` + repairRecord + `: "[]": the top level: got array, want object`},
	})
}

func TestExternalEtcdIgnoresEtcdConditions(t *testing.T) {
	d := newKubeadm()
	d["m1"].report("EtcdMemberHealthy=False EtcdPodHealthy=Unknown")
	d["cp"].set("spec.kubeadmConfigSpec.clusterConfiguration.etcd.external.endpoints", []string{"https://etcd.example:2379"})
	plan, err := controlPlane(d.read(t), d)
	require.NoError(t, err)
	assert.Equal(t, machine.ExternalEtcd, plan.Topology)
	assert.Empty(t, plan.Owned[0].Summary())
	assert.Equal(t, machine.Unhealthy, snapshotOf(t, d["m1"], "").Etcd, "the default is not changed")
}

func TestRKE2(t *testing.T) {
	start := func() demo { return newControlPlane("RKE2ControlPlane", agentSound) }
	besideARepair := func(conditionText string) func(demo) {
		return func(d demo) { d.report("m1", awaitingRepair); d.report("m2", conditionText) }
	}
	runScenarios(t, start, controlPlane, []scenario{
		{"a stale agent on an unknown node is no live voter", besideARepair("NodeHealthy=Unknown"), "BrokenMachine"},
		{"nor on one that is gone", besideARepair("NodeHealthy=False/NodeDeleted NodeReady=False/NodeDeleted"), "BrokenMachine"},
		{"a dead host is no live voter", besideARepair("AgentHealthy=Unknown"), "BrokenMachine"},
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
	start := func() demo { return newControlPlane("KThreesControlPlane", agentSound) }
	rolloutAfter := func(field string, after time.Time) func(demo) {
		return func(d demo) {
			d["cp"].set(field, after)
			d.each("m2 m3", func(m object) { m.set("metadata.creationTimestamp", now.Add(-10*time.Minute)) })
		}
	}
	runScenarios(t, start, controlPlane, []scenario{
		{"etcd is there even if no member is reported", func(d demo) {
			d.each("m1 m2 m3", func(m object) { m.set("status.conditions", conditions("AgentHealthy=True")) })
			d.report("m2 m3", awaitingRepair+" AgentHealthy=Unknown")
		}, "NothingServing"},
		{"rolloutAfter", rolloutAfter("spec.rolloutAfter", now.Add(-30*time.Minute)), "Replacement +a"},
		{"an unknown member on a working host is not broken", func(d demo) {
			newVersion(d)
			d.report("m2", "EtcdMemberHealthy=Unknown NodeHealthy=True")
		}, "Unobservable"},
		{"its name in v1beta1", rolloutAfter("spec.upgradeAfter", now.Add(-30*time.Minute)), "Replacement +a"},
		{"it has not come yet", rolloutAfter("spec.rolloutAfter", now.Add(time.Minute)), "Settled"},
	})
}

func TestAnotherProvider(t *testing.T) {
	d := newControlPlane("TalosControlPlane", "HostUp=True")
	d["cp"]["apiVersion"] = "controlplane.cluster.x-k8s.io/v1alpha3"
	d["cp"].set("spec.rolloutStrategy", "its own shape").set("spec.version", "1.34.1")
	d.report("m1", "UpToDate=True")
	objects := d.read(t)
	_, err := objects.ControlPlane(d["cp"], now)
	require.EqualError(t, err, `anycapi: TalosControlPlane "default/cp": kind: not kubeadm's, RKE2's or k3s's control plane; for another provider's, set Objects.Conditions`)

	objects.Conditions = anycapi.Conditions{APIServer: []string{"HostUp"}, Etcd: []string{"HostUp"}}
	plan, err := objects.ControlPlane(d["cp"], now)
	require.NoError(t, err)
	assert.Equal(t, 3, plan.Replicas)
	assert.Equal(t, machine.Sound, plan.Owned[0].Grade(plan.Topology))
	assert.False(t, plan.Owned[0].Outdated, "it may spell versions in its own way")

	noMachines(d)
	withHostUp := func(o *anycapi.Objects, d demo) (rollout.ControlPlane, error) {
		o.Conditions = objects.Conditions
		return controlPlane(o, d)
	}
	runScenarios(t, func() demo { return d }, withHostUp, []scenario{
		{"its status is read", func(d demo) { d["cp"].set("status.replicas", 3) }, "CannotCreate"},
	})
}

const (
	repairRecord = "controlplane.cluster.x-k8s.io/remediation-for"
	inProgress   = "controlplane.cluster.x-k8s.io/remediation-in-progress"
	lastRepair   = "machinepolicy/last-attempt"
)

func TestRetryRecordsAndLimits(t *testing.T) {
	const version1 = `{"machine":"m0","timestamp":"2026-06-01T11:00:00Z","retryCount":2}`
	attempt, two := health.Attempt{Machine: "m0", At: hourAgo, Retries: 2}, 2
	marshalled, err := json.Marshal(attempt)
	require.NoError(t, err)
	_, err = newKubeadm().read(t).ControlPlane(newKubeadm()["cp"].annotate(lastRepair, string(marshalled)), now)
	require.ErrorContains(t, err, "not in Cluster API's format")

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
		records, err := d.read(t).Records(newKubeadm()["cp"], rollout.Step{Repair: true, Attempt: attempt})
		require.NoError(t, err)
		assert.JSONEq(t, version1, records.Owner[lastRepair])
		assert.Equal(t, health.RetryLimits{MaxRetries: &two, RetryPeriod: time.Minute, MinHealthyPeriod: 2 * time.Hour}, plan.RetryLimits)
	}
}

func TestAHealthyPeriodOfZeroIsNotTheDefault(t *testing.T) {
	reasonWith := func(remediation object) health.Reason {
		d := newKubeadm()
		d["cp"].set("spec.remediation", remediation)
		plan, err := controlPlane(d.read(t), d)
		require.NoError(t, err)
		retry, err := plan.RetryLimits.MayRepair("m2", health.Attempt{Machine: "m0", At: now.Add(-time.Second)}, now)
		require.NoError(t, err)
		return retry.Reason
	}
	assert.NotEqual(t, health.ReasonFirstAttempt, reasonWith(nil))
	assert.Equal(t, health.ReasonFirstAttempt, reasonWith(object{"minHealthyPeriodSeconds": 0}))
}

func TestDomains(t *testing.T) {
	objects := newCluster().read(t)
	assert.Equal(t, []string{"a", "b", "c", "edge"}, objects.Domains())
	assert.Equal(t, []string{"a", "b", "c"}, objects.ControlPlaneDomains())
	assert.Empty(t, demo{}.read(t).Domains())
}
