// Package fromv1beta1 converts Cluster API v1beta1 objects to v1beta2, for
// package capi to read.
//
// It calls the API module's own conversions and carries over what those drop and
// a plan needs. References to other objects, other than owner references,
// are dropped, so a result must not be written back to an API server. A result
// shares memory with its input. Its apiVersion stays v1beta1, since some rules depend
// on that. Every function returns an error for nil.
//
// The package stands apart so that capi keeps building once Cluster API drops v1beta1.
//
// Deprecated: Give v1beta1 objects to package anycapi, which reads them as they are.
package fromv1beta1

import (
	"fmt"

	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
	controlplanev1beta1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Cluster converts a Cluster.
func Cluster(in *clusterv1beta1.Cluster) (*clusterv1.Cluster, error) {
	out, err := convert(in, clusterv1beta1.Convert_v1beta1_Cluster_To_v1beta2_Cluster)
	if err == nil {
		out.Status.Initialization.InfrastructureProvisioned = new(in.Status.InfrastructureReady)
		out.Status.Initialization.ControlPlaneInitialized = new(in.Status.ControlPlaneReady)
	}
	return out, err
}

// KubeadmControlPlane converts a KubeadmControlPlane.
func KubeadmControlPlane(in *controlplanev1beta1.KubeadmControlPlane) (*controlplanev1.KubeadmControlPlane, error) {
	out, err := convert(in, controlplanev1beta1.Convert_v1beta1_KubeadmControlPlane_To_v1beta2_KubeadmControlPlane)
	if err == nil {
		out.APIVersion = controlplanev1beta1.GroupVersion.String()
		out.Status.Initialization.ControlPlaneInitialized = new(in.Status.Initialized)
	}
	return out, err
}

// Machine converts a Machine.
func Machine(in *clusterv1beta1.Machine) (*clusterv1.Machine, error) {
	out, err := convert(in, clusterv1beta1.Convert_v1beta1_Machine_To_v1beta2_Machine)
	if err == nil {
		out.Status.Initialization.BootstrapDataSecretCreated = new(in.Status.BootstrapReady)
		out.Status.Initialization.InfrastructureProvisioned = new(in.Status.InfrastructureReady)
	}
	return out, err
}

// MachineSet converts a MachineSet.
func MachineSet(in *clusterv1beta1.MachineSet) (*clusterv1.MachineSet, error) {
	return convert(in, clusterv1beta1.Convert_v1beta1_MachineSet_To_v1beta2_MachineSet)
}

// MachineDeployment converts a MachineDeployment.
func MachineDeployment(in *clusterv1beta1.MachineDeployment) (*clusterv1.MachineDeployment, error) {
	out, err := convert(in, clusterv1beta1.Convert_v1beta1_MachineDeployment_To_v1beta2_MachineDeployment)
	if err == nil {
		out.Spec.Template.Spec.MinReadySeconds = in.Spec.MinReadySeconds
	}
	return out, err
}

// MachineHealthCheck converts a MachineHealthCheck.
func MachineHealthCheck(in *clusterv1beta1.MachineHealthCheck) (*clusterv1.MachineHealthCheck, error) {
	return convert(in, clusterv1beta1.Convert_v1beta1_MachineHealthCheck_To_v1beta2_MachineHealthCheck)
}

func convert[In, Out any, P interface {
	*Out
	runtime.Object
}](in *In, generated func(*In, P, conversion.Scope) error) (P, error) {
	if in == nil {
		return nil, fmt.Errorf("fromv1beta1: the %T is nil", in)
	}
	out := P(new(Out))
	if err := generated(in, out, nil); err != nil {
		return nil, fmt.Errorf("fromv1beta1: %w", err)
	}
	out.GetObjectKind().SetGroupVersionKind(clusterv1beta1.GroupVersion.WithKind(""))
	return out, nil
}
