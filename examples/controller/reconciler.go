package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/events"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/machinepolicy/machinepolicy/rollout"
)

type reconciler struct {
	client   client.Client // reads from the cache
	live     client.Client // reads from the API server
	events   events.EventRecorder
	backoffs *cache.Expiring

	memberList   func(context.Context, *clusterv1.Machine) (*pb.MemberListResponse, error)
	removeMember func(ctx context.Context, m *clusterv1.Machine, successor string) error

	poll, joinTimeout, grace, minReady time.Duration // zero for the defaults
}

func (r *reconciler) register(manager ctrl.Manager) error {
	live, err := client.New(manager.GetConfig(), client.Options{Scheme: manager.GetScheme()})
	if err != nil {
		return err
	}
	r.client, r.live, r.events, r.backoffs = manager.GetClient(), live, manager.GetEventRecorder("control-plane"), cache.NewExpiring()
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
	v, err := r.look(ctx, r.client, request)
	if v == nil {
		return ctrl.Result{}, err
	}
	for _, m := range v.owned {
		switch {
		case !v.isActive():
		case m.Annotations[configAnnotation] == "":
			return ctrl.Result{}, r.adopt(ctx, v, m)
		case isNew(m, v.config) && v.backoff.why == "":
			if err := r.provision(ctx, v, m); err != nil {
				r.backOff(v, fmt.Errorf("provisioning %s: %w", m.Name, err))
			}
		}
	}

	// Ask twice. A cache that misses a deletion gives a second victim, so only a step from the API server
	// is carried out. That does not cover a request that is still in flight, or two leaders at once.
	if v.Step.Action == rollout.Create || v.Step.Action == rollout.Delete || v.hasNewRecords() || len(v.drained()) > 0 {
		if v, err = r.look(ctx, r.live, request); v == nil {
			return ctrl.Result{}, err
		}
	}
	if err := r.carryOut(ctx, v); err != nil {
		return ctrl.Result{}, err
	}
	// It polls too: no object changes when an etcd member dies.
	wakeUps := slices.DeleteFunc([]time.Time{v.now.Add(cmp.Or(r.poll, 30*time.Second)), v.Step.RecheckAt, v.backoff.until}, time.Time.IsZero)
	return ctrl.Result{RequeueAfter: slices.MinFunc(wakeUps, time.Time.Compare).Sub(v.now)}, nil
}

// carryOut stores the records first, so that a crash cannot leave a step without them.
func (r *reconciler) carryOut(ctx context.Context, v *view) error {
	if err := r.storeRecords(ctx, v); err != nil {
		return err
	}
	if err := r.writeOutcomes(ctx, v); err != nil {
		return err
	}
	switch v.Step.Action {
	case rollout.Create:
		if err := r.create(ctx, v); err != nil {
			r.backOff(v, err)
		}
	case rollout.Delete:
		victim := v.owned[v.Step.Machines[0].Name]
		if err := r.client.Delete(ctx, victim, client.Preconditions{UID: &victim.UID}); err != nil {
			return err
		}
	}
	return r.report(ctx, v, r.leave(ctx, v))
}
