package main

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/machinepolicy/machinepolicy/rollout"
)

// A cache that misses a deletion but shows a change in health makes any stateless
// policy pick a second victim. So before it creates or deletes a Machine, the
// controller names it in this annotation of the control plane, and it takes no other
// step until the cache and the API server agree about that Machine.
// Being stored, the name outlives a restart.
const lastWriteAnnotation = "example.com/last-write"

// announceWrite also stores the step's records. It fails with a conflict if the view's
// control plane is stale, and with it the name that showsLastWrite checked.
func (r *reconciler) announceWrite(ctx context.Context, v *view, step rollout.Step, machine string) error {
	if err := v.setRecords(step); err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&v.kcp.ObjectMeta, lastWriteAnnotation, machine)
	return r.client.Update(ctx, v.kcp)
}

// showsLastWrite is also true if the write never happened.
func (r *reconciler) showsLastWrite(ctx context.Context, v *view) (bool, error) {
	name, ok := v.kcp.Annotations[lastWriteAnnotation]
	if !ok {
		return true, nil
	}
	cached := slices.IndexFunc(v.Machines, func(m clusterv1.Machine) bool { return m.Name == name })
	var live clusterv1.Machine
	switch err := r.live.Get(ctx, client.ObjectKey{Namespace: v.kcp.Namespace, Name: name}, &live); {
	case apierrors.IsNotFound(err):
		return cached < 0, nil
	case err != nil:
		return false, err
	}
	return cached >= 0 && v.Machines[cached].DeletionTimestamp.IsZero() == live.DeletionTimestamp.IsZero(), nil
}
