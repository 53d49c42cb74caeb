package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestOnARealAPIServer(t *testing.T) {
	server := startServer(t)
	for name, scenario := range map[string]func(*testing.T, *rest.Config){
		"RolloutEndsOnePerDomain":            rolloutEndsOnePerDomain,
		"BadConfigurationStalls":             badConfigurationStalls,
		"LaggingCacheDeletesExactlyTwo":      laggingCacheDeletesExactlyTwo,
		"LaggingCacheCreatesOneAtATime":      laggingCacheCreatesOneAtATime,
		"RestartsCauseNoExtraDeletion":       restartsCauseNoExtraDeletion,
		"RepairsStopAtTheRetryLimit":         repairsStopAtTheRetryLimit,
		"InvalidSpecDeletesNothing":          invalidSpecDeletesNothing,
		"FailedCreatesBackOffAndLeakNothing": failedCreatesBackOffAndLeakNothing,
		"WipedStatusesDeleteNothing":         wipedStatusesDeleteNothing,
		"TakeoverRollsOnlyWhatIsOutdated":    takeoverRollsOnlyWhatIsOutdated,
		"RecordsOutliveARestart":             recordsOutliveARestart,
		"EarlierVersionsRecordsAreRead":      earlierVersionsRecordsAreRead,
		"NoSecondFirstMachine":               noSecondFirstMachine,
		"NamesAndMessagesStayWithinLimits":   namesAndMessagesStayWithinLimits,
		"MemberListDecides":                  memberListDecides,
		"MemberLeavesOnlyWhenItMay":          memberLeavesOnlyWhenItMay,
		"StatusHasTheLowestVersion":          statusHasTheLowestVersion,
		"RolloutAfterIsObeyed":               rolloutAfterIsObeyed,
		"RolloutBeforeIsObeyed":              rolloutBeforeIsObeyed,
		"OutcomesReachTheirMachines":         outcomesReachTheirMachines,
		"RecoveredMachineLosesItsMark":       recoveredMachineLosesItsMark,
		"RecordsAreStoredBeforeTheStep":      recordsAreStoredBeforeTheStep,
		"EarlierVersionsRepairIsFinished":    earlierVersionsRepairIsFinished,
	} {
		t.Run(name, func(t *testing.T) { scenario(t, server) })
	}
}

func TestNamespaceIsRequired(t *testing.T) {
	assert.EqualError(t, run(""), "-namespace is required")
}

var onePerDomain = []string{"a " + newVersion, "b " + newVersion, "c " + newVersion}

// settled starts the controller, and returns the machines that it comes to rest with.
func (w *world) settled() []string {
	w.start()
	w.playUntil("Settled")
	return w.names()
}

// age restarts the controller with no timeouts, so that it takes the machines for old, and their failures for lasting.
func (w *world) age() {
	w.stop()
	w.joinTimeout, w.grace = time.Nanosecond, time.Nanosecond
	w.start()
}

func (w *world) awaitEvents(events ...string) {
	for _, e := range events {
		w.await("event "+e, func() bool { return slices.Contains(w.events(), e) })
	}
}

func rolloutEndsOnePerDomain(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	old := w.settled()
	w.setVersion(newVersion)
	w.playUntil("Settled")

	assert.Equal(t, onePerDomain, w.layout())
	assert.ElementsMatch(t, old, w.wire.deletions())
	assert.Equal(t, w.names(), w.etcd.names())
	assert.Equal(t, metav1.ConditionTrue, w.condition().Status)
	assert.Equal(t, new(true), w.controlPlane().Status.Initialization.ControlPlaneInitialized)
	w.awaitEvents("Normal FirstMachine", "Normal ScaleUp", "Normal Replacement", "Normal Outdated", "Normal Settled")
}

func badConfigurationStalls(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	old := w.settled()
	w.stop()
	w.joinTimeout = 3 * time.Second // no object changes when it ends: only a requeue can notice
	w.setVersion(badVersion)
	w.start()
	w.playUntil("BrokenMachine")

	require.Empty(t, w.wire.deletions())
	require.Subset(t, w.names(), old)
	bad := slices.DeleteFunc(w.names(), func(name string) bool { return slices.Contains(old, name) })
	require.Len(t, bad, 1)
	assert.Equal(t, metav1.ConditionFalse, w.condition().Status)
	assert.Contains(t, w.condition().Message, bad[0]+" (API server unhealthy)")
	w.awaitEvents("Warning BrokenMachine")

	w.stop()
	w.joinTimeout = 0
	w.setVersion(newVersion)
	w.settled()
	assert.Equal(t, onePerDomain, w.layout())
	assert.Equal(t, bad[0], w.wire.deletions()[0])
	assert.ElementsMatch(t, old, w.wire.deletions()[1:])
}

