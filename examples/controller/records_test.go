package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/machinepolicy/machinepolicy/anycapi"
)

// The names and values here are the stored format, so they are spelled out.
func earlierVersionsRecordsAreRead(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	annotate := func(annotation, value string) {
		w.patch(w.controlPlane(), `{"metadata": {"annotations": {%q: %q}}}`, annotation, value)
	}
	setbacks := fmt.Sprintf(`{"b":%q}`, time.Now().UTC().Format(time.RFC3339))
	annotate("example.com/setbacks", "abc")
	annotate("example.com/last-write", "cp-gone")
	w.start()
	w.playUntil(reasonInvalid)
	assert.Contains(t, w.condition().Message, "annotation example.com/setbacks")

	annotate("example.com/setbacks", setbacks)
	w.playUntil("Settled")
	require.Len(t, w.layout(), 3)
	assert.NotContains(t, w.layout(), "b "+oldVersion)
	assert.Equal(t, map[string]string{anycapi.SetbacksAnnotation: setbacks, anycapi.InitializedAnnotation: "true"}, w.controlPlane().Annotations)

	w = newWorld(t, server, 3)
	annotate("example.com/initialized", "")
	w.start()
	w.await("a decision", func() bool { return w.condition().Reason != "" })
	assert.Equal(t, "CannotCreate", w.condition().Reason)
	assert.Empty(t, w.machines())
	assert.Equal(t, map[string]string{anycapi.InitializedAnnotation: "true"}, w.controlPlane().Annotations)
}

// An earlier version has begun a repair. It kept the record under Cluster API's key, and a successor in the hook.
func earlierVersionsRepairIsFinished(t *testing.T, server *rest.Config) {
	const inProgress = "controlplane.cluster.x-k8s.io/remediation-in-progress"
	w := newWorld(t, server, 3)
	old := w.settled()
	w.stop()
	w.failHealthCheck(old[0])
	record := fmt.Sprintf(`{"machine":%q,"timestamp":%q,"retryCount":2}`, old[0], time.Now().UTC().Format(time.RFC3339))
	w.patch(w.controlPlane(), `{"metadata": {"annotations": {%q: %q}}}`, inProgress, record)
	w.patch(w.machine(old[0]), `{"metadata": {"annotations": {"pre-terminate.delete.hook.machine.cluster.x-k8s.io/etcd-member": %q}}}`, old[1])
	require.NoError(t, w.client.Delete(t.Context(), w.machine(old[0])))

	w.start()
	w.playUntilReplaced(old[0])
	replacement := slices.DeleteFunc(w.machines(), func(m clusterv1.Machine) bool { return slices.Contains(old, m.Name) })
	require.Len(t, replacement, 1)
	assert.Equal(t, record, replacement[0].Annotations[anycapi.HistoryAnnotation])
	assert.Equal(t, record, w.controlPlane().Annotations[anycapi.LastAttemptAnnotation])
	assert.NotContains(t, w.controlPlane().Annotations, inProgress)
	assert.Equal(t, w.names(), w.etcd.names())
}

func recordsAreStoredBeforeTheStep(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	failing := w.settled()[0]
	w.wire.ownerIsLocked.Store(true)
	w.failHealthCheck(failing)
	w.await("two attempts to store them", func() bool { return w.wire.lockedOut.Load() >= 2 || len(w.wire.deletions()) > 0 })
	require.Empty(t, w.wire.deletions())

	w.wire.ownerIsLocked.Store(false)
	w.await("the repair", func() bool { return len(w.wire.deletions()) > 0 })
	assert.Contains(t, w.controlPlane().Annotations[anycapi.LastAttemptAnnotation], failing)
}

// A restore has brought back the control plane, without its status, and not yet its Machines.
func noSecondFirstMachine(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 1)
	w.settled()
	w.stop()
	m := &w.machines()[0]
	w.setFinalizers(m, `null`)
	require.NoError(t, w.client.Delete(t.Context(), m))
	require.NoError(t, w.client.Status().Patch(t.Context(), w.controlPlane(), client.RawPatch(types.MergePatchType, []byte(`{"status": null}`))))

	w.start()
	w.await("a decision", func() bool { return w.condition().Reason != "" })
	assert.Contains(t, w.condition().Message, "the control plane has served")
	assert.Empty(t, w.machines())
}
