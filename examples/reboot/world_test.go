package main

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

const (
	patience = 2 * time.Minute // only a failing test waits this long
	tick     = 5 * time.Minute // of the world's own clock
)

// startServer runs a real kube-apiserver and etcd on loopback.
func startServer(t *testing.T) *envtest.Environment {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Skip("set KUBEBUILDER_ASSETS to a folder with kube-apiserver and etcd")
	}
	ctrl.SetLogger(logr.Discard())
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: patience, ControlPlaneStopTimeout: patience}
	env.ControlPlane.GetAPIServer().Configure().Set("bind-address", "127.0.0.1").Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	_, err := env.Start()
	t.Cleanup(func() { assert.NoError(t, env.Stop()) })
	require.NoError(t, err)
	return env
}

// An image is what a host does after a reboot.
type image string

const (
	good            image = "good"
	fallsBack       image = "falls back"
	breaksNode      image = "comes back NotReady"
	breaksEtcd      image = "comes back Ready, with no etcd"
	breaksAPIServer image = "comes back Ready, with no API server"
	neverBoots      image = "never comes back"
)

// A standIn plays the agent and the kubelet of one host.
type standIn struct {
	bootID          string
	running, staged image
	draining, off   bool
}

// A world is Nodes on a real API server, with stand-ins for their hosts and for the clock.
type world struct {
	*testing.T
	api        client.Client
	controller *controller
	now        time.Time
	hosts      map[string]*standIn
	log        strings.Builder // of the latest pass
	waves      []string        // for each tick with new requests, the nodes that got one
}

// newWorld makes a Ready node for each name. "s1" is a server, "a1" is a worker in zone a, and s1 leads etcd.
func newWorld(t *testing.T, server *rest.Config, names string) *world {
	api, err := client.New(server, client.Options{})
	require.NoError(t, err)
	require.NoError(t, api.DeleteAllOf(t.Context(), &corev1.Node{}))
	// The API server dates each Node by the real clock, so ours starts at a later midnight.
	w := &world{T: t, api: api, now: time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 3), hosts: map[string]*standIn{}}
	for name := range strings.FieldsSeq(names) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelTopologyZone: name[:1]}}}
		if name[0] == 's' {
			node.Labels["node-role.kubernetes.io/control-plane"] = ""
		}
		require.NoError(t, api.Create(t.Context(), node))
		w.hosts[name] = &standIn{bootID: string(uuid.NewUUID()), running: good}
		w.postStatus(name, corev1.ConditionTrue)
	}
	w.startController()
	w.run(tick)
	w.now = w.now.Add(24*time.Hour - tick)
	return w
}

func (w *world) startController() {
	w.controller = &controller{
		policy: policy{maxUnavailable: health.Count(3)},
		client: w.api, askEtcd: w.askEtcd, askAPIServer: w.askAPIServer,
		now: func() time.Time { return w.now },
		log: slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
}

func (w *world) askEtcd(context.Context) etcdReport {
	r, live := etcdReport{leader: "s1"}, 0
	for name, h := range w.hosts {
		if name[0] == 's' {
			isLive := !h.off && h.running != breaksEtcd
			r.members = append(r.members, health.Member{NodeName: name, Live: isLive})
			if isLive {
				live++
			}
		}
	}
	if 2*live <= len(r.members) {
		return etcdReport{}
	}
	return r
}

func (w *world) askAPIServer(_ context.Context, node *corev1.Node) machine.Status {
	if h := w.hosts[node.Name]; h.off || h.running == breaksAPIServer {
		return machine.Unknown
	}
	return machine.Healthy
}

func (w *world) node(name string) *corev1.Node {
	node := &corev1.Node{}
	require.NoError(w, w.api.Get(w.Context(), client.ObjectKey{Name: name}, node))
	return node
}

func (w *world) nodes() []corev1.Node {
	var list corev1.NodeList
	require.NoError(w, w.api.List(w.Context(), &list))
	return list.Items
}

// namesOf lists the nodes that match, with spaces between them.
func (w *world) namesOf(match func(*corev1.Node) bool) string {
	var names []string
	for _, node := range w.nodes() {
		if match(&node) {
			names = append(names, node.Name)
		}
	}
	return strings.Join(names, " ")
}

func (w *world) cordoned() string {
	return w.namesOf(func(node *corev1.Node) bool { return node.Spec.Unschedulable })
}

func (w *world) annotated(key string) string {
	return w.namesOf(func(node *corev1.Node) bool { return has(node, key) })
}

func (w *world) edit(name string, change func(*corev1.Node)) {
	node := w.node(name)
	change(node)
	require.NoError(w, w.api.Update(w.Context(), node))
}

func (w *world) annotate(name, key, value string) {
	w.edit(name, func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value) })
}

