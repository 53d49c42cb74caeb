package capi

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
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

	// With the cluster's control plane here, no worker is created while that upgrades.
	KubeadmControlPlanes []controlplanev1.KubeadmControlPlane

	// Nodes is every Node of the workload cluster, for health checks.
	// Leave it empty if they could not be listed.
	Nodes []corev1.Node

	Conditions Conditions

	index *anycapi.Objects
}

// Indexed returns o with an index of its objects as they are now. Later changes to them are not seen.
//
// Without an index, each plan goes through all the Machines. So use it before you ask for the
// plans of many pools: they then take linear time together.
func (o Objects) Indexed() (Objects, error) {
	o.index = nil
	index, err := o.read(everything)
	if err != nil {
		return Objects{}, err
	}
	o.index = index
	return o, nil
}

// read returns the objects in anycapi's terms. Without an index, it converts only what narrow leaves.
func (o Objects) read(narrow func(Objects) lists) (*anycapi.Objects, error) {
	index := o.index
	if index == nil {
		l := narrow(o)
		var objects []*anycapi.Object
		for _, m := range l.machines {
			objects = append(objects, machineObject(m))
		}
		for i := range l.nodes {
			objects = append(objects, nodeObject(&l.nodes[i]))
		}
		var err error
		if index, err = ours(anycapi.Read(byType(o.Cluster), byType(l.controlPlanes...), byType(l.deployments...), byType(l.sets...), objects)); err != nil {
			return nil, err
		}
	}
	read := *index
	read.Conditions = o.Conditions.generic()
	return &read, nil
}

var errNilOwner = errors.New("capi: the owner is nil")

// ours puts this package's name on an error of anycapi.
func ours[T any](result T, err error) (T, error) {
	if err != nil {
		err = fmt.Errorf("capi: %w", errors.Unwrap(err))
	}
	return result, err
}
