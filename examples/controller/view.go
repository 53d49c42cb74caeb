package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/collections"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// configAnnotation, on a Machine, identifies the configuration that it was made from.
const configAnnotation = "example.com/config"

// A view is one look at a control plane and its cluster, and what follows from it.
type view struct {
	now     time.Time
	kcp     *controlplanev1.KubeadmControlPlane
	cluster *clusterv1.Cluster
	owned   collections.Machines
	config  string // of the machines it wants
	backoff backoff

	anycapi.Decision
	converted bool  // kcp had an earlier version's records
	invalid   error // why there is no decision
}

func (v *view) isActive() bool {
	return v.invalid == nil && v.Step.Reason != rollout.ReasonPaused && v.Step.Reason != rollout.ReasonOwnerDeleting
}

// look reads and decides, and writes nothing. It returns nil if the control plane is gone, or its cluster is not ready for machines.
func (r *reconciler) look(ctx context.Context, from client.Client, request ctrl.Request) (_ *view, err error) {
	v := &view{now: time.Now(), kcp: new(controlplanev1.KubeadmControlPlane)}
	if err := from.Get(ctx, request.NamespacedName, v.kcp); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	v.cluster, err = util.GetOwnerCluster(ctx, from, v.kcp.ObjectMeta)
	if v.cluster == nil || !ptr.Deref(v.cluster.Status.Initialization.InfrastructureProvisioned, false) {
		return nil, client.IgnoreNotFound(err)
	}
	machines, err := collections.GetFilteredMachinesForCluster(ctx, from, v.cluster)
	if err != nil {
		return nil, err
	}
	v.owned = machines.Filter(func(m *clusterv1.Machine) bool { return metav1.IsControlledBy(m, v.kcp) })
	v.config, v.backoff = configOf(v.kcp.Spec), r.backoffOf(v)
	if v.converted, v.invalid = convertOldRecords(v.kcp.Annotations); v.invalid == nil {
		v.Decision, v.invalid = r.decide(ctx, v, machines)
	}
	return v, nil
}

func (r *reconciler) decide(ctx context.Context, v *view, machines collections.Machines) (anycapi.Decision, error) {
	objects, err := anycapi.Read(v.cluster, machines)
	if err != nil {
		return anycapi.Decision{}, err
	}
	return objects.Decide(v.kcp, v.now, anycapi.Hooks{
		Outdated: func(name string) bool {
			return cmp.Or(machines[name].Annotations[configAnnotation], v.config) != v.config
		},
		Members: func() ([]health.Member, error) { return r.members(ctx, v) },
		AdjustControlPlane: func(plan *rollout.ControlPlane) {
			plan.JoinTimeout, plan.Grace, plan.MinReady, plan.CannotCreate = r.joinTimeout, r.grace, r.minReady, cmp.Or(plan.CannotCreate, v.backoff.why)
		},
	})
}

// configOf hashes the parts of a spec that only a new machine can take up.
func configOf(spec controlplanev1.KubeadmControlPlaneSpec) string {
	data, _ := json.Marshal(controlplanev1.KubeadmControlPlaneSpec{ // cannot fail: it came as JSON
		Version: spec.Version, KubeadmConfigSpec: spec.KubeadmConfigSpec,
		MachineTemplate: controlplanev1.KubeadmControlPlaneMachineTemplate{Spec: controlplanev1.KubeadmControlPlaneMachineTemplateSpec{
			InfrastructureRef: spec.MachineTemplate.Spec.InfrastructureRef,
		}},
	})
	return fmt.Sprintf("%.8x", sha256.Sum256(data))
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
