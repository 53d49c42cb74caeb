package main

import (
	"cmp"
	"context"
	"slices"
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
	backoff     backoff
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
	plan, err := r.plan(v)
	if err != nil {
		return ctrl.Result{}, r.reportInvalid(ctx, v, err) // only an edit can help, so there is no retry
	}
	if !plan.Paused && !plan.Deleting {
		if err := r.noteInitialized(ctx, v); err != nil {
			return ctrl.Result{}, err
		}
		if adopted, err := r.adopt(ctx, v, plan.Owned); adopted || err != nil {
			return ctrl.Result{}, err
		}
		r.backoff.try(request, now, func() error { return r.provision(ctx, v) })
	}

	failure := r.backoff.at(request, now)
	plan.CannotCreate = cmp.Or(plan.CannotCreate, failure.why)
	step, err := plan.Next(now)
	if err != nil {
		return ctrl.Result{}, r.reportInvalid(ctx, v, err)
	}
	switch step.Action {
	case rollout.Create:
		if err = r.create(ctx, v, step); err != nil && !apierrors.IsConflict(err) {
			r.backoff.fail(request, now, err)
		}
	case rollout.Delete:
		err = r.delete(ctx, v, step)
	default: // there is only something to report
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := r.reportStep(ctx, v, step, failure.why); err != nil {
		return ctrl.Result{}, err
	}
	return requeueAt(now, step.RecheckAt, failure.until), nil
}

// requeueAt takes the earliest of the times that are not zero.
func requeueAt(now time.Time, times ...time.Time) (result ctrl.Result) {
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) > 0 {
		result.RequeueAfter = slices.MinFunc(times, time.Time.Compare).Sub(now)
	}
	return result
}

// plan adds what this controller has stored to what Cluster API's objects say.
func (r *reconciler) plan(v *view) (rollout.ControlPlane, error) {
	plan, err := v.KubeadmControlPlane(v.kcp)
	if err != nil {
		return plan, err
	}
	for _, m := range plan.Owned {
		if config, ok := m.Annotations[configAnnotation]; ok {
			m.Outdated = config != v.config
		}
	}
	plan.JoinTimeout = r.joinTimeout
	plan.NeverInitialized = plan.NeverInitialized && !v.wasInitialized()
	plan.Setbacks, err = v.setbacks()
	return plan, err
}
