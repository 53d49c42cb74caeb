package anycapi

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
)

// This file holds a server's conditions against what its node says. Some stay True on
// a host that is off, and some turn False on a host that works.

type nodeState uint8

const (
	nodeUnclear  nodeState = iota // not reported, or in 1.8 either under pressure or not ready
	nodeReady                     // perhaps under pressure
	nodeNotReady                  // its kubelet says so, so the host answers
	nodeLost                      // silent or deleted
)

// readyCondition returns NodeReady. Cluster API 1.8 has only NodeHealthy, which also fails under pressure.
func (o *Object) readyCondition() *condition {
	if c := o.condition(conditionNodeReady); c != &noCondition {
		return c
	}
	return o.condition(conditionNode)
}

func (o *Object) nodeState() nodeState {
	switch c := o.readyCondition(); {
	case c.Status == "Unknown", o.condition(conditionNode).Status == "Unknown", c.Reason == "NodeDeleted", c.Reason == "NodeNotFound":
		return nodeLost
	case c.Status == "True":
		return nodeReady
	case c.Type == conditionNodeReady:
		return nodeNotReady
	}
	return nodeUnclear
}

// onlyDrains reports whether c is False for no reason but the Machine's deletion. Every provider
// writes that at once, while the pods still run. A condition that was False before keeps its time.
func (o *Object) onlyDrains(c *condition) bool {
	const clockSkew = time.Minute
	// RKE2 gives its member the reason Healthy, whatever the status.
	isMarked := c.Status == "False" && (c.Reason == "Deleting" || c.Reason == "Healthy" && c.Type == conditionEtcdMember)
	return isMarked && !o.Deleted.IsZero() && !c.since().Before(o.Deleted.Add(-clockSkew)) && o.nodeState() == nodeReady
}

// doubt corrects the API server and the etcd member of s, whose node is not healthy.
func (c *Conditions) doubt(s *machine.Snapshot, m *Object) {
	node := m.nodeState()
	if node == nodeNotReady && providers[m.Controller.Kind].asksEachMember {
		// It writes no AgentHealthy until the node has been ready once.
		if s.Etcd == machine.Unreported && slices.Contains(c.Etcd, conditionEtcdMember) && m.isTrue(conditionEtcdMember) {
			s.Etcd = machine.Healthy
		}
		return
	}
	isAgentStale := node == nodeLost || node == nodeNotReady
	if s.APIServer == machine.Healthy && isAgentStale && slices.Contains(c.APIServer, conditionAgent) {
		s.APIServer = machine.Unknown
	}
	if s.Etcd == machine.Healthy && (isAgentStale && slices.Contains(c.Etcd, conditionAgent) || node != nodeReady && !c.answers(s, m)) {
		s.Etcd = machine.Unknown
	}
}

// answers reports whether something on the host works, besides a member that may only be listed.
func (c *Conditions) answers(s *machine.Snapshot, m *Object) bool {
	works := func(conditionType string) bool {
		return conditionType != conditionEtcdMember && m.isTrue(conditionType)
	}
	return s.APIServer == machine.Healthy && slices.ContainsFunc(c.APIServer, works) ||
		slices.ContainsFunc(c.Components, works) || slices.Contains(c.Etcd, conditionEtcdPod) && works(conditionEtcdPod)
}
