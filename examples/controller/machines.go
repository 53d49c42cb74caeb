package main

import (
	"context"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// etcdHook keeps a deleted Machine running until the provider has removed its etcd
// member, if it has one, and then the hook. The value names the Machine to hand
// etcd leadership to.
const etcdHook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/etcd-member"

// create makes only the Machine. Its other objects follow in provision, so none is left over if this fails.
func (r *reconciler) create(ctx context.Context, v *view) error {
	name, template := machineName(v.kcp.Name), v.kcp.Spec.MachineTemplate.Spec.InfrastructureRef
	m := &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Name:            name,
			Namespace:       v.kcp.Namespace,
			Labels:          map[string]string{clusterv1.ClusterNameLabel: v.cluster.Name, clusterv1.MachineControlPlaneLabel: ""},
			Annotations:     map[string]string{configAnnotation: v.config, etcdHook: ""},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(v.kcp, controlplanev1.GroupVersion.WithKind("KubeadmControlPlane"))},
		},
		Spec: clusterv1.MachineSpec{
			ClusterName: v.cluster.Name, Version: v.kcp.Spec.Version, FailureDomain: v.step.Domains[0],
			InfrastructureRef: reference{APIGroup: template.APIGroup, Kind: strings.TrimSuffix(template.Kind, clusterv1.TemplateSuffix), Name: name},
			Bootstrap:         clusterv1.Bootstrap{ConfigRef: reference{APIGroup: bootstrapv1.GroupVersion.Group, Kind: "KubeadmConfig", Name: name}},
		},
	}
	maps.Copy(m.Annotations, v.records.Machine)
	return r.client.Create(ctx, m)
}

type reference = clusterv1.ContractVersionedObjectReference

// machineName is short enough for a host name and for a label's value.
func machineName(owner string) string {
	suffix := "-" + rand.String(5)
	return strings.TrimRight(owner[:min(len(owner), validation.DNS1123LabelMaxLength-len(suffix))], ".-") + suffix
}

func (r *reconciler) delete(ctx context.Context, v *view) error {
	victim := v.machine(v.step.Machines[0])
	if v.step.Successor != nil {
		patch := client.MergeFrom(victim.DeepCopy())
		metav1.SetMetaDataAnnotation(&victim.ObjectMeta, etcdHook, v.step.Successor.Name)
		if err := r.client.Patch(ctx, victim, patch); err != nil {
			return err
		}
	}
	return r.client.Delete(ctx, victim, client.Preconditions{UID: &victim.UID})
}
