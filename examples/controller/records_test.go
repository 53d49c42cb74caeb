package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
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
