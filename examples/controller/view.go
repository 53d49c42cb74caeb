package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/machinepolicy/machinepolicy/capi"
)

// configAnnotation, on a Machine, identifies the configuration that it was made from.
const configAnnotation = "example.com/config"

// A view is a control plane and its cluster as the cache showed them. One reconcile has one view.
type view struct {
	capi.Objects
	kcp    *controlplanev1.KubeadmControlPlane
	config string // of the machines it wants
}

// look returns nil if the control plane is gone, or its cluster is not ready for machines.
func (r *reconciler) look(ctx context.Context, request ctrl.Request) (*view, error) {
	kcp := new(controlplanev1.KubeadmControlPlane)
	if err := r.client.Get(ctx, request.NamespacedName, kcp); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	cluster, err := util.GetOwnerCluster(ctx, r.client, kcp.ObjectMeta)
	if cluster == nil || !ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false) {
		return nil, client.IgnoreNotFound(err)
	}
	var machines clusterv1.MachineList
	if err := r.client.List(ctx, &machines, client.InNamespace(kcp.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.Name}); err != nil {
		return nil, err
	}
	config, err := configOf(kcp.Spec)
	if err != nil {
		return nil, err
	}
	return &view{capi.Objects{Cluster: cluster, Machines: machines.Items}, kcp, config}, nil
}

// configOf hashes the parts of a spec that only a new machine can take up.
func configOf(spec controlplanev1.KubeadmControlPlaneSpec) (string, error) {
	data, err := json.Marshal(controlplanev1.KubeadmControlPlaneSpec{
		Version: spec.Version, KubeadmConfigSpec: spec.KubeadmConfigSpec,
		MachineTemplate: controlplanev1.KubeadmControlPlaneMachineTemplate{Spec: controlplanev1.KubeadmControlPlaneMachineTemplateSpec{
			InfrastructureRef: spec.MachineTemplate.Spec.InfrastructureRef,
		}},
	})
	return fmt.Sprintf("%.8x", sha256.Sum256(data)), err
}

// controlPlaneOf finds the control plane of a Cluster, or of a Machine's cluster.
func (r *reconciler) controlPlaneOf(ctx context.Context, o client.Object) []ctrl.Request {
	key := client.ObjectKeyFromObject(o)
	if m, ok := o.(*clusterv1.Machine); ok {
		key.Name = m.Spec.ClusterName
	}
	var cluster clusterv1.Cluster
	if r.client.Get(ctx, key, &cluster) != nil || cluster.Spec.ControlPlaneRef.Kind != "KubeadmControlPlane" {
		return nil
	}
	key.Name = cluster.Spec.ControlPlaneRef.Name
	return []ctrl.Request{{NamespacedName: key}}
}