func laggingCacheDeletesExactlyTwo(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 5)
	names := w.settled()
	w.stop()
	w.joinTimeout = time.Nanosecond // so that no broken machine is waited for
	w.start()
	w.setConditions(names[0], map[string]bool{"SchedulerPodHealthy": false})
	w.await("the cache in step", func() bool { return strings.Contains(w.condition().Message, names[0]) })

	// Two more machines fail, each worse than the last, and the cache hears of neither.
	w.wire.lagging.Store(true)
	w.setConditions(names[1], map[string]bool{apiServer: false})
	w.setConditions(names[2], map[string]bool{apiServer: false, etcd: false})
	w.edit(func(spec *controlplanev1.KubeadmControlPlaneSpec) { spec.Replicas = new(int32(3)) })
	w.await("the first deletion", func() bool { return len(w.wire.deletions()) > 0 })

	// The cache now shows five machines, none deleting, and a new victim with each event.
	for range 2 {
		w.wire.tokens <- struct{}{}
		time.Sleep(500 * time.Millisecond) // time enough to go wrong
	}
	require.Equal(t, names[2:3], w.wire.deletions(), "only the worst, though the cache's first victim was another")

	w.wire.catchUp()
	w.playUntil("Degraded") // names[0] is still broken, and nothing repairs it
	assert.Equal(t, []string{names[2], names[1]}, w.wire.deletions())
	assert.Len(t, w.machines(), 3)
}

func laggingCacheCreatesOneAtATime(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 1)
	w.settled()
	w.wire.lagging.Store(true)
	w.edit(func(spec *controlplanev1.KubeadmControlPlaneSpec) { spec.Replicas = new(int32(3)) })
	w.await("a second machine", func() bool { return len(w.machines()) > 1 })
	time.Sleep(500 * time.Millisecond) // the new status starts a reconcile, whose cache has one machine
	require.Len(t, w.machines(), 2)

	w.wire.catchUp()
	w.playUntil("Settled")
	assert.Len(t, w.machines(), 3)
	assert.Empty(t, w.wire.deletions())
}

// The controller dies after every create and delete, before it hears that they worked.
func restartsCauseNoExtraDeletion(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	old, restarts := w.settled(), 0
	w.wire.fragile.Store(true)
	w.setVersion(newVersion)
	w.await("the end of the rollout", func() bool {
		if w.wire.cut.Load() {
			w.stop()
			w.wire.cut.Store(false)
			w.start()
			restarts++
		}
		require.LessOrEqual(t, len(w.machines()), 4)
		return !w.play() && w.condition().Reason == "Settled"
	})
	assert.Equal(t, 6, restarts)
	assert.Equal(t, onePerDomain, w.layout())
	assert.ElementsMatch(t, old, w.wire.deletions())
}

func repairsStopAtTheRetryLimit(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	w.edit(func(spec *controlplanev1.KubeadmControlPlaneSpec) { spec.Remediation.MaxRetry = new(int32(1)) })
	failing := w.settled()[0]
	for range 2 {
		w.failHealthCheck(failing)
		w.await("a replacement", func() bool {
			w.play()
			machines := w.machines()
			i := slices.IndexFunc(machines, func(m clusterv1.Machine) bool {
				return m.Status.NodeRef.IsDefined() && strings.Contains(m.Annotations[controlplanev1.RemediationForAnnotation], failing)
			})
			if i >= 0 {
				failing = machines[i].Name
			}
			return i >= 0
		})
	}
	w.failHealthCheck(failing)
	w.playUntil("RetryLimit")
	assert.Len(t, w.wire.deletions(), 2)
	assert.Contains(t, w.names(), failing)
}

func invalidSpecDeletesNothing(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	old := w.settled()
	w.edit(func(spec *controlplanev1.KubeadmControlPlaneSpec) {
		spec.Replicas, spec.Rollout.Strategy.Type = new(int32(1)), controlplanev1.RollingUpdateStrategyType
		spec.Rollout.Strategy.RollingUpdate.MaxSurge = new(intstr.FromString("abc"))
	})
	w.playUntil(reasonInvalid)
	assert.Contains(t, w.condition().Message, `maxSurge`)
	assert.Contains(t, w.condition().Message, `"abc"`)
	assert.Equal(t, old, w.names())
	w.awaitEvents("Warning Invalid")
}
