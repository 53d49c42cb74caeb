package anycapi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// This file tests conditions that do not mean what they seem to. The objects are invented, and the answers model-labelled.

const (
	notAvailable = " Ready=False Available=False/NotReady "
	requested    = " HealthCheckSucceeded=False/HasRemediateAnnotation OwnerRemediated=False "
)

func worker(conditionText string) object {
	return newMachine("m").report(nodeUp + "Ready=True Available=True").report(conditionText)
}

func gated(m object, polarity string) object {
	return m.set("spec.readinessGates", []object{{"conditionType": "Gate", "polarity": polarity}})
}

func TestAFailedReadIsNoFailure(t *testing.T) {
	const unread = "=Unknown/InternalError Ready=Unknown Available=False/NotReady"
	server := func(conditionText string) object { return newMachine("m").report(kubeadmSound).report(conditionText) }
	for story, tt := range map[string]struct {
		m    object
		want bool
	}{
		"of the node":                    {worker("NodeHealthy" + unread), true},
		"of the node, in 1.8":            {worker("NodeHealthy=Unknown/NodeInspectionFailed"), true},
		"of a node that may have joined": {worker("NodeHealthy"+unread).set("status.nodeRef", nil), true},
		"of the infrastructure":          {worker("InfrastructureReady" + unread), true},
		"of the bootstrap config":        {worker("BootstrapConfigReady" + unread), true},
		"of a gate":                      {gated(worker("Gate"+unread), ""), true},
		"of the summary itself":          {worker("Ready=Unknown/InternalError Available=False/NotReady"), true},
		"of a server's node":             {server("NodeHealthy" + unread), true},
		"no status of a server needs it": {server("InfrastructureReady" + unread), false},
		"nor one of a worker":            {worker("Other=Unknown/InternalError" + notAvailable), false},
		"the node is down in any case":   {worker(nodeSilent + "InfrastructureReady" + unread), false},
		"False is an answer":             {worker("InfrastructureReady=False/InternalError" + notAvailable), false},
		"a new machine waits for a node": {worker("NodeHealthy=Unknown/InspectionFailed").set("status.nodeRef", nil), false},
	} {
		assert.Equal(t, tt.want, snapshotOf(t, tt.m, "").Unobservable, story)
	}
}

func TestSinceIsTheTrueTime(t *testing.T) {
	undated := func(m object) object { m.lately("lastTransitionTime", nil); return m }
	for story, tt := range map[string]struct {
		m    object
		want time.Duration
	}{
		"Available stays False between two blips": {worker("NodeHealthy=False@5s Ready=False@5s Available=False/NotReady@6m"), 5 * time.Second},
		"also where only Ready fails":             {worker("Ready=False@5s Available=False/NotReady@6m"), 5 * time.Second},
		"a failed read came first": {
			worker("NodeHealthy=Unknown@5s InfrastructureReady=Unknown/InternalError Ready=Unknown Available=False/NotReady"), 5 * time.Second,
		},
		"a request came first":               {gated(worker("Gate=False@5s"+requested+notAvailable), ""), 5 * time.Second},
		"a member's failed probe came first": {worker(kubeadmSound).report("EtcdMemberHealthy=Unknown NodeHealthy=False@5s"), 5 * time.Second},
		"only that probe fails":              {worker(kubeadmSound).report("EtcdMemberHealthy=Unknown@5m"), 5 * time.Minute},
		"the failure itself has no time":     {undated(worker(kubeadmSound).report("APIServerPodHealthy=False Ready=False@5m")), 5 * time.Minute},
		"a warm-up fails only once it is overdue": {
			worker("Ready=True@3m Available=False/WaitingForMinReadySeconds").set("spec.minReadySeconds", 600), -7 * time.Minute,
		},
	} {
		assert.Equal(t, tt.want, now.Sub(snapshotOf(t, tt.m, "").Since), story)
	}
}

// Served as v1beta1, a Machine has no minReadySeconds of its own.
func TestAWarmUpTakesItsLengthFromTheOwner(t *testing.T) {
	for owner, field := range map[string]string{"a": "spec.minReadySeconds", "md": "spec.template.spec.minReadySeconds"} {
		d := newFleet()
		d[owner].set(field, 600)
		d.report("a1", "Ready=True@6m Available=False/WaitingForMinReadySeconds")
		plan, err := machineSet(d.read(t), d)
		require.NoError(t, err)
		assert.Equal(t, now.Add(4*time.Minute), plan.Owned[0].Since, owner)
	}
}

func TestAHealthyNodeNeedsANodeReference(t *testing.T) {
	s := snapshotOf(t, worker("").set("status.nodeRef", nil), "")
	assert.False(t, s.Joined)
	assert.Equal(t, machine.Unreported, s.Node)
}

