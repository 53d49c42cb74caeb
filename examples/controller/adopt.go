package main

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/machinepolicy/machinepolicy/machine"
)

// adopt takes over one Machine that another controller made, and reports whether there was one.
// If that controller found it up to date, it counts as made from today's configuration.
func (r *reconciler) adopt(ctx context.Context, v *view) (bool, error) {
	owned := v.plan.Owned
	i := slices.IndexFunc(owned, func(s *machine.Snapshot) bool { return s.Annotations[configAnnotation] == "" })
	if i < 0 {
		return false, nil
	}
	m, config := v.machine(owned[i]), v.config
	if owned[i].Outdated || m.Spec.Version != v.kcp.Spec.Version {
		config = "earlier"
	}
	patch := client.MergeFromWithOptions(m.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataAnnotation(&m.ObjectMeta, configAnnotation, config)
	// Nobody would lift the other controller's hook, so ours takes its place.
	delete(m.Annotations, controlplanev1.PreTerminateHookCleanupAnnotation)
	m.Annotations[etcdHook] = ""
	return true, r.client.Patch(ctx, m, patch)
}
