package capi

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// lists is the objects that one plan may need. Reading all of a large cluster for
// each plan would cost a hundred times as much as picking these out.
type lists struct {
	machines      []*clusterv1.Machine
	sets          []*clusterv1.MachineSet
	deployments   []*clusterv1.MachineDeployment
	controlPlanes []*controlplanev1.KubeadmControlPlane
}

func all[T any](*T) bool { return true }

// family returns the named set and deployment, the Machines that match, their owners, and all that
// those own. It goes by name alone, and keeps every Machine with no owner, so it may keep too much.
func (o Objects) family(set, deployment string, match func(*clusterv1.Machine) bool) lists {
	l := lists{controlPlanes: where(o.KubeadmControlPlanes, all)}
	isOrphan := func(s *clusterv1.MachineSet) bool { return controllerOf(s) == "" }
	mayAdopt := deployment != "" || len(o.MachineDeployments) > 0
	if mayAdopt && len(where(o.MachineSets, isOrphan)) > 0 {
		// Only the selectors can tell whose these are.
		l.deployments, l.sets, l.machines = where(o.MachineDeployments, all), where(o.MachineSets, all), where(o.Machines, all)
		return l
	}

	sets, deployments := map[string]bool{set: true}, map[string]bool{deployment: true}
	for _, m := range where(o.Machines, match) {
		sets[controllerOf(m)] = true
	}
	for _, s := range where(o.MachineSets, func(s *clusterv1.MachineSet) bool { return sets[s.Name] }) {
		deployments[controllerOf(s)] = true
	}
	delete(deployments, "")

	l.deployments = where(o.MachineDeployments, func(md *clusterv1.MachineDeployment) bool { return deployments[md.Name] })
	l.sets = where(o.MachineSets, func(s *clusterv1.MachineSet) bool { return sets[s.Name] || deployments[controllerOf(s)] })
	for _, s := range l.sets {
		sets[s.Name] = true
	}
	sets[""] = true
	l.machines = where(o.Machines, func(m *clusterv1.Machine) bool { return sets[controllerOf(m)] })
	return l
}

// nodesOf keeps one more Node, since none at all would mean that they could not be listed.
func (o Objects) nodesOf(machines []*clusterv1.Machine) []*corev1.Node {
	wanted := map[string]bool{}
	for _, m := range machines {
		wanted[m.Status.NodeRef.Name] = true
	}
	return where(o.Nodes, func(node *corev1.Node) bool { return wanted[node.Name] || node == &o.Nodes[0] })
}

func controllerOf(o metav1.Object) string {
	if ref := metav1.GetControllerOfNoCopy(o); ref != nil {
		return ref.Name
	}
	return ""
}

// where returns pointers to the items that match. A nil match is none.
func where[T any](items []T, match func(*T) bool) (matched []*T) {
	for i := 0; i < len(items) && match != nil; i++ {
		if match(&items[i]) {
			matched = append(matched, &items[i])
		}
	}
	return matched
}
