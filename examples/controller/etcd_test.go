package main

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

const quickPoll = 100 * time.Millisecond

// The Machines' conditions say that all is well throughout.
func memberListDecides(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	w.poll = quickPoll
	old := w.settled()
	w.age()

	for _, name := range old {
		w.etcd.setLive(name, false)
	}
	w.playUntil("NoMemberList")
	assert.Contains(t, w.condition().Message, "the member does not answer")

	w.etcd.setLive(old[0], true)
	w.setVersion(newVersion)
	w.playUntil("QuorumLost")
	assert.Equal(t, old, w.names())

	w.stop()
	w.etcd.setLive(old[1], true)
	w.etcd.setLive(old[2], true)
	w.joinTimeout, w.grace = 0, 0
	w.settled()
	assert.Equal(t, onePerDomain, w.layout())
}

func memberLeavesOnlyWhenItMay(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	w.poll = quickPoll
	names := w.settled()
	leaving, dying, successor := names[0], names[1], names[2]
	stays := func(why string) {
		time.Sleep(5 * quickPoll) // time enough to go wrong
		require.Equal(t, names, w.etcd.names(), why)
		require.Contains(t, w.machine(leaving).Annotations, etcdHook, why)
	}

	require.NoError(t, w.client.Delete(t.Context(), w.machine(leaving)))
	w.setDeleting(leaving, clusterv1.MachineDeletingDrainingNodeReason)
	w.awaitMessage(leaving)
	stays("the drain is not over")

	w.etcd.setLive(dying, false)
	w.setDeleting(leaving, clusterv1.MachineDeletingWaitingForPreTerminateHookReason)
	stays("one live member of two would be left")
	w.awaitMessage("It cannot leave etcd yet")
	w.awaitEvents("Warning Deleting")

	w.etcd.refuseRemovals(errors.New("unhealthy cluster"))
	w.setConditions(dying, map[string]bool{etcd: true, "SchedulerPodHealthy": false}) // so it is the worse successor
	w.awaitMessage("unhealthy cluster")
	stays("etcd has refused")

	w.patch(w.controlPlane(), `{"metadata": {"annotations": {%q: ""}}}`, clusterv1.PausedAnnotation)
	w.playUntil("Paused")
	w.etcd.refuseRemovals(nil)
	stays("the control plane is paused")

	w.edit(func(spec *controlplanev1.KubeadmControlPlaneSpec) { spec.Replicas = new(int32(2)) })
	w.patch(w.controlPlane(), `{"metadata": {"annotations": {%q: null}}}`, clusterv1.PausedAnnotation)
	w.await("its end", func() bool { return !w.play() && len(w.names()) == 2 })
	assert.Equal(t, names[1:], w.etcd.names())
	assert.Equal(t, successor, w.etcd.successorOf(leaving))
}
