package capi

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/anycapi"
)

// Objects is what is known of one cluster. The lists may have more than is
// needed: an object belongs to the owner, in its namespace, that its controller
// reference names. Machines are always counted, because their owners' status lags.
type Objects struct {
	_ [0]func()

	// Cluster gives the failure domains, the pause and the readiness times.
	// If it is nil, the cluster is taken to be running, with no failure domains.
	Cluster *clusterv1.Cluster

	Machines []clusterv1.Machine

	// Worker plans and health checks need these to find each Machine's deployment.
	MachineSets        []clusterv1.MachineSet
	MachineDeployments []clusterv1.MachineDeployment

	// With the cluster's control plane here, no worker is created or repaired while that upgrades.
	KubeadmControlPlanes []controlplanev1.KubeadmControlPlane

	// Nodes is every Node of the workload cluster, for health checks, a plan's own too.
	// Leave it empty if they could not be listed.
	Nodes []corev1.Node

	Conditions Conditions
}

// Indexed returns o. Each plan reads the objects as they are then, so no change to them is missed.
//
// Deprecated: Each plan goes through all the Machines. For the plans of many pools in
// linear time, give the same objects to [anycapi.Read] once.
func (o Objects) Indexed() (Objects, error) { return o, nil }

func (o Objects) read(l lists) (*anycapi.Objects, error) {
	objects, err := ours(anycapi.Read(
		byType(o.Cluster), byType(l.controlPlanes...), byType(l.deployments...), byType(l.sets...), byType(l.machines...), byType(o.nodesOf(l.machines)...)))
	if err == nil {
		objects.Conditions = o.Conditions.generic()
	}
	return objects, err
}

// byType lets the Go type say what each object is, whatever a stale TypeMeta says. But one
// that was converted from v1beta1 still says so, since some rules depend on the version.
func byType[T any, P interface {
	*T
	runtime.Object
}](objects ...P) (typed []P) {
	for _, o := range objects {
		if o == nil {
			continue
		}
		stated := o.GetObjectKind().GroupVersionKind()
		isRight := (stated.Kind == "" || stated.Kind == reflect.TypeFor[T]().Name()) &&
			strings.HasSuffix(stated.Group, clusterv1.GroupVersion.Group) && (stated.Version == "v1beta2" || stated.Version == "v1beta1")
		if !isRight && !stated.Empty() {
			o = P(new(*o))
			o.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
		}
		typed = append(typed, o)
	}
	return typed
}

var errNilOwner = errors.New("capi: the owner is nil")

// ours puts this package's name on an error of anycapi.
func ours[T any](result T, err error) (T, error) {
	if err != nil {
		err = fmt.Errorf("capi: %w", errors.Unwrap(err))
	}
	return result, err
}
