package anycapi_test

import (
	"testing"
	"time"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// This file tests the fields that a caller adds to a plan.

var ownCheck = &health.Check{FailingFor: 5 * time.Minute, NodeConditions: []health.Timeout{{Type: "KernelDeadlock", Status: "True"}}}

func nodeOfB1(conditionText string) func(demo) {
	return func(d demo) {
		d["node"] = object{"apiVersion": "v1", "kind": "Node"}.set("metadata.name", "b1").report(conditionText)
	}
}

func TestWorkersWithTheirOwnCheck(t *testing.T) {
	plan := func(o *anycapi.Objects, d demo) (rollout.Workers, error) {
		p, err := machineDeployment(o, d)
		p.Check = ownCheck
		return p, err
	}
	a1 := func(conditionText string) func(demo) { return func(d demo) { d.report("a1", conditionText) } }
	cluster := func(conditionText string) func(demo) { return func(d demo) { d.report("demo", conditionText) } }
	neverJoins := func(d demo) { d.each("a1 a2 a3 b1", func(m object) { m.set("status.nodeRef", nil) }) }
	runScenarios(t, newFleet, plan, []scenario{
		{"a node is unknown", a1("NodeHealthy=Unknown"), "Repair a1"},
		{"because the infrastructure is down", all(a1("NodeHealthy=Unknown"), cluster("InfrastructureReady=False")), "Degraded"},
		{"a marked machine goes even so", all(a1("NodeHealthy=Unknown "+awaitingRepair), cluster("InfrastructureReady=False")), "Repair a1"},
		{"no machine joins", neverJoins, "Repair a3"},
		{"as far as a lost connection shows", all(neverJoins, cluster("RemoteConnectionProbe=False")), "Degraded"},
		{"a Node's own condition", nodeOfB1("KernelDeadlock=True"), "Repair b1"},
		{"the list of Nodes alone condemns nobody", nodeOfB1("Ready=True"), "Settled"},
		{"waiting for minReadySeconds is no failure", all(a1("NodeHealthy=True Ready=True Available=False/WaitingForMinReadySeconds"), func(d demo) {
			d["a1"].set("spec.minReadySeconds", 7200)
		}), "Degraded"},
		{"a machine was slow to join, and has only just", all(a1("Available=False"), func(d demo) {
			d["a1"].set("status.lastUpdated", now.Add(-time.Minute))
		}), "Degraded"},
	})
}

func TestAControlPlaneWithItsOwnCheck(t *testing.T) {
	plan := func(o *anycapi.Objects, d demo) (rollout.ControlPlane, error) {
		p, err := controlPlane(o, d)
		p.Check = ownCheck
		return p, err
	}
	runScenarios(t, newKubeadm, plan, []scenario{
		{"a host is off", hostOff, "Repair m1"},
		{"a preflight check stops that repair too", all(hostOff, newTopology), "RepairDeferred"},
	})
}

func TestInPlaceIsLeftToTheCaller(t *testing.T) {
	plan := func(o *anycapi.Objects, d demo) (rollout.ControlPlane, error) {
		p, err := controlPlane(o, d)
		p.InPlace = filters.Joined
		return p, err
	}
	updatingSince := func(at time.Time) func(demo) {
		return func(d demo) { d["m1"].report("Updating=True").lately("lastTransitionTime", at) }
	}
	noSurge := func(d demo) { d["cp"].set("spec.rollout.strategy.rollingUpdate.maxSurge", 0) }
	runScenarios(t, newKubeadm, plan, []scenario{
		{"an update", all(oldServer, noSurge), "Outdated"},
		{"a preflight check stops it", all(oldServer, noSurge, newTopology), "BudgetFull"},
		{"also where a surge comes first", all(oldServer, newTopology), "CannotCreate"},
		{"one is under way", updatingSince(now.Add(-time.Minute)), "Updating"},
		{"for too long", updatingSince(now.Add(-2 * time.Hour)), "UpdateStuck"},
	})
}
