package anycapi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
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

	_, records = d.takeStep(t, "cp", now.Add(2*time.Hour))
	assert.Equal(t, map[string]string{setbacksRecord: "{}"}, records.Owner, "the setback has run out")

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
	for _, annotation := range []string{lastRepair, setbacksRecord, initializedRecord} {
		_, err := d.read(t).ControlPlane(newKubeadm()["cp"].annotate(annotation, "false"), now)
		assert.ErrorContains(t, err, `anycapi: KubeadmControlPlane "default/cp": annotation `+annotation+": ")
	}
	d = newFleet()
	_, err := d.read(t).MachineSet(d["a"].annotate(setbacksRecord, "{"))
	assert.ErrorContains(t, err, `anycapi: MachineSet "default/a": annotation `+setbacksRecord+": ")

	_, err = d.read(t).Records(d["a1"], rollout.Step{})
	assert.EqualError(t, err, `anycapi: Machine "default/a1": kind: want a ControlPlane or MachineSet or MachineDeployment`)
	_, err = d.read(t).Records(d["b"], rollout.Step{Setbacks: rollout.Setbacks{"a": now.AddDate(9000, 0, 0)}})
	assert.ErrorContains(t, err, "anycapi: Step.Setbacks: ")
}
