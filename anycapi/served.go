package anycapi

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// This file says whether a control plane has ever served. If it has, a first machine would start a second,
// empty cluster, and its only machine has the only copy of etcd. So one sign is enough.

// signOfService returns what shows that the control plane has served or has other Machines, or "".
func (o *Objects) signOfService(cp *Object, cluster string, owned []*Object) string {
	switch status := &cp.controlPlane.status; {
	case has(cp.Annotations, InitializedAnnotation):
		return "the annotation " + InitializedAnnotation + " says that the control plane has served"
	case int(status.Replicas) > len(owned):
		return fmt.Sprintf("the control plane's status.replicas is %d", status.Replicas)
	case status.Initialization.ControlPlaneInitialized, status.Initialized, status.Ready, status.ReadyReplicas > 0, cp.reportsAny("Initialized", conditionAvailable):
		return "the control plane's status says that it has served"
	case o.cluster != nil && (o.state.hasControlPlane || o.cluster.reportsAny(conditionInitialized, conditionConnection)):
		return "the Cluster's status says that the control plane has served"
	case len(o.nodes) > 0:
		return "the cluster has Nodes"
	}
	// No other host is launched until the first has served, and a provider ID survives a move.
	launched := where(owned, (*Object).hasHost)
	signs := where(o.machines, func(m *Object) bool {
		isOurs := m.Namespace == cp.Namespace && m.ClusterName == cmp.Or(cluster, m.ClusterName)
		return isOurs && (m.hasRun() || m.hasHost() && (len(launched) > 1 || !cp.Controls(m)))
	})
	if len(signs) > 0 {
		return fmt.Sprintf("the Machine %q shows that the control plane has served", slices.MinFunc(signs, byName).Name)
	}
	return ""
}

// mayHaveLostStatus is for a control plane with no sign of service. A move or a restore drops every status.
func (o *Objects) mayHaveLostStatus(owned []*Object) bool {
	return slices.ContainsFunc(owned, func(m *Object) bool {
		return o.cluster == nil || len(m.conditions)+len(m.legacy) == 0 || m.foundItsHost()
	})
}

func (o *Object) hasHost() bool { return o.providerID != "" }

// hasRun does not need the node reference, because Cluster API writes the conditions first.
func (o *Object) hasRun() bool {
	return o.hasJoined() || o.reportsAny(conditionNode, conditionNodeReady, conditionEtcdMember)
}

// foundItsHost reports whether the Machine had its host sooner than one can be launched.
func (o *Object) foundItsHost() bool {
	const fastestLaunch = 5 * time.Second
	provisioned := o.condition(conditionInfrastructure).since()
	return o.hasHost() && !provisioned.IsZero() && provisioned.Before(o.created.Add(fastestLaunch))
}

// reportsAny reports whether a condition of one of the types is True, even a legacy one that a newer one hides.
func (o *Object) reportsAny(conditionTypes ...string) bool {
	matches := func(c condition) bool { return c.Status == "True" && slices.Contains(conditionTypes, c.Type) }
	return slices.ContainsFunc(o.conditions, matches) || slices.ContainsFunc(o.legacy, matches)
}
