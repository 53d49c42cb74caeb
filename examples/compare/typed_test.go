package main

import (
	"encoding/json"
	"path"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	controlplanev1beta1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta1" //nolint:staticcheck // anycapi still reads this version
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // anycapi still reads this version
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/randfill"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/machine"
)

// This file tests anycapi, whose own module cannot import the real types.

// realTypes has an empty object of each type that anycapi reads.
func realTypes() map[schema.GroupVersionKind]runtime.Object {
	types := map[schema.GroupVersionKind]runtime.Object{}
	for group, objects := range map[string][]runtime.Object{
		"":                              {&corev1.Node{}},
		"controlplane.cluster.x-k8s.io": {&controlplanev1.KubeadmControlPlane{}, &controlplanev1beta1.KubeadmControlPlane{}},
		"cluster.x-k8s.io": {
			&clusterv1.Cluster{}, &clusterv1.Machine{}, &clusterv1.MachineSet{}, &clusterv1.MachineDeployment{}, &clusterv1.MachineHealthCheck{},
			&clusterv1beta1.Cluster{}, &clusterv1beta1.Machine{}, &clusterv1beta1.MachineSet{}, &clusterv1beta1.MachineDeployment{}, &clusterv1beta1.MachineHealthCheck{},
		},
	} {
		for _, object := range objects {
			goType := reflect.TypeOf(object).Elem()
			types[schema.GroupVersionKind{Group: group, Version: path.Base(goType.PkgPath()), Kind: goType.Name()}] = object
		}
	}
	return types
}

// typed returns the item as a client does: in the Go type of its version, with a blank TypeMeta.
func typed(t require.TestingT, item unstructured.Unstructured) runtime.Object {
	data, err := item.MarshalJSON()
	require.NoError(t, err)
	object := realTypes()[item.GroupVersionKind()]
	require.NoError(t, json.Unmarshal(data, object))
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return object
}

func TestTypedObjectsDecodeAsTheirJSONDoes(t *testing.T) {
	newFiller := func() *randfill.Filler {
		return randfill.NewWithSeed(1).NilChance(0.2).NumElements(0, 3).Funcs(
			func(t *metav1.Time, c randfill.Continue) {
				if t != nil && c.Intn(5) > 0 {
					t.Time = time.Unix(c.Int63n(1<<32), c.Int63n(1e9)).In(time.FixedZone("", 3600))
				}
			},
			func(s *string, c randfill.Continue) { *s = []string{"", "a", "b", `"é<`}[c.Intn(4)] },
			// These hold raw JSON.
			func(*metav1.FieldsV1, randfill.Continue) {},
			func(*clusterv1.ClusterVariable, randfill.Continue) {},
			func(*clusterv1beta1.ClusterVariable, randfill.Continue) {},
		)
	}
	for kind, empty := range realTypes() {
		filler := newFiller()
		for i := range 50 {
			object := empty.DeepCopyObject()
			filler.Fill(object)
			object.GetObjectKind().SetGroupVersionKind(kind)
			text, err := json.Marshal(object)
			require.NoError(t, err)
			want, err := anycapi.Decode(text)
			require.NoError(t, err)

			if i%2 == 0 { // as a client returns it
				object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
			}
			got, err := anycapi.Decode(object)
			require.NoError(t, err)
			require.Equal(t, want, got, string(text))
		}
	}
}

func TestTypedObjectsAreNotChanged(t *testing.T) {
	var objects, before []any
	items := slices.Concat(itemsIn(t, "../explain/testdata/health-check.yaml"), itemsIn(t, "../explain/testdata/health-check.nodes.yaml"))
	for _, item := range items {
		objects, before = append(objects, typed(t, item)), append(before, typed(t, item))
	}
	read, err := anycapi.Read(objects)
	require.NoError(t, err)
	for i, item := range items {
		planOf(read, item.GetKind(), objects[i], recordedAt)
	}
	require.Equal(t, before, objects)
}

func TestLookupFindsATypedMachine(t *testing.T) {
	machines := objects([]*machine.Snapshot{healthy(0, "a", false), healthy(1, "a", false)})
	found, err := anycapi.Lookup(machines, healthy(1, "a", false))
	require.NoError(t, err)
	require.Len(t, found, 1)
	require.Same(t, &machines[1], found[0])
}

func TestDecodedObjectsShareNothing(t *testing.T) {
	items := itemsIn(t, "../explain/testdata/health-check.yaml")
	for _, item := range items {
		object := typed(t, item)
		got, err := anycapi.Decode(object)
		require.NoError(t, err)
		want, err := anycapi.Decode(item)
		require.NoError(t, err)

		wipe(reflect.ValueOf(object))
		for _, other := range items {
			_, err = anycapi.Decode(typed(t, other))
			require.NoError(t, err)
		}
		require.Equal(t, want, got, item.GetName())
	}
}

// wipe empties every map and slice in place.
func wipe(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		wipe(v.Elem())
	case reflect.Map, reflect.Slice:
		v.Clear()
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				wipe(value)
			}
		}
	}
}

// Run it with -race too.
func TestTypedObjectsAreReadFromSeveralGoroutines(t *testing.T) {
	var all sync.WaitGroup
	for _, item := range itemsIn(t, "../explain/testdata/health-check.yaml") {
		object := typed(t, item)
		want, err := anycapi.Decode(item)
		require.NoError(t, err)
		all.Go(func() {
			for range 20 {
				got, _ := anycapi.Decode(object)
				assert.Equal(t, want, got)
			}
		})
	}
	all.Wait()
}

func TestASnapshotOfATypedMachineTakesOneAllocation(t *testing.T) {
	machines := objects(slices.Repeat([]*machine.Snapshot{healthy(0, "a", false)}, 1_000))
	require.Less(t, testing.AllocsPerRun(5, func() { snapshotsOf(machines) }), 1_300.0, "with room for a reader that is not prepared yet")
}
