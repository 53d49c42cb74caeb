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

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/rollout"
)

type reconciler struct {
	client      client.Client // reads from the cache
	live        client.Client // reads from the API server
	events      events.EventRecorder
	backoff     backoff
	joinTimeout time.Duration // zero for the library's default
}

func (r *reconciler) register(manager ctrl.Manager) error {
	live, err := client.New(manager.GetConfig(), client.Options{Scheme: manager.GetScheme()})
	if err != nil {
		return err
	}
	r.client, r.live, r.events = manager.GetClient(), live, manager.GetEventRecorder("control-plane")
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
		return ctrl.Result{RequeueAfter: firstDelay}, nil // no fault: another write came first
	}
	return result, err
}

func (r *reconciler) reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	now := time.Now()
	v, err := r.ask(ctx, r.client, request, now)
	if v == nil {
		return ctrl.Result{}, err
	}
	if v.isActive() {
		if adopted, err := r.adopt(ctx, v); adopted || err != nil {
			return ctrl.Result{}, err
		}
		r.backoff.try(request, now, func() error { return r.provision(ctx, v) })
	}

	// Ask twice. A cache that misses a deletion gives a second victim, so only a step from the API server
	// is carried out. That does not cover a request that is still in flight, or two leaders at once.
	if v.step.Action == rollout.Create || v.step.Action == rollout.Delete || v.hasNewRecords() {
		if v, err = r.ask(ctx, r.live, request, now); v == nil {
			return ctrl.Result{}, err
		}
	}
	if v.invalid != nil {
		return ctrl.Result{}, r.reportInvalid(ctx, v) // only an edit can help, so there is no retry
	}
	if err := r.carryOut(ctx, request, v, now); err != nil {
		return ctrl.Result{}, err
	}
	failure := r.backoff.at(request, now)
	if err := r.reportStep(ctx, v, failure.why); err != nil {
		return ctrl.Result{}, err
	}
	return requeueAt(now, v.step.RecheckAt, failure.until), nil
}

// ask looks and decides, and writes nothing. Its view is nil if that of look is.
func (r *reconciler) ask(ctx context.Context, from client.Client, request ctrl.Request, now time.Time) (*view, error) {
	v, err := look(ctx, from, request)
	if v != nil {
		v.invalid = r.decide(v, r.backoff.at(request, now).why, now)
	}
	return v, err
}

// decide fills in the view's plan, step and records.
func (r *reconciler) decide(v *view, createFailure string, now time.Time) (err error) {
	if v.converted, err = convertOldRecords(v.kcp.Annotations); err != nil {
		return err
	}
	objects, err := anycapi.Read(v.cluster, v.machines)
	if err != nil {
		return err
	}
	if v.plan, err = objects.ControlPlane(v.kcp, now); err != nil {
		return err
	}
	for _, m := range v.plan.Owned {
		if config, ok := m.Annotations[configAnnotation]; ok {
			m.Outdated = config != v.config
		}
	}
	v.plan.RequireMembers = false // this controller does not talk to etcd
	v.plan.JoinTimeout, v.plan.CannotCreate = r.joinTimeout, cmp.Or(v.plan.CannotCreate, createFailure)
	if v.step, err = v.plan.Next(now); err != nil {
		return err
	}
	v.records, err = objects.Records(v.kcp, v.step)
	return err
}

func (r *reconciler) carryOut(ctx context.Context, request ctrl.Request, v *view, now time.Time) error {
	err := r.storeRecords(ctx, v)
	switch {
	case err != nil:
	case v.step.Action == rollout.Create:
		if err = r.create(ctx, v); err != nil {
			r.backoff.fail(request, now, err)
		}
	case v.step.Action == rollout.Delete:
		err = r.delete(ctx, v)
	}
	return err
}

// requeueAt takes the earliest of the times that are not zero.
func requeueAt(now time.Time, times ...time.Time) (result ctrl.Result) {
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) > 0 {
		result.RequeueAfter = slices.MinFunc(times, time.Time.Compare).Sub(now)
	}
	return result
}
