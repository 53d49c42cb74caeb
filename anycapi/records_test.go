package anycapi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// The stored formats, spelled out so that no change goes unnoticed.
const (
	setbacksRecord    = "machinepolicy/setbacks"
	initializedRecord = "machinepolicy/initialized"
)

// takeStep plans for the owner and stores its records, as a controller does.
func (d demo) takeStep(t *testing.T, owner string, at time.Time) (rollout.Step, anycapi.Records) {
	objects := d.read(t)
	var next func(time.Time) (rollout.Step, error)
	if owner == "cp" {
		plan, err := objects.ControlPlane(d[owner], at)
		require.NoError(t, err)
		plan.RequireMembers = false
		next = plan.Next
	} else {
		plan, err := objects.MachineDeployment(d[owner])
		require.NoError(t, err)
		next = plan.Next
	}
	step, err := next(at)
	require.NoError(t, err)
	records, err := objects.Records(d[owner], step)
	require.NoError(t, err)
	for annotation, value := range records.Owner {
		d[owner].annotate(annotation, value)
	}
	for _, annotation := range records.Remove {
		delete(d[owner].at("metadata.annotations"), annotation)
	}
	return step, records
}

func neverJoined(m object) {
	m.set("status.nodeRef", nil).set("status.conditions", conditions(awaitingRepair))
}

func TestAControlPlaneReadsItsRecordsBack(t *testing.T) {
	const attempt = `{"machine":"m3","timestamp":"2026-06-01T12:00:00Z","retryCount":0}`
	d := newKubeadm()
	neverJoined(d["m3"])
	_, records := d.takeStep(t, "cp", now)
	assert.Equal(t, map[string]string{lastRepair: attempt, setbacksRecord: `{"c":"2026-06-01T12:00:00Z"}`, initializedRecord: "true"}, records.Owner)
	assert.Empty(t, records.Machine)

	delete(d, "m3")
	step, records := d.takeStep(t, "cp", now.Add(time.Minute))
	require.Equal(t, rollout.Create, step.Action)
	assert.NotContains(t, step.Domains, "c")
	assert.Empty(t, records.Owner, "all is stored already")
	assert.Equal(t, map[string]string{repairRecord: attempt}, records.Machine)

	d["m1"].set("spec.failureDomain", "c")
	_, records = d.takeStep(t, "cp", now.Add(2*time.Hour))
	assert.Equal(t, map[string]string{setbacksRecord: "{}"}, records.Owner, "the setback has run out, and a machine works there")

	delete(d, "m1")
	delete(d, "m2")
	step, _ = d.takeStep(t, "cp", now.Add(2*time.Hour))
	assert.Equal(t, rollout.ReasonCannotCreate, step.Reason)
	assert.Contains(t, step.String(), initializedRecord)
}

func TestWorkersReadTheirSetbacksBack(t *testing.T) {
	d := newFleet()
	for name, domain := range map[string]string{"a1": "a", "a2": "b", "a3": "c", "b1": "edge"} {
		d[name].set("spec.failureDomain", domain)
	}
	neverJoined(d["b1"])
	_, records := d.takeStep(t, "md", now)
	assert.Equal(t, map[string]string{setbacksRecord: `{"edge":"2026-06-01T12:00:00Z"}`}, records.Owner)

	delete(d, "b1")
	step, records := d.takeStep(t, "md", now)
	require.Equal(t, rollout.Create, step.Action)
	assert.NotContains(t, step.Domains, "edge")
	assert.Empty(t, records.Machine)
}

func TestNothingIsRecordedTooEarlyOrWhilePaused(t *testing.T) {
	d := newKubeadm()
	d.each("m1 m2 m3", func(m object) { m.set("status.nodeRef", nil) })
	_, records := d.takeStep(t, "cp", now)
	assert.Empty(t, records.Owner)

	d = newKubeadm()
	d["cp"].annotate(paused, "")
	_, records = d.takeStep(t, "cp", now)
	assert.Empty(t, records.Owner)
}

func TestARecordThatCannotBeRead(t *testing.T) {
	d := newKubeadm()
	for _, annotation := range []string{lastRepair, inProgress, setbacksRecord, initializedRecord} {
		_, err := d.read(t).ControlPlane(newKubeadm()["cp"].annotate(annotation, "false"), now)
		assert.ErrorContains(t, err, `anycapi: KubeadmControlPlane "default/cp": annotation `+annotation+": ")
	}
	d = newFleet()
	_, err := d.read(t).MachineSet(d["a"].annotate(setbacksRecord, "{"))
	assert.ErrorContains(t, err, `anycapi: MachineSet "default/a": annotation `+setbacksRecord+": ")

	_, err = d.read(t).Records(newKubeadm()["cp"].annotate(inProgress, "{"), rollout.Step{})
	assert.ErrorContains(t, err, "annotation "+inProgress+": ")
	_, err = d.read(t).Records(d["a1"], rollout.Step{})
	assert.EqualError(t, err, `anycapi: Machine "default/a1": kind: want a ControlPlane or MachineSet or MachineDeployment`)
	_, err = d.read(t).Records(d["b"], rollout.Step{Setbacks: rollout.Setbacks{"a": now.AddDate(9000, 0, 0)}})
	assert.ErrorContains(t, err, "anycapi: Step.Setbacks: ")
}

