package main

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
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

// create makes only the Machine. Its other objects follow in provision, so none is left over if this fails.
func (r *reconciler) create(ctx context.Context, v *view, step rollout.Step) error {
	name, template := machineName(v.kcp.Name), v.kcp.Spec.MachineTemplate.Spec.InfrastructureRef
	m := &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Name:            name,
			Namespace:       v.kcp.Namespace,
			Labels:          map[string]string{clusterv1.ClusterNameLabel: v.Cluster.Name, clusterv1.MachineControlPlaneLabel: ""},
			Annotations:     map[string]string{configAnnotation: v.config, etcdHook: ""},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(v.kcp, controlplanev1.GroupVersion.WithKind("KubeadmControlPlane"))},
		},
		Spec: clusterv1.MachineSpec{
			ClusterName: v.Cluster.Name, Version: v.kcp.Spec.Version, FailureDomain: step.Domains[0],
			InfrastructureRef: reference{APIGroup: template.APIGroup, Kind: strings.TrimSuffix(template.Kind, clusterv1.TemplateSuffix), Name: name},
			Bootstrap:         clusterv1.Bootstrap{ConfigRef: reference{APIGroup: bootstrapv1.GroupVersion.Group, Kind: "KubeadmConfig", Name: name}},
		},
	}
	if record, ok := v.kcp.Annotations[controlplanev1.RemediationInProgressAnnotation]; ok {
		m.Annotations[controlplanev1.RemediationForAnnotation] = record
	}
	if err := r.announceWrite(ctx, v, step, name); err != nil {
		return err
	}
	return r.client.Create(ctx, m)
}

type reference = clusterv1.ContractVersionedObjectReference

// machineName is short enough for a host name and for a label's value.
func machineName(owner string) string {
	suffix := "-" + rand.String(5)
	return strings.TrimRight(owner[:min(len(owner), validation.DNS1123LabelMaxLength-len(suffix))], ".-") + suffix
}

func (r *reconciler) delete(ctx context.Context, v *view, step rollout.Step) error {
	victims, err := capi.Lookup(v.Machines, step.Machines...)
	if err != nil {
		return err
	}
	victim := victims[0]
	if err := r.announceWrite(ctx, v, step, victim.Name); err != nil {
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
