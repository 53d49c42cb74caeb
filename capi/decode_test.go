package capi_test

import (
	"encoding/json"
	"path"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	controlplanev1beta1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/randfill"

	"github.com/machinepolicy/machinepolicy/anycapi"
)

// This tests anycapi, whose own module cannot import the real types.
func TestTypedObjectsDecodeAsTheirJSONDoes(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.2).NumElements(0, 3).Funcs(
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
	for group, objects := range map[string][]runtime.Object{
		"":                              {&corev1.Node{}},
		"controlplane.cluster.x-k8s.io": {&kubeadm{}, &controlplanev1beta1.KubeadmControlPlane{}},
		"cluster.x-k8s.io": {
			&clusterv1.Cluster{}, &clusterv1.Machine{}, &clusterv1.MachineSet{}, &clusterv1.MachineDeployment{}, &clusterv1.MachineHealthCheck{},
			&clusterv1beta1.Cluster{}, &clusterv1beta1.Machine{}, &clusterv1beta1.MachineSet{}, &clusterv1beta1.MachineDeployment{}, &clusterv1beta1.MachineHealthCheck{},
		},
	} {
		for _, empty := range objects {
			goType := reflect.TypeOf(empty).Elem()
			for i := range 50 {
				object := empty.DeepCopyObject()
				filler.Fill(object)
				object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: path.Base(goType.PkgPath()), Kind: goType.Name()})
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
}