func TestUpdatingFromBirthIsNoUpdate(t *testing.T) {
	assert.Zero(t, snapshotOf(t, worker("Updating=False/NotUpdating@59m"), "").UpdatedAt)
	assert.Equal(t, now.Add(-58*time.Minute), snapshotOf(t, worker("Updating=False/NotUpdating@58m"), "").UpdatedAt)
	assert.Equal(t, hourAgo, snapshotOf(t, worker("Updating=True"), "").UpdatedAt)
}

func TestARequestedRepairIsNoFailure(t *testing.T) {
	for story, tt := range map[string]struct {
		m    object
		want string
	}{
		"it works":                 {worker(requested + notAvailable), ""},
		"in 1.8":                   {newMachine("m").report("HealthCheckSucceeded=False/HasRemediateMachineAnnotation OwnerRemediated=False"), ""},
		"its gate is open":         {gated(worker("Gate=True"+requested+notAvailable), ""), ""},
		"so is a negative one":     {gated(worker("Gate=False"+requested+notAvailable), "Negative"), ""},
		"its gate is shut":         {gated(worker("Gate=False"+requested+notAvailable), "Positive"), ", not ready"},
		"and a negative one":       {gated(worker("Gate=True"+requested+notAvailable), "Negative"), ", not ready"},
		"its gate is not reported": {gated(worker(requested+notAvailable), ""), ", not ready"},
		"its host has failed":      {worker("InfrastructureReady=False" + requested + notAvailable), ", not ready"},
		"it had failed before":     {worker(awaitingRepair + notAvailable), ", health check unhealthy"},
	} {
		s := snapshotOf(t, tt.m, "")
		assert.Contains(t, s.Summary(), "awaiting repair"+tt.want, story)
		assert.Equal(t, tt.want == "", s.Available(), story)
	}
	runScenarios(t, newFleet, machineDeployment, []scenario{
		{"its replacement comes first", func(d demo) { d.report("a1", requested+notAvailable) }, "Replacement +any"},
	})
}

func TestAnOldExternalRepairStopsNoNewRequest(t *testing.T) {
	const old = "HealthCheckSucceeded=False@20m ExternallyRemediated=False/WaitingForRemediation@168h"
	d := checkedFleet()
	d["mhc"].set("spec.remediation.templateRef.name", "reboot")
	d.report("a1", old)
	d.report("a2", underRepair)
	assert.Equal(t, "uuuh: a1 a3", judge(t, d))

	plan, err := machineSet(d.read(t), d)
	require.NoError(t, err)
	assert.True(t, plan.Owned[0].Repairing, "a second reboot leaves no trace, so it may be under way")
}

func TestAFailureReasonFailsOnlyTheLegacyCheck(t *testing.T) {
	failed := func(legacy string) func(demo) {
		return func(d demo) {
			d["m1"].inV1beta1().set("status.failureReason", "UpdateError").report(legacy).
				set("status.v1beta2.conditions", conditions("HealthCheckSucceeded=True OwnerRemediated=False"))
		}
	}
	runScenarios(t, newKubeadm, controlPlane, []scenario{
		{"the server is marked", all(hostOff, failed(awaitingRepair)), "Repair m1"},
		{"no check has seen it yet", all(hostOff, failed("HealthCheckSucceeded=True")), "Degraded"},
	})
}

func TestNoTimeoutStartsBeforeTheControlPlaneIsUp(t *testing.T) {
	d := checkedFleet()
	d.report("demo", "ControlPlaneInitialized=True@10s")
	assert.Equal(t, "sssh:", judge(t, d))
}

func TestWhatNoUpdateChangesIsNeverMetInPlace(t *testing.T) {
	inPlace := func(o *anycapi.Objects, d demo) (rollout.ControlPlane, error) {
		p, err := controlPlane(o, d)
		p.InPlace, p.DeleteFirst = filters.Outdated, true
		return p, err
	}
	rolloutAfter := func(d demo) { d["cp"].set("spec.rollout.after", now.Add(-30*time.Minute)) }
	runScenarios(t, newKubeadm, inPlace, []scenario{
		{"rollout.after", rolloutAfter, "Outdated m1"},
		{"a certificate", func(d demo) {
			d["cp"].set("spec.rollout.before.certificatesExpiryDays", 21)
			d["m2"].set("status.certificatesExpiryDate", now.AddDate(0, 0, 20))
		}, "Outdated m2"},
		{"a person's choice still comes first", all(rolloutAfter, func(d demo) { d["m3"].annotate("cluster.x-k8s.io/delete-machine", "") }), "Outdated m3"},
		{"a version is", newVersion, "Outdated"},
	})
}