func (w *world) setCordon(name string, cordoned bool) {
	w.edit(name, func(node *corev1.Node) { node.Spec.Unschedulable = cordoned })
}

func (w *world) postStatus(name string, ready corev1.ConditionStatus) {
	node := w.node(name)
	node.Status.NodeInfo.BootID = w.hosts[name].bootID
	if old := node.Status.Conditions; len(old) == 0 || old[0].Status != ready {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.NewTime(w.now)}}
	}
	require.NoError(w, w.api.Status().Update(w.Context(), node))
}

// stage gives an image to the named hosts, or to all that are on.
func (w *world) stage(i image, names ...string) {
	for name, h := range w.hosts {
		if !h.off && (len(names) == 0 || slices.Contains(names, name)) {
			h.staged = i
			w.annotate(name, keyNeeded, w.now.Format(time.RFC3339))
		}
	}
}

func (w *world) boot(name string) {
	h := w.hosts[name]
	h.bootID, h.off = string(uuid.NewUUID()), false
	if h.staged != fallsBack {
		h.running = h.staged
		w.edit(name, func(node *corev1.Node) { delete(node.Annotations, keyNeeded) })
	}
	if h.running == breaksNode {
		w.postStatus(name, corev1.ConditionFalse)
	} else {
		w.postStatus(name, corev1.ConditionTrue)
	}
}

// advance moves each host on by a tick. A drain takes one, and so does a boot.
func (w *world) advance() {
	w.now = w.now.Add(tick)
	var wave []string
	for _, node := range w.nodes() {
		switch h := w.hosts[node.Name]; {
		case h.off && h.staged == neverBoots:
		case h.off:
			w.boot(node.Name)
		case h.draining:
			assert.True(w, node.Spec.Unschedulable, "%s lost its cordon during the drain", node.Name)
			h.draining, h.off = false, true
			w.postStatus(node.Name, corev1.ConditionUnknown)
		case node.Annotations[keyRequested] == h.bootID:
			assert.True(w, node.Spec.Unschedulable, "%s has a request, and no cordon", node.Name)
			h.draining, wave = true, append(wave, node.Name)
		}
	}
	if len(wave) > 0 {
		w.waves = append(w.waves, strings.Join(wave, " "))
	}
}

func (w *world) pass() error {
	w.log.Reset()
	return w.controller.reconcile(w.Context())
}

// run lets the controller and the hosts take turns.
func (w *world) run(d time.Duration) {
	for range d / tick {
		require.NoError(w, w.pass())
		w.advance()
	}
}

// assertBlocked checks that the latest pass told a person what is wrong, and what to do.
func (w *world) assertBlocked(pool, reason, mention string) {
	w.Helper()
	assert.Regexp(w, `level=ERROR msg=".*`+mention+`.*" pool=`+pool+` reason=`+reason+` remedy="\w`, w.log.String())
}

func (w *world) assertFinished() {
	w.Helper()
	assert.Empty(w, w.cordoned(), "cordoned")
	for _, key := range []string{keyNeeded, keyRequested, keyStartedAt} {
		assert.Empty(w, w.annotated(key), key)
	}
	assert.Empty(w, w.log.String())
}
