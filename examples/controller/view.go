package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// configAnnotation, on a Machine, identifies the configuration that it was made from.
const configAnnotation = "example.com/config"

// A view is one look at a control plane and its cluster, and what follows from it.
type view struct {
	kcp      *controlplanev1.KubeadmControlPlane
	cluster  *clusterv1.Cluster
	machines []clusterv1.Machine
	config   string // of the machines it wants

	plan      rollout.ControlPlane
	step      rollout.Step
	records   anycapi.Records
	converted bool  // kcp had an earlier version's records
	invalid   error // why there is no step
}

func (v *view) isActive() bool { return v.invalid == nil && !v.plan.Paused && !v.plan.Deleting }

// machine returns the Machine of one of the plan's snapshots.
func (v *view) machine(s *machine.Snapshot) *clusterv1.Machine {
	return &v.machines[slices.IndexFunc(v.machines, func(m clusterv1.Machine) bool { return m.Name == s.Name })]
}

// look returns nil if the control plane is gone, or its cluster is not ready for machines.
func look(ctx context.Context, from client.Client, request ctrl.Request) (*view, error) {
	kcp := new(controlplanev1.KubeadmControlPlane)
	if err := from.Get(ctx, request.NamespacedName, kcp); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	cluster, err := util.GetOwnerCluster(ctx, from, kcp.ObjectMeta)
	if cluster == nil || !ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false) {
		return nil, client.IgnoreNotFound(err)
	}
	var machines clusterv1.MachineList
	if err := from.List(ctx, &machines, client.InNamespace(kcp.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.Name}); err != nil {
		return nil, err
	}
	config, err := configOf(kcp.Spec)
	if err != nil {
		return nil, err
	}
	return &view{kcp: kcp, cluster: cluster, machines: machines.Items, config: config}, nil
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
