package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/test/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	oldVersion, newVersion = "v1.33.0", "v1.34.0"
	badVersion             = "v1.34.0-bad" // its API server never starts

	patience = 2 * time.Minute // only a failing test waits this long
)

// A world is one cluster, in a namespace of its own, whose machines the test plays.
type world struct {
	*testing.T
	server    *rest.Config
	client    client.Client // has no cache
	namespace string
	wire      *wire
	etcd      *fakeEtcd

	name       string // of the control plane
	deadDomain string // where no machine comes up
	stop       func()

	poll, joinTimeout, grace, minReady time.Duration // for the next start
}

// newWorld returns a cluster with three failure domains and no machines, and no controller yet.
func newWorld(t *testing.T, server *rest.Config, replicas int32) *world {
	return newNamedWorld(t, server, "cp", replicas)
}

func newNamedWorld(t *testing.T, server *rest.Config, name string, replicas int32) *world {
	c, err := client.New(server, client.Options{Scheme: managerOptions("").Scheme})
	require.NoError(t, err)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, c.Create(t.Context(), namespace))
	w := &world{T: t, server: server, client: client.NewNamespacedClient(c, namespace.Name), namespace: namespace.Name, wire: newWire(), name: name}
	// Unless a test asks, no poll hides a missing requeue, and no rollout waits five minutes for a warm-up.
	w.etcd, w.poll, w.minReady = newFakeEtcd(), time.Hour, -1

	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "demo"}}
	cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: controlplanev1.GroupVersion.Group, Kind: "KubeadmControlPlane", Name: name}
	require.NoError(t, w.client.Create(t.Context(), cluster))
	cluster.Status.Initialization.InfrastructureProvisioned = new(true)
	for _, domain := range []string{"a", "b", "c"} {
		cluster.Status.FailureDomains = append(cluster.Status.FailureDomains, clusterv1.FailureDomain{Name: domain, ControlPlane: new(true)})
	}
	require.NoError(t, w.client.Status().Update(t.Context(), cluster))

	template := builder.InfrastructureMachineTemplate(w.namespace, "cp").WithSpecFields(map[string]any{"spec.template.spec.size": "large"}).Build()
	require.NoError(t, w.client.Create(t.Context(), template))
	kcp := &controlplanev1.KubeadmControlPlane{ObjectMeta: metav1.ObjectMeta{
		Name: name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cluster, clusterv1.GroupVersion.WithKind("Cluster"))},
	}}
	kcp.Spec.Replicas, kcp.Spec.Version = &replicas, oldVersion
	kcp.Spec.MachineTemplate.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{APIGroup: builder.InfrastructureGroupVersion.Group, Kind: template.GetKind(), Name: "cp"}
	require.NoError(t, w.client.Create(t.Context(), kcp))
	return w
}

func (w *world) start() {
	r := &reconciler{memberList: w.etcd.memberList, removeMember: w.etcd.remove, poll: w.poll, joinTimeout: w.joinTimeout, grace: w.grace, minReady: w.minReady}
	w.stop = startController(w.T, w.server, w.namespace, r, w.wire)
}

func (w *world) controlPlane() *controlplanev1.KubeadmControlPlane {
	kcp := new(controlplanev1.KubeadmControlPlane)
	require.NoError(w, w.client.Get(w.Context(), client.ObjectKey{Name: w.name}, kcp))
	return kcp
}

func (w *world) edit(change func(*controlplanev1.KubeadmControlPlaneSpec)) {
	require.NoError(w, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		kcp := w.controlPlane()
		change(&kcp.Spec)
		return w.client.Update(w.Context(), kcp)
	}))
}

func (w *world) setVersion(version string) {
	w.edit(func(spec *controlplanev1.KubeadmControlPlaneSpec) { spec.Version = version })
}

// machines returns them by name.
func (w *world) machines() []clusterv1.Machine {
	var list clusterv1.MachineList
	require.NoError(w, w.client.List(w.Context(), &list))
	return list.Items
}

func (w *world) machine(name string) *clusterv1.Machine {
	m := new(clusterv1.Machine)
	require.NoError(w, w.client.Get(w.Context(), client.ObjectKey{Name: name}, m))
	return m
}

func (w *world) names() []string {
	return each(w.machines(), func(m clusterv1.Machine) string { return m.Name })
}

// infrastructure returns the names of the infrastructure machines, and configs those of the bootstrap configs.
func (w *world) infrastructure() []string {
	return w.namesOf(builder.InfrastructureGroupVersion.WithKind(builder.GenericInfrastructureMachineKind))
}

func (w *world) configs() []string {
	return w.namesOf(bootstrapv1.GroupVersion.WithKind("KubeadmConfig"))
}

func (w *world) namesOf(kind schema.GroupVersionKind) []string {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind)
	require.NoError(w, w.client.List(w.Context(), &list))
	return each(list.Items, func(o metav1.PartialObjectMetadata) string { return o.Name })
}

// patch merges JSON into an object.
func (w *world) patch(o client.Object, format string, args ...any) {
	require.NoError(w, w.client.Patch(w.Context(), o, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

// layout returns each machine's domain and version, sorted.
func (w *world) layout() []string {
	return each(w.machines(), func(m clusterv1.Machine) string { return m.Spec.FailureDomain + " " + m.Spec.Version })
}

// events returns each event's type and reason, sorted.
func (w *world) events() []string {
	var list eventsv1.EventList
	require.NoError(w, w.client.List(w.Context(), &list))
	return each(list.Items, func(e eventsv1.Event) string { return e.Type + " " + e.Reason })
}

func each[T any](items []T, describe func(T) string) []string {
	var all []string
	for _, item := range items {
		all = append(all, describe(item))
	}
	slices.Sort(all)
	return all
}

// condition is zero until the controller has seen the latest spec.
func (w *world) condition() metav1.Condition {
	kcp := w.controlPlane()
	if c := meta.FindStatusCondition(kcp.Status.Conditions, settledCondition); c != nil && c.ObservedGeneration == kcp.Generation {
		return *c
	}
	return metav1.Condition{}
}

func (w *world) await(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("never saw %s; the machines are %q, and the condition is %+v", what, w.layout(), w.condition())
		}
	}
}

func (w *world) awaitMessage(part string) {
	w.Helper()
	w.await("the message "+part, func() bool { return strings.Contains(w.condition().Message, part) })
}

// playUntil plays the machines until the condition has the given reason.
func (w *world) playUntil(reason string) {
	w.Helper()
	w.await(fmt.Sprint("reason ", reason), func() bool { return !w.play() && w.condition().Reason == reason })
}

// playUntilReplaced plays the machines until the named one is gone, and all is settled.
func (w *world) playUntilReplaced(name string) {
	w.Helper()
	w.await("the end of "+name, func() bool {
		return !w.play() && !slices.Contains(w.names(), name) && w.condition().Reason == "Settled"
	})
}
