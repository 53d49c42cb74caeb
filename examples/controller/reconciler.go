package main

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/machinepolicy/machinepolicy/rollout"
)

type reconciler struct {
	client      client.Client // reads from the cache
	live        client.Reader // reads from the API server
	events      events.EventRecorder
	joinTimeout time.Duration // zero for the library's default
}

func (r *reconciler) register(manager ctrl.Manager) error {
	r.client, r.live, r.events = manager.GetClient(), manager.GetAPIReader(), manager.GetEventRecorder("control-plane")
	// Not only the Machines that it owns matter to a control plane: a stray one blocks it.
	toControlPlane := handler.EnqueueRequestsFromMapFunc(r.controlPlaneOf)
	return ctrl.NewControllerManagedBy(manager).
		For(&controlplanev1.KubeadmControlPlane{}).
		Watches(&clusterv1.Machine{}, toControlPlane).
		Watches(&clusterv1.Cluster{}, toControlPlane).
		Complete(r)
}

// Reconcile takes one step.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	result, err := r.reconcile(ctx, request)
	if apierrors.IsConflict(err) {
		return ctrl.Result{}, nil // the cache is behind, and catching up will bring us back
	}
	return result, err
}

func (r *reconciler) reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	v, err := r.look(ctx, request)
	if v == nil {
		return ctrl.Result{}, err
	}
	if fresh, err := r.showsLastWrite(ctx, v); !fresh {
		return ctrl.Result{}, err
	}

	now := time.Now()
	step, err := r.decide(v, now)
	if err != nil {
		return ctrl.Result{}, r.reportInvalid(ctx, v, err) // only an edit can help, so there is no retry
	}
	switch step.Action {
	case rollout.Create:
		err = r.create(ctx, v, step)
	case rollout.Delete:
		err = r.delete(ctx, v, step)
	default: // there is only something to report
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := r.reportStep(ctx, v, step); err != nil || step.RecheckAt.IsZero() {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: step.RecheckAt.Sub(now)}, nil
}

func (r *reconciler) decide(v *view, now time.Time) (rollout.Step, error) {
	plan, err := v.KubeadmControlPlane(v.kcp)
	if err != nil {
		return rollout.Step{}, err
	}
	for _, m := range plan.Owned {
		m.Outdated = m.Annotations[configAnnotation] != v.config
	}
	plan.JoinTimeout = r.joinTimeout
	return plan.Next(now)
}
