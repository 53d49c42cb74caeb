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
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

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
			ClusterName: v.cluster.Name, Version: v.kcp.Spec.Version, FailureDomain: v.Step.Domains[0],
			InfrastructureRef: reference{APIGroup: template.APIGroup, Kind: strings.TrimSuffix(template.Kind, clusterv1.TemplateSuffix), Name: name},
			Bootstrap:         clusterv1.Bootstrap{ConfigRef: reference{APIGroup: bootstrapv1.GroupVersion.Group, Kind: "KubeadmConfig", Name: name}},
		},
	}
	annotations.AddAnnotations(m, v.Records.Machine)
	return r.client.Create(ctx, m)
}

type reference = clusterv1.ContractVersionedObjectReference

// machineName is short enough for a host name and for a label's value.
func machineName(owner string) string {
	suffix := "-" + rand.String(5)
	return strings.TrimRight(owner[:min(len(owner), validation.DNS1123LabelMaxLength-len(suffix))], ".-") + suffix
}

// adopt takes over a Machine that another controller made.
// If that controller found it up to date, it counts as made from today's configuration.
func (r *reconciler) adopt(ctx context.Context, v *view, m *clusterv1.Machine) error {
	config, upToDate := v.config, clusterv1.MachineUpToDateCondition
	if m.Spec.Version != v.kcp.Spec.Version || conditions.IsFalse(m, upToDate) && conditions.GetReason(m, upToDate) != clusterv1.MachineUpToDateUpdatingReason {
		config = "earlier"
	}
	patch := client.MergeFromWithOptions(m.DeepCopy(), client.MergeFromWithOptimisticLock{})
	// Nobody would lift the other controller's hook, so ours takes its place.
	delete(m.Annotations, controlplanev1.PreTerminateHookCleanupAnnotation)
	annotations.AddAnnotations(m, map[string]string{configAnnotation: config, etcdHook: ""})
	return r.client.Patch(ctx, m, patch)
}
