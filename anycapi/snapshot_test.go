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
		{"over", "Updating=False", "", false, hourAgo},
		{"the hook is pending before the condition knows", "Updating=False", "AfterUpgrade,UpdateMachine", true, time.Time{}},
		{"another hook is", "", "CanUpdateMachine", false, time.Time{}},
	} {
		s := snapshotOf(t, newMachine("m").report(tt.conditions).annotate("runtime.cluster.x-k8s.io/pending-hooks", tt.hooks), "")
		assert.Equal(t, tt.updating, s.Updating, tt.story)
		assert.Equal(t, tt.at, s.UpdatedAt, tt.story)
	}
}

func TestSnapshotOfMetadata(t *testing.T) {
	m := newMachine("m").set("spec.failureDomain", "a").set("metadata.deletionTimestamp", now).label("k", "v").annotate("cluster.x-k8s.io/delete-machine", "")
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
	_, err = anycapi.Lookup([][]object{machines}, &machine.Snapshot{Name: "m1"})
	require.EqualError(t, err, "anycapi: an item is a list of 4 objects; want one Machine in each")
	_, err = anycapi.Lookup([]int{1}, &machine.Snapshot{Name: "m1"})
	require.EqualError(t, err, "anycapi: a value of type int is not an object; pass JSON as a []byte")
}