const thirdAttempt = `{"machine":"m5","timestamp":"2026-06-01T11:50:00Z","retryCount":2}`

// storedByTheLastRelease has the exact annotations that the last release wrote, after m3, m4 and m5 had failed in turn.
func storedByTheLastRelease() demo {
	d := newControlPlane(k3s, agentSound)
	d["cp"].annotate("controlplane.cluster.x-k8s.io/remediation-in-progress", thirdAttempt).
		annotate("machinepolicy/initialized", "true").
		annotate("machinepolicy/setbacks", `{"a":"2026-06-01T11:40:00.123Z","b":"2026-06-01T11:50:00.123Z","c":"2026-06-01T11:30:00.123Z"}`)
	d["m3"].annotate("controlplane.cluster.x-k8s.io/remediation-for", thirdAttempt).set("metadata.creationTimestamp", now.Add(-5*time.Minute))
	return d
}

func TestWhatTheLastReleaseStoredStillOpens(t *testing.T) {
	d, attempt := storedByTheLastRelease(), health.Attempt{Machine: "m5", At: now.Add(-10 * time.Minute), Retries: 2}
	ago := func(minutes time.Duration) time.Time { return now.Add(123*time.Millisecond - minutes*time.Minute) }
	for _, stage := range []string{"as it was stored", "after the move to our key"} {
		plan := d.plan(t)
		assert.Equal(t, attempt, plan.LastAttempt, stage)
		assert.Equal(t, map[string]health.Attempt{"m3": attempt}, plan.History, stage)
		assert.Equal(t, rollout.Setbacks{"a": ago(20), "b": ago(10), "c": ago(30)}, plan.Setbacks, stage)
		assert.False(t, plan.NeverInitialized, stage)

		d.takeStep(t, "cp", now)
		assert.NotContains(t, d["cp"].at("metadata.annotations"), inProgress, stage)
	}
	_, records := d.takeStep(t, "cp", now)
	assert.Empty(t, records.Owner)
	assert.Empty(t, records.Remove)

	runScenarios(t, storedByTheLastRelease, controlPlane, []scenario{
		{"its retries still count", func(d demo) { neverJoined(d["m3"]); d["cp"].set("spec.remediationStrategy.maxRetry", 2) }, "RetryLimit"},
	})
}

func TestARepairLeavesNoMarkThatStopsTheProvidersOwnCode(t *testing.T) {
	d := newKubeadm()
	neverJoined(d["m3"])
	step, records := d.takeStep(t, "cp", now)
	require.True(t, step.Repair)
	assert.NotContains(t, records.Owner, inProgress)
}

// The provider's own code removes its mark when it creates the replacement.
func TestTheProvidersMarkStaysUntilTheReplacement(t *testing.T) {
	d := newKubeadm()
	d["cp"].annotate(inProgress, thirdAttempt)
	d["m3"].set("metadata.deletionTimestamp", now)
	_, records := d.takeStep(t, "cp", now)
	assert.Empty(t, records.Remove)

	delete(d, "m3")
	d.report("cp", "CertificatesAvailable=False")
	_, records = d.takeStep(t, "cp", now)
	assert.Empty(t, records.Remove)

	d.report("cp", "CertificatesAvailable=True")
	step, records := d.takeStep(t, "cp", now)
	require.Equal(t, rollout.Create, step.Action)
	assert.Equal(t, []string{inProgress}, records.Remove)
	assert.Equal(t, map[string]string{repairRecord: thirdAttempt}, records.Machine)
}

func TestAMarkWithNoRepairUnderWayIsRemoved(t *testing.T) {
	for story, edit := range map[string]func(demo){
		"the replacement came first, or the deletion failed": func(demo) {},
		"another machine is going since": func(d demo) {
			d["m1"].set("metadata.deletionTimestamp", now)
			d["m3"].set("metadata.creationTimestamp", now.Add(-5*time.Minute))
		},
	} {
		d := newKubeadm()
		d["cp"].annotate(inProgress, thirdAttempt)
		edit(d)
		_, records := d.takeStep(t, "cp", now)
		assert.Equal(t, []string{inProgress}, records.Remove, story)
	}
}

// A provider may go back to its own code for a while. And a program may ignore Records.Remove.
func TestTheLaterOfTwoAttemptsCounts(t *testing.T) {
	const earlier = `{"machine":"m0","timestamp":"2026-06-01T11:00:00Z","retryCount":7}`
	for ours, theirs := range map[string]string{earlier: thirdAttempt, thirdAttempt: earlier} {
		d := newKubeadm()
		d["cp"].annotate(lastRepair, ours).annotate(inProgress, theirs)
		assert.Equal(t, "m5", d.plan(t).LastAttempt.Machine)
		d.takeStep(t, "cp", now)
		assert.Equal(t, "m5", d.plan(t).LastAttempt.Machine)
	}
}
