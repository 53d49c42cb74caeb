package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
)

// provision creates the infrastructure and bootstrap objects of a new Machine, and points it to them.
func (r *reconciler) provision(ctx context.Context, kcp *controlplanev1.KubeadmControlPlane, m *clusterv1.Machine) error {
	// The control plane owns them, without controlling them, until the Machine does.
	owner := m.OwnerReferences[0]
	owner.Controller = nil

	template, err := external.GetObjectFromContractVersionedRef(ctx, r.client, kcp.Spec.MachineTemplate.Spec.InfrastructureRef, m.Namespace)
	if err != nil {
		return err
	}
	ref := &corev1.ObjectReference{APIVersion: template.GetAPIVersion(), Kind: template.GetKind(), Namespace: m.Namespace, Name: template.GetName()}
	_, m.Spec.InfrastructureRef, err = external.CreateFromTemplate(ctx, &external.CreateFromTemplateInput{
		Client: r.client, TemplateRef: ref,
		Namespace: m.Namespace, Name: m.Name, ClusterName: m.Spec.ClusterName, Labels: m.Labels, OwnerRef: &owner,
	})
	if err != nil {
		return err
	}
	m.Spec.Bootstrap.ConfigRef = clusterv1.ContractVersionedObjectReference{APIGroup: bootstrapv1.GroupVersion.Group, Kind: "KubeadmConfig", Name: m.Name}
	return r.client.Create(ctx, &bootstrapv1.KubeadmConfig{
		ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, Labels: m.Labels, OwnerReferences: []metav1.OwnerReference{owner}},
		Spec:       kcp.Spec.KubeadmConfigSpec,
	})
}
