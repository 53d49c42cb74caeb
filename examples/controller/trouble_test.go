package main

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/machinepolicy/machinepolicy/anycapi"
)

// forbid sets a quota of zero. No controller manager runs here, so it writes the status too.
func (w *world) forbid(plural string) (allow func()) {
	none := corev1.ResourceList{corev1.ResourceName("count/" + plural): resource.MustParse("0")}
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{GenerateName: "none-"}, Spec: corev1.ResourceQuotaSpec{Hard: none}}
	require.NoError(w, w.client.Create(w.Context(), quota))
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	require.NoError(w, w.client.Status().Update(w.Context(), quota))
	return func() { require.NoError(w, w.client.Delete(w.Context(), quota)) }
}

func failedCreatesBackOffAndLeakNothing(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 1)
	allowMachines, allowInfrastructure := w.forbid("machines.cluster.x-k8s.io"), w.forbid("genericinfrastructuremachines.infrastructure.cluster.x-k8s.io")
	started := time.Now()
	w.start()
	w.await("a second attempt", func() bool { return w.wire.refused.Load() >= 2 })
	assert.GreaterOrEqual(t, time.Since(started), time.Duration(w.wire.refused.Load()-1)*firstDelay)
	w.playUntil("CannotCreate")
	assert.Contains(t, w.condition().Message, "exceeded quota")
	assert.Empty(t, slices.Concat(w.infrastructure(), w.configs()))
	w.awaitEvents("Warning CannotCreate")

	allowMachines()
	w.await("the second quota's message", func() bool { return strings.Contains(w.condition().Message, "count/genericinfrastructuremachines") })
	allowInfrastructure()
	w.playUntil("Settled")
	assert.Len(t, w.names(), 1)
	assert.Equal(t, w.names(), w.infrastructure())
	assert.Equal(t, w.names(), w.configs())
}

func TestBackoffDoublesAndIsForgotten(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	r := &reconciler{backoffs: cache.NewExpiringWithClock(clock)}
	look := func() *view {
		v := &view{now: clock.Now(), kcp: new(controlplanev1.KubeadmControlPlane)}
		v.backoff = r.backoffOf(v)
		return v
	}
	var delays []time.Duration
	for _, quiet := range []time.Duration{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, time.Hour} {
		clock.Step(quiet)
		require.Empty(t, look().backoff.why)
		r.backOff(look(), errors.New("no"))
		b := look().backoff
		require.Equal(t, "no", b.why)
		delays = append(delays, b.until.Sub(clock.Now())/time.Second)
		clock.SetTime(b.until)
	}
	assert.Equal(t, []time.Duration{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 1}, delays)
}

func wipedStatusesDeleteNothing(t *testing.T, server *rest.Config) {
	for _, replicas := range []int32{1, 3} {
		w := newWorld(t, server, replicas)
		old := w.settled()
		w.stop()
		w.joinTimeout, w.grace = time.Nanosecond, time.Nanosecond // so that no wait is what saves them
		w.setVersion(newVersion)
		setStatus := func(o client.Object, status string) {
			require.NoError(t, w.client.Status().Patch(t.Context(), o, client.RawPatch(types.JSONPatchType, []byte(`[{"op": "replace", "path": "/status", "value": `+status+`}]`))))
		}
		// The Machines' controller has written its first condition, and knows no more.
		for _, m := range w.machines() {
			setStatus(&m, `{"conditions": [{"type": "NodeHealthy", "status": "Unknown", "reason": "InspectionFailed", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}`)
		}
		setStatus(w.controlPlane(), `{"replicas": 0}`)
		w.start()
		w.await("a decision", func() bool { return w.condition().Reason != "" })
		assert.Equal(t, "NothingServing", w.condition().Reason)
		assert.Empty(t, w.wire.deletions())
		assert.Equal(t, old, w.names())
	}
}

func takeoverRollsOnlyWhatIsOutdated(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	old := w.settled()
	w.stop()
	// This is how Cluster API's own controller leaves them.
	for i, m := range w.machines() {
		w.patch(&m, `{"metadata": {"annotations": {%q: null, %q: null, %q: ""}}}`, configAnnotation, etcdHook, controlplanev1.PreTerminateHookCleanupAnnotation)
		w.setConditions(m.Name, map[string]bool{clusterv1.MachineUpToDateCondition: i > 0})
	}
	w.start()
	w.await("the end of the rollout", func() bool { return !w.play() && len(w.wire.deletions()) > 0 && w.condition().Reason == "Settled" })
	assert.Equal(t, old[:1], w.wire.deletions())
	for _, m := range w.machines() {
		assert.NotContains(t, m.Annotations, controlplanev1.PreTerminateHookCleanupAnnotation)
	}

	// Their UpToDate conditions stay True for good, and yet a later change rolls them.
	w.edit(func(spec *controlplanev1.KubeadmControlPlaneSpec) {
		spec.KubeadmConfigSpec.PreKubeadmCommands = []string{"true"}
	})
	w.playUntil("Settled")
	assert.Subset(t, w.wire.deletions(), old)
}

func recordsOutliveARestart(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	old := w.settled()
	w.deadDomain = w.machines()[0].Spec.FailureDomain
	w.failHealthCheck(old[0])
	var failed clusterv1.Machine
	w.await("a replacement in the dead domain", func() bool {
		w.play()
		machines := slices.DeleteFunc(w.machines(), func(m clusterv1.Machine) bool { return slices.Contains(old, m.Name) })
		if len(machines) > 0 {
			failed = machines[0]
		}
		return failed.Name != ""
	})
	w.setFinalizers(&failed, `["example.com/test"]`)
	w.patchConditions(failed.Name, "", map[string]bool{clusterv1.MachineHealthCheckSucceededCondition: false, clusterv1.MachineOwnerRemediatedCondition: false})
	w.await("its repair", func() bool { return len(w.wire.deletions()) == 2 })
	w.stop()

	w.settled()
	record := w.controlPlane().Annotations[anycapi.LastAttemptAnnotation]
	assert.Regexp(t, `"machine":"`+failed.Name+`".*"retryCount":1`, record)
	assert.Contains(t, w.controlPlane().Annotations[anycapi.SetbacksAnnotation], `"`+w.deadDomain+`":`)
	for _, m := range w.machines() {
		assert.NotEqual(t, w.deadDomain, m.Spec.FailureDomain)
		assert.Equal(t, !slices.Contains(old, m.Name), m.Annotations[controlplanev1.RemediationForAnnotation] == record)
	}

	w.patch(w.controlPlane(), `{"metadata": {"annotations": {%q: "abc"}}}`, anycapi.SetbacksAnnotation)
	w.playUntil(reasonInvalid)
	assert.Contains(t, w.condition().Message, anycapi.SetbacksAnnotation)
}

func namesAndMessagesStayWithinLimits(t *testing.T, server *rest.Config) {
	prefix := strings.Repeat("a", 56)
	w := newNamedWorld(t, server, prefix+"."+strings.Repeat("b", 196), 1)
	assert.Regexp(t, `^`+prefix+`-\w{5}$`, w.settled()[0])

	w.patch(w.controlPlane(), `{"metadata": {"annotations": {%q: %q}}}`, controlplanev1.RemediationInProgressAnnotation, strings.Repeat("é", maxMessage))
	w.playUntil(reasonInvalid)
	w.awaitEvents("Warning Invalid")
}
