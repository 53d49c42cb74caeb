package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/capi"
)

// A cluster is the objects of one cluster. Deciding each apart keeps the time linear.
type cluster struct {
	capi.Objects
	id            id
	controlPlanes []*controlplanev1.KubeadmControlPlane
	healthChecks  []*clusterv1.MachineHealthCheck
}

// clusters groups the objects. Every list is in order of namespace and name.
func (inv inventory) clusters() ([]*cluster, error) {
	keys := slices.SortedFunc(maps.Keys(inv), byName)
	homes, err := inv.homes(keys)
	if err != nil {
		return nil, err
	}
	clusters := map[id]*cluster{}
	for _, key := range keys {
		home := id{kind: kindCluster, namespace: key.namespace, name: homes[key]}
		if clusters[home] == nil {
			clusters[home] = &cluster{id: home}
		}
		switch c := clusters[home]; o := inv[key].object.(type) {
		case *clusterv1.Cluster:
			c.Cluster = o
		case *controlplanev1.KubeadmControlPlane:
			c.controlPlanes = append(c.controlPlanes, o)
		case *clusterv1.MachineHealthCheck:
			c.healthChecks = append(c.healthChecks, o)
		case *clusterv1.MachineDeployment:
			c.MachineDeployments = append(c.MachineDeployments, *o)
		case *clusterv1.MachineSet:
			c.MachineSets = append(c.MachineSets, *o)
		case *corev1.Node:
			c.Nodes = append(c.Nodes, *o)
		case *clusterv1.Machine:
			c.Machines = append(c.Machines, *o)
			// A Node that does not name its cluster belongs where a Machine names it.
			if node, ok := inv[id{kind: kindNode, name: o.Status.NodeRef.Name}].object.(*corev1.Node); ok {
				c.Nodes = append(c.Nodes, *node)
			}
		}
	}
	return slices.SortedFunc(maps.Values(clusters), func(a, b *cluster) int { return byName(a.id, b.id) }), nil
}

func byName(a, b id) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.kind, b.kind), cmp.Compare(a.cluster, b.cluster))
}

// homes returns the name of each object's cluster. An object and its owner must
// agree, or the owner would be decided on without it.
func (inv inventory) homes(keys []id) (map[id]string, error) {
	homes := make(map[id]string, len(keys))
	for _, key := range keys {
		homes[key] = cmp.Or(key.cluster, clusterName(inv[key].object))
		if homes[key] == "" && key.kind != kindControlPlane && key.kind != kindNode {
			return nil, inv.fail(key, errors.New("spec.clusterName is missing, so the file may be cut off"))
		}
	}
	for _, key := range keys {
		if owner, listed := inv.owner(key); listed {
			if homes[owner] = cmp.Or(homes[owner], homes[key]); homes[owner] != homes[key] {
				return nil, inv.fail(key, fmt.Errorf("spec.clusterName is %q, but its owner is in cluster %q", homes[key], homes[owner]))
			}
		}
	}
	return homes, nil
}

func clusterName(object metav1.Object) string {
	switch o := object.(type) {
	case *clusterv1.Cluster:
		return o.Name
	case *clusterv1.MachineHealthCheck:
		return o.Spec.ClusterName
	case *clusterv1.MachineDeployment:
		return o.Spec.ClusterName
	case *clusterv1.MachineSet:
		return o.Spec.ClusterName
	case *clusterv1.Machine:
		return o.Spec.ClusterName
	case *controlplanev1.KubeadmControlPlane:
		for _, ref := range o.OwnerReferences {
			if ref.Kind == kindCluster {
				return ref.Name
			}
		}
		return o.Labels[clusterv1.ClusterNameLabel]
	}
	return ""
}

// owner returns the controller of a Machine or MachineSet, or a zero id, and whether it is in the input.
func (inv inventory) owner(key id) (owner id, listed bool) {
	ref := metav1.GetControllerOfNoCopy(inv[key].object)
	if ref == nil || key.kind != kindMachine && key.kind != kindSet {
		return id{}, false
	}
	owner = id{kind: ref.Kind, namespace: key.namespace, name: ref.Name}
	e, listed := inv[owner]
	return owner, listed && e.object.GetUID() == ref.UID
}
