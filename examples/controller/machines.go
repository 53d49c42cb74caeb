package main

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/machinepolicy/machinepolicy/capi"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// etcdHook keeps a deleted Machine running until the provider has removed its etcd
// member, if it has one, and then the hook. The value names the Machine to hand
// etcd leadership to.
const etcdHook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/etcd-member"

func (r *reconciler) create(ctx context.Context, v *view, step rollout.Step) error {
	m := &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Name:            v.kcp.Name + "-" + rand.String(5),
			Namespace:       v.kcp.Namespace,
			Labels:          map[string]string{clusterv1.ClusterNameLabel: v.Cluster.Name, clusterv1.MachineControlPlaneLabel: ""},
			Annotations:     map[string]string{configAnnotation: v.config, etcdHook: ""},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(v.kcp, controlplanev1.GroupVersion.WithKind("KubeadmControlPlane"))},
		},
		Spec: clusterv1.MachineSpec{ClusterName: v.Cluster.Name, Version: v.kcp.Spec.Version, FailureDomain: step.Domains[0]},
	}
	if record, ok := v.pendingRepair(); ok {
		m.Annotations[controlplanev1.RemediationForAnnotation] = record
	}
	if err := r.announceWrite(ctx, v, m.Name); err != nil {
		return err
	}
	if err := r.provision(ctx, v.kcp, m); err != nil {
		return err
	}
	return r.client.Create(ctx, m)
}

func (r *reconciler) delete(ctx context.Context, v *view, step rollout.Step) error {
	victims, err := capi.Lookup(v.Machines, step.Machines...)
	if err != nil {
		return err
	}
	victim := victims[0]
	if step.Repair {
		metav1.SetMetaDataAnnotation(&v.kcp.ObjectMeta, controlplanev1.RemediationInProgressAnnotation, capi.FormatAttempt(step.Attempt))
	} else if _, pending := v.pendingRepair(); !pending {
		delete(v.kcp.Annotations, controlplanev1.RemediationInProgressAnnotation) // before its replacement can go
	}
	if err := r.announceWrite(ctx, v, victim.Name); err != nil {
		return err
	}
	if step.Successor != nil {
		patch := client.MergeFrom(victim.DeepCopy())
		metav1.SetMetaDataAnnotation(&victim.ObjectMeta, etcdHook, step.Successor.Name)
		if err := r.client.Patch(ctx, victim, patch); err != nil {
			return err
		}
	}
	return r.client.Delete(ctx, victim, client.Preconditions{UID: &victim.UID})
}

// pendingRepair returns the record of the last repair, until its replacement exists.
func (v *view) pendingRepair() (string, bool) {
	record, ok := v.kcp.Annotations[controlplanev1.RemediationInProgressAnnotation]
	return record, ok && !slices.ContainsFunc(v.Machines, func(m clusterv1.Machine) bool {
		return m.Annotations[controlplanev1.RemediationForAnnotation] == record
	})
}
