package anycapi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/machine"
)

func snapshotOf(t *testing.T, m object, version string) *machine.Snapshot {
	snapshots, err := anycapi.Conditions{}.Snapshots(m, version)
	require.NoError(t, err)
	require.Len(t, snapshots, 1)
	return snapshots[0]
}

func TestConditionsAreReadWhereverAVersionKeepsThem(t *testing.T) {
	for text, want := range map[string]string{
		"UpToDate=True":                          "",
		"UpToDate=Unknown":                       "outdated",
		"UpToDate=False/Updating":                "",
		"UpToDate=False/Updating Updating=True":  "updating in place",
		"Available=False":                        "outdated, not ready",
		"NodeHealthy=Unknown/ConnectionDown":     "outdated, cannot be seen, node unknown",
		"APIServerPodHealthy=False/Provisioning": "outdated, API server unknown",
		"EtcdMemberHealthy=True":                 "outdated",
		"OwnerRemediated=False":                  "outdated",
		"UpToDate=True " + awaitingRepair:        "awaiting repair, health check unhealthy",
		"UpToDate=True HealthCheckSucceeded=False ExternallyRemediated=False/WaitingForRemediation": "under repair, health check unhealthy",
	} {
		for _, path := range []string{"status.conditions", "status.v1beta2.conditions", "status.deprecated.v1beta1.conditions"} {
			assert.Equal(t, want, snapshotOf(t, newMachine("m").set(path, conditions(text)), "v1.35.0").Summary(), "%s in %s", text, path)
		}
	}
}

func TestSnapshotOfAServer(t *testing.T) {
	for _, tt := range []struct{ story, conditions, version, want string }{
		{"a new configuration leaves the versions equal", "UpToDate=False", "v1.34.1", "outdated"},
		{"no version is wanted", "", "", ""},
		{"only workers have a readiness", "Available=False", "", ""},
		{"Ready says nothing of the API server", "Ready=True APIServerPodHealthy=False", "", "API server unhealthy"},
		{"a starting pod has not failed", "EtcdPodHealthy=False/PodProvisioning", "", "etcd member unknown"},
		{"the worst component wins", "SchedulerPodHealthy=Unknown ControllerManagerPodHealthy=False", "", "components unhealthy"},
		{"the member and the node", "EtcdMemberHealthy=False NodeHealthy=Unknown", "", "etcd member unhealthy, node unknown"},
		{"after a passed check, OwnerRemediated is a leftover", "HealthCheckSucceeded=True OwnerRemediated=False", "", ""},
		{"a failed check alone asks for nothing", "HealthCheckSucceeded=False", "", "health check unhealthy"},
		{"an external repair could not start", "HealthCheckSucceeded=False ExternallyRemediated=False/RemediationTemplateNotFound", "", "health check unhealthy"},
	} {
		assert.Equal(t, tt.want, snapshotOf(t, newMachine("m").report(kubeadmSound).report(tt.conditions), tt.version).Summary(), tt.story)
	}
}

func TestAnnotationsCountByPresence(t *testing.T) {
	for annotation, want := range map[string]string{
		"cluster.x-k8s.io/delete-machine":    "delete requested",
		"cluster.x-k8s.io/remediate-machine": "repair requested",
		"cluster.x-k8s.io/skip-remediation":  "exempt from repair",
		paused:                               "exempt from repair",

		"in-place-updates.internal.cluster.x-k8s.io/update-in-progress": "updating in place",
	} {
		assert.Equal(t, want, snapshotOf(t, newMachine("m").annotate(annotation, ""), "").Summary(), annotation)
	}
}

func TestAgentConditions(t *testing.T) {
	up, down := newMachine("up").report(agentSound), newMachine("down").report("AgentHealthy=False EtcdMemberHealthy=True")
	snapshots, err := anycapi.AgentConditions().Snapshots([]object{up, down}, "")
	require.NoError(t, err)
	assert.Equal(t, machine.Sound, snapshots[0].Grade(machine.StackedEtcd))
	assert.Equal(t, "API server unhealthy, etcd member unhealthy", snapshots[1].Summary())
	assert.Equal(t, machine.Down, snapshotOf(t, up, "").Grade(machine.StackedEtcd), "kubeadm's conditions are missing")
}

