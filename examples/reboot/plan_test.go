package main

import (
	"cmp"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/rollouttest"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// The suite draws pools and faults. We turn its machines into Nodes, and plan as the controller does.
func TestWorkersSurviveFaults(t *testing.T) {
	p := policy{maxUnavailable: health.Count(2)}
	next := func(seen rollout.Workers, now time.Time) (rollout.Step, error) {
		var nodes []corev1.Node
		for _, m := range seen.Owned {
			nodes = append(nodes, nodeOf(m, seen.SpecChanged))
		}
		hosts, err := readHosts(nodes, now)
		if err != nil {
			return rollout.Step{}, err
		}
		steps, err := p.fleet(hosts, nil).Next(now)
		if err != nil {
			return rollout.Step{}, err
		}
		return steps[1], nil
	}
	// The fault Reboot is a repair that someone else announces. A Node has no field for that.
	rollouttest.CheckWorkers(t, next, rollouttest.Without(simulate.Reboot), rollouttest.Like(rollout.Workers{
		Fixed: true, MinReady: minReady, MaxUnavailable: p.maxUnavailable, SlowStart: true, OneDomainAtATime: true,
		SpecChanged: time.Unix(1, 0), // any time will do: the suite then keeps it current
	}))
}

func nodeOf(m *machine.Snapshot, staged time.Time) corev1.Node {
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: m.Name, CreationTimestamp: metav1.NewTime(m.Created), Labels: map[string]string{corev1.LabelTopologyZone: m.FailureDomain},
	}}
	status := m.Node
	if m.Readiness.Failing() && !status.Failing() {
		status = machine.Unhealthy // a Node has only Ready to show that with
	}
	ready := map[machine.Status]corev1.ConditionStatus{machine.Healthy: corev1.ConditionTrue, machine.Unhealthy: corev1.ConditionFalse}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: cmp.Or(ready[status], corev1.ConditionUnknown), LastTransitionTime: metav1.NewTime(m.Since)}}
	node.Status.NodeInfo.BootID = someBootID
	if m.Outdated {
		stamp(&node, keyNeeded, staged)
	}
	if m.Updating {
		beginReboot(&node, m.UpdatedAt)
	} else if !m.UpdatedAt.IsZero() {
		endReboot(&node, m.UpdatedAt)
	}
	return node
}
