package anycapi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/rollout"
)

func notInitialized(d demo) {
	d["demo"].set("status.conditions", conditions("InfrastructureReady=True ControlPlaneInitialized=False"))
}

// firstBoot has only m1, whose host came up after ten minutes and never joined.
func firstBoot() demo {
	d := newKubeadm()
	all(noMachines, notInitialized)(d)
	d.add(newMachine("m1")).ownedBy(d["cp"]).set("status.nodeRef", nil).set("spec.providerID", "cloud://m1").
		report("InfrastructureReady=True@50m NodeHealthy=Unknown " + awaitingRepair)
	return d
}

func TestAnySignOfServiceStopsAFirstMachine(t *testing.T) {
	setting := func(name, field string, value any) func(demo) { return func(d demo) { d[name].set(field, value) } }
	reporting := func(name, conditionText string) func(demo) { return func(d demo) { d.report(name, conditionText) } }
	for story, edit := range map[string]func(demo){
		"the record":              func(d demo) { d["cp"].annotate(initializedRecord, "true") },
		"the owner's flag":        setting("cp", "status.initialization.controlPlaneInitialized", true),
		"its flag in v1beta1":     setting("cp", "status.initialized", true),
		"its other flag":          setting("cp", "status.ready", true),
		"its ready replicas":      setting("cp", "status.readyReplicas", 1),
		"its count of Machines":   setting("cp", "status.replicas", 3),
		"its condition":           reporting("cp", "Initialized=True"),
		"its legacy condition":    setting("cp", "status.deprecated.v1beta1.conditions", conditions("Available=True")),
		"the Cluster's flag":      setting("demo", "status.initialization.controlPlaneInitialized", true),
		"its own condition":       reporting("demo", "ControlPlaneInitialized=True"),
		"its connection":          reporting("demo", "RemoteConnectionProbe=True"),
		"a worker that has run":   func(d demo) { d.add(newMachine("w1")) },
		"a worker that was moved": func(d demo) { d.add(newMachine("w1")).set("status.nodeRef", nil).set("spec.providerID", "cloud://w1") },
		"a Node":                  nodeOfB1("Ready=True"),
	} {
		t.Run(story, func(t *testing.T) {
			d := firstBoot()
			edit(d)
			assert.False(t, d.plan(t).NeverInitialized)

			delete(d, "m1")
			plan := d.plan(t)
			step, err := plan.Next(now)
			require.NoError(t, err)
			assert.False(t, plan.NeverInitialized)
			assert.Equal(t, rollout.Blocked, step.Action, step)
			assert.Contains(t, plan.CannotCreate, "none of its Machines is among the objects")
		})
	}
}

func TestANewControlPlaneIsNeverInitialized(t *testing.T) {
	for story, edit := range map[string]func(demo){
		"its first machine failed":       func(demo) {},
		"it has no Machines":             noMachines,
		"and no Cluster is given":        all(noMachines, func(d demo) { delete(d, "demo") }),
		"its workers wait for it":        func(d demo) { d.add(newMachine("w1")).set("status.nodeRef", nil) },
		"another cluster runs beside it": func(d demo) { d.add(newMachine("w1")).set("spec.clusterName", "other") },
	} {
		d := firstBoot()
		edit(d)
		assert.True(t, d.plan(t).NeverInitialized, story)
	}
}

func TestARestoredOnlyServerIsKept(t *testing.T) {
	m1 := func(conditionText string) func(demo) { return func(d demo) { d.report("m1", conditionText) } }
	runScenarios(t, firstBoot, controlPlane, []scenario{
		{"a first machine that failed is replaced", func(demo) {}, "Repair m1"},
		{"a host that was there at once is older than its Machine", func(d demo) {
			d["m1"].report("InfrastructureReady=True").lately("lastTransitionTime", hourAgo.Add(2*time.Second))
		}, "NothingServing"},
		{"its conditions are back before its node reference", m1("NodeHealthy=True"), "NothingServing"},
		{"with no Cluster, nothing says that it is new", func(d demo) { delete(d, "demo") }, "NothingServing"},
		{"a second host follows a first that served", func(d demo) {
			d.add(newMachine("m2")).ownedBy(d["cp"]).set("spec.providerID", "cloud://m2")["status"] = d["m1"]["status"]
		}, "NothingServing"},
	})
}
