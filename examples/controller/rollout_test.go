package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

//nolint:staticcheck // status.version is deprecated, but still part of the contract
func statusHasTheLowestVersion(t *testing.T, server *rest.Config) {
	const low, high = "v1.9.0", "v1.10.0" // as text, they sort the other way
	w := newWorld(t, server, 1)
	w.setVersion(low)
	kcp := w.controlPlane()
	kcp.Status.Versions = []clusterv1.StatusVersion{{Version: "v1.8.0", Replicas: 1}} // left by another controller
	require.NoError(t, w.client.Status().Update(t.Context(), kcp))
	w.minReady = 0 // the default warm-up holds the rollout while there are two versions
	w.settled()
	assert.Equal(t, low, w.controlPlane().Status.Version)
	assert.Empty(t, w.controlPlane().Status.Versions)

	w.setVersion(high)
	w.playUntil("WarmingUp")
	require.Len(t, w.machines(), 2)
	assert.Equal(t, low, w.controlPlane().Status.Version)

	w.stop()
	w.minReady = -1
	w.settled()
	assert.Equal(t, high, w.controlPlane().Status.Version)
}

func rolloutAfterIsObeyed(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 1)
	w.poll = quickPoll // no object changes when the time comes
	old := w.settled()
	after := metav1.NewTime(time.Now().Add(3 * time.Second)).Rfc3339Copy()
	w.edit(func(spec *controlplanev1.KubeadmControlPlaneSpec) { spec.Rollout.After = after })
	w.playUntilReplaced(old[0])

	assert.Equal(t, old, w.wire.deletions())
	require.Len(t, w.machines(), 1)
	assert.False(t, w.machines()[0].CreationTimestamp.Before(&after))
}

func rolloutBeforeIsObeyed(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	w.edit(func(spec *controlplanev1.KubeadmControlPlaneSpec) { spec.Rollout.Before.CertificatesExpiryDays = 30 })
	old := w.settled()
	for i, days := range []int{31, 29} {
		w.editStatus(old[i], func(m *clusterv1.Machine) {
			m.Status.CertificatesExpiryDate = metav1.NewTime(time.Now().AddDate(0, 0, days))
		})
	}
	w.playUntilReplaced(old[1])
	assert.Equal(t, old[1:2], w.wire.deletions())
}