func TestLegacyConditionsFillGaps(t *testing.T) {
	m := newMachine("m").report("APIServerPodHealthy=True").set("status.deprecated.v1beta1.conditions", conditions("EtcdMemberHealthy=False"))
	s := snapshotOf(t, m, "")
	assert.Equal(t, []machine.Status{machine.Healthy, machine.Unhealthy, machine.Unreported}, []machine.Status{s.APIServer, s.Etcd, s.Node})
}

func TestNewStyleConditionsOutrankLegacyOnes(t *testing.T) {
	healthy, unhealthy := conditions("NodeHealthy=True"), conditions("NodeHealthy=False")
	assert.Equal(t, machine.Healthy, snapshotOf(t, newMachine("v1beta1").set("status.v1beta2.conditions", healthy).set("status.conditions", unhealthy), "").Node)
	assert.Equal(t, machine.Healthy, snapshotOf(t, newMachine("v1beta2").set("status.conditions", healthy).set("status.deprecated.v1beta1.conditions", unhealthy), "").Node)
}

func TestSince(t *testing.T) {
	m := newMachine("m").report(kubeadmSound)
	report := func(text string, ago time.Duration) time.Duration {
		m.report(text).lately("lastTransitionTime", now.Add(-ago))
		return now.Sub(snapshotOf(t, m, "").Since)
	}
	assert.Equal(t, 30*time.Minute, report("EtcdPodHealthy=True", 30*time.Minute), "the last to recover")
	assert.Equal(t, 30*time.Minute, report("HealthCheckSucceeded=False", time.Second), "a verdict is no failure")
	assert.Equal(t, 40*time.Minute, report("NodeHealthy=False", 40*time.Minute))
	assert.Equal(t, 40*time.Minute, report("APIServerPodHealthy=Unknown", time.Minute), "the first to fail")
}

func TestUpdatesInPlace(t *testing.T) {
	for _, tt := range []struct {
		story, conditions, hooks string
		updating                 bool
		at                       time.Time
	}{
		{"never", "", "", false, time.Time{}},
		{"under way", "Updating=True", "", true, hourAgo},
		{"over", "Updating=False@1m", "", false, now.Add(-time.Minute)},
		{"the hook is pending before the condition knows", "Updating=False@1m", "AfterUpgrade,UpdateMachine", true, time.Time{}},
		{"another hook is", "", "CanUpdateMachine", false, time.Time{}},
	} {
		s := snapshotOf(t, newMachine("m").report(tt.conditions).annotate("runtime.cluster.x-k8s.io/pending-hooks", tt.hooks), "")
		assert.Equal(t, tt.updating, s.Updating, tt.story)
		assert.Equal(t, tt.at, s.UpdatedAt, tt.story)
	}
}

func TestSnapshotOfMetadata(t *testing.T) {
	m := newMachine("m").set("spec.failureDomain", "a").set("status.failureDomain", "b")
	m.set("metadata.deletionTimestamp", now).label("k", "v").annotate("cluster.x-k8s.io/delete-machine", "")
	assert.Equal(t, &machine.Snapshot{
		Name: "m", NodeName: "m", FailureDomain: "a", Version: "v1.34.1", Created: hourAgo, Joined: true, Deleting: true, DeletingSince: now,
		DeleteRequested: true, Labels: map[string]string{"k": "v"}, Annotations: map[string]string{"cluster.x-k8s.io/delete-machine": ""},
	}, snapshotOf(t, m, ""))
}

func TestLookup(t *testing.T) {
	machines := []object{newMachine("m1"), newMachine("m2"), newMachine("twin"), newMachine("twin")}
	found, err := anycapi.Lookup(machines, &machine.Snapshot{Name: "m2"}, nil, &machine.Snapshot{Name: "m1"})
	require.NoError(t, err)
	require.Len(t, found, 2)
	assert.Same(t, &machines[1], found[0])
	assert.Same(t, &machines[0], found[1])

	_, err = anycapi.Lookup(machines, &machine.Snapshot{Name: "twin"})
	require.EqualError(t, err, `anycapi: 2 Machines are named "twin"`)
	_, err = anycapi.Lookup(machines, &machine.Snapshot{Name: "gone"})
	require.EqualError(t, err, `anycapi: 0 Machines are named "gone"`)
	_, err = anycapi.Lookup([][]object{machines}, &machine.Snapshot{Name: "m1"})
	require.EqualError(t, err, "anycapi: an item is a list of 4 objects; want one Machine in each")
	_, err = anycapi.Lookup([]int{1}, &machine.Snapshot{Name: "m1"})
	require.EqualError(t, err, "anycapi: a value of type int is not an object; pass JSON as a []byte")
}
