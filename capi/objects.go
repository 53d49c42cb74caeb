package capi

import (
	"errors"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/machine"
)

// Objects holds what is known of one cluster. The lists may hold more than is
// needed: an object belongs to the owner, in its namespace, that its controller
// reference names. Machines are always counted; owners' status lags.
type Objects struct {
	_ [0]func()

	// Cluster gives the failure domains, the pause and the readiness times.
	// If it is nil, the cluster is taken to be running, with no failure domains.
	Cluster *clusterv1.Cluster

	Machines []clusterv1.Machine

	// Worker plans and health checks need these to find each Machine's deployment.
	MachineSets        []clusterv1.MachineSet
	MachineDeployments []clusterv1.MachineDeployment

	// Nodes is every Node of the workload cluster, for health checks.
	// Leave it empty if they could not be listed.
	Nodes []corev1.Node

	Conditions Conditions
}

var errNilOwner = errors.New("capi: the owner is nil")

func isNil(owner metav1.Object) bool {
	v := reflect.ValueOf(owner)
	return owner == nil || v.Kind() == reflect.Pointer && v.IsNil()
}

// failed names the object in which err was found.
func failed(kind string, o metav1.Object, err error) error {
	return fmt.Errorf("capi: %s %q: %w", kind, o.GetNamespace()+"/"+o.GetName(), err)
}

// controls reports whether child's controller reference names owner. The UID
// tells an owner from its namesakes, whether of another kind or an earlier life.
func controls(owner, child metav1.Object) bool {
	ref := metav1.GetControllerOfNoCopy(child)
	return ref != nil && ref.Name == owner.GetName() && ref.UID == owner.GetUID() && child.GetNamespace() == owner.GetNamespace()
}

// where returns pointers to the items that match.
func where[T any](items []T, match func(*T) bool) []*T {
	var matched []*T
	for i := range items {
		if match(&items[i]) {
			matched = append(matched, &items[i])
		}
	}
	return matched
}

func (o Objects) machinesOf(owner metav1.Object) []*clusterv1.Machine {
	return where(o.Machines, func(m *clusterv1.Machine) bool { return controls(owner, m) })
}

func (o Objects) snapshots(machines []*clusterv1.Machine, version string) []*machine.Snapshot {
	snapshots := make([]*machine.Snapshot, len(machines))
	for i, m := range machines {
		snapshots[i] = o.Conditions.Snapshot(m, version)
	}
	return snapshots
}

func (o Objects) paused(owner metav1.Object) bool {
	return has(owner.GetAnnotations(), clusterv1.PausedAnnotation) ||
		o.Cluster != nil && (isTrue(o.Cluster.Spec.Paused) || has(o.Cluster.Annotations, clusterv1.PausedAnnotation))
}

func (o Objects) deleting(owner metav1.Object) bool {
	return !owner.GetDeletionTimestamp().IsZero() || o.Cluster != nil && !o.Cluster.DeletionTimestamp.IsZero()
}
