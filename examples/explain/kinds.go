package main

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/capi/fromv1beta1"
)

// The kinds that are read.
const (
	kindCluster      = "Cluster"
	kindControlPlane = "KubeadmControlPlane"
	kindDeployment   = "MachineDeployment"
	kindSet          = "MachineSet"
	kindHealthCheck  = "MachineHealthCheck"
	kindMachine      = "Machine"
	kindNode         = "Node"
)

type decoder func(data []byte) (metav1.Object, error)

// decoders holds, for each kind, a decoder per version.
var decoders = map[schema.GroupKind]map[string]decoder{
	{Group: controlplanev1.GroupVersion.Group, Kind: kindControlPlane}: bothVersions(fromv1beta1.KubeadmControlPlane),

	{Group: clusterv1.GroupVersion.Group, Kind: kindCluster}:     bothVersions(fromv1beta1.Cluster),
	{Group: clusterv1.GroupVersion.Group, Kind: kindDeployment}:  bothVersions(fromv1beta1.MachineDeployment),
	{Group: clusterv1.GroupVersion.Group, Kind: kindSet}:         bothVersions(fromv1beta1.MachineSet),
	{Group: clusterv1.GroupVersion.Group, Kind: kindHealthCheck}: bothVersions(fromv1beta1.MachineHealthCheck),
	{Group: clusterv1.GroupVersion.Group, Kind: kindMachine}:     bothVersions(fromv1beta1.Machine),

	{Kind: kindNode}: {"v1": decode[corev1.Node]},
}

type objectPointer[T any] interface {
	*T
	metav1.Object
}

func decode[T any, P objectPointer[T]](data []byte) (metav1.Object, error) {
	object := P(new(T))
	return object, json.Unmarshal(data, object)
}

func bothVersions[Old, T any, P objectPointer[T]](convert func(*Old) (P, error)) map[string]decoder {
	return map[string]decoder{
		"v1beta2": decode[T, P],
		"v1beta1": func(data []byte) (metav1.Object, error) {
			var old Old
			if err := json.Unmarshal(data, &old); err != nil {
				return nil, err
			}
			return convert(&old)
		},
	}
}
