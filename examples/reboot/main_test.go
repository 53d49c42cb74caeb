package main

import (
	"context"
	"encoding/pem"
	"flag"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/machinepolicy/machinepolicy/machine"
)

// wholeProgram uses the real probes. The test's own API server and etcd stand for those of a single server.
func wholeProgram(t *testing.T, env *envtest.Environment) {
	w := newWorld(t, env.Config, "")
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name:   "default", // as the etcd member is named
		Labels: map[string]string{"node-role.kubernetes.io/control-plane": ""},
	}}
	stamp(node, keyNeeded, w.now)
	node.Status.NodeInfo.BootID = string(uuid.NewUUID())
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	require.NoError(t, w.api.Create(t.Context(), node))

	o, err := parseFlags(flag.NewFlagSet("", flag.ContinueOnError), []string{
		"-allow-outage", "-etcd-endpoints", env.ControlPlane.Etcd.URL.String(), "-api-server-port", env.ControlPlane.GetAPIServer().Port,
	})
	require.NoError(t, err)
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { assert.NoError(t, run(ctx, env.Config, o, w.controller.now, log)) })

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var seen corev1.Node
		require.NoError(c, w.api.Get(ctx, client.ObjectKeyFromObject(node), &seen))
		assert.Equal(c, node.Status.NodeInfo.BootID, seen.Annotations[keyRequested])
		assert.Contains(c, seen.Annotations, keyUpSince)
	}, patience, 50*time.Millisecond)
	assert.NoError(t, w.api.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: "reboot.example.com"}, &coordinationv1.Lease{}))
}

func TestAPIServerThatIsNotReady(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "etcd failed", http.StatusInternalServerError)
	}))
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	var log strings.Builder
	ask := apiServerProbe(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: ca}},
		server.Listener.Addr().(*net.TCPAddr).Port, slog.New(slog.NewTextHandler(&log, nil)))

	node := &corev1.Node{}
	assert.Equal(t, machine.Unknown, ask(t.Context(), node))
	assert.Contains(t, log.String(), "no internal IP")

	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	assert.Equal(t, machine.Unknown, ask(t.Context(), node))
	assert.Contains(t, log.String(), "etcd failed")
}

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"-window nightly":                    "-window",
		"-window @daily -window-length 0":    "Duration",
		"-max-unavailable some":              "-max-unavailable",
		"-external-etcd -etcd-endpoints x":   "not both",
		"-allow-outage false -window @daily": `unexpected argument "false"`,
	} {
		flags := flag.NewFlagSet("", flag.ContinueOnError)
		flags.SetOutput(io.Discard)
		_, err := parseFlags(flags, strings.Fields(args))
		assert.ErrorContains(t, err, want, args)
	}
}
