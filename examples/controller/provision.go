package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// isNew reports whether the Machine has no host yet, and is of the given configuration.
func isNew(m *clusterv1.Machine, config string) bool {
	return m.DeletionTimestamp.IsZero() && m.Spec.ProviderID == "" && !m.Status.NodeRef.IsDefined() && m.Annotations[configAnnotation] == config
}

// provision creates the infrastructure and bootstrap objects that a new Machine lacks. Cluster API
// waits for them. The Machine owns its objects from the start, so they cannot outlive it.
func (r *reconciler) provision(ctx context.Context, v *view, m *clusterv1.Machine) error {
	owner := metav1.NewControllerRef(m, clusterv1.GroupVersion.WithKind("Machine"))
	config := &bootstrapv1.KubeadmConfig{
		ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Spec.Bootstrap.ConfigRef.Name, Labels: m.Labels, OwnerReferences: []metav1.OwnerReference{*owner}},
		Spec:       v.kcp.Spec.KubeadmConfigSpec,
	}
	keepAsItIs := func() error { return nil }
	if _, err := controllerutil.CreateOrUpdate(ctx, r.live, config, keepAsItIs); err != nil {
		return err
	}

	if _, err := external.GetObjectFromContractVersionedRef(ctx, r.client, m.Spec.InfrastructureRef, m.Namespace); !apierrors.IsNotFound(err) {
		return err
	}
	template, err := external.GetObjectFromContractVersionedRef(ctx, r.client, v.kcp.Spec.MachineTemplate.Spec.InfrastructureRef, m.Namespace)
	if err != nil {
		return err
	}
	ref := &corev1.ObjectReference{APIVersion: template.GetAPIVersion(), Kind: template.GetKind(), Namespace: m.Namespace, Name: template.GetName()}
	_, _, err = external.CreateFromTemplate(ctx, &external.CreateFromTemplateInput{
		Client: r.client, TemplateRef: ref,
		Namespace: m.Namespace, Name: m.Spec.InfrastructureRef.Name, ClusterName: m.Spec.ClusterName, Labels: m.Labels, OwnerRef: owner,
	})
	return err
}
