package state_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

func TestReadings(t *testing.T) {
	machines := sketch.Machines("a awaiting; b awaiting exempt; c awaiting repairing; d updating; e unobservable; f node-down")
	matching := func(f filters.Func) string { return sketch.Names(filters.Select(machines, f)...) }
	assert.Equal(t, "a", matching(state.AwaitsRepair))
	assert.Equal(t, "c d", matching(state.Restarting))
	assert.Equal(t, "a b", matching(state.InService))
}

func TestAMachineStartsAfreshOnceItsUpdateIsOver(t *testing.T) {
	machines := sketch.Machines("new age=19m; late age=20m; updated updated=19m; busy updating updated=1m")
	joining := filters.Select(machines, func(m *machine.Snapshot) bool { return sketch.Now.Sub(state.Started(m)) < 20*time.Minute })
	assert.Equal(t, "new updated", sketch.Names(joining...))
}

func TestOnlyMemberUnknown(t *testing.T) {
	machines := sketch.Machines("m1 etcd-unknown; m2 etcd-down; m3 etcd-unknown api-down; m4 etcd-unknown node-deleted; m5 etcd-unknown degraded")
	assert.Equal(t, "m1 m5", sketch.Names(filters.Select(machines, state.OnlyMemberUnknown)...))
}

func TestAFindingDoesTheWorkOfAMark(t *testing.T) {
	m := sketch.Machines("m1")[0]
	for f, want := range map[state.Finding][2]bool{state.Well: {false, true}, state.Doubtful: {false, true}, state.Requested: {true, true}, state.Faulty: {true, false}} {
		assert.Equal(t, want, [2]bool{f.AwaitsRepair(m), f.InService(m)}, f)
	}
}

func TestHowAMachineFails(t *testing.T) {
	machines := sketch.Machines("a; b node-down; c node-unknown; d not-ready; e degraded; f check-failed not-ready")
	matching := func(f filters.Func) string { return sketch.Names(filters.Select(machines, f)...) }
	assert.Equal(t, "b f", matching(state.Unhealthy))
	assert.Equal(t, "c d", matching(state.NotReady))
	assert.Equal(t, "b c e f", matching(state.Degraded))
}

func TestAStartFailsOnceItsTimeIsOver(t *testing.T) {
	machines := sketch.Machines("well; joining nodeless age=19m; late nodeless age=20m; unready node-down age=10m since=8m; " +
		"never node-down age=1h since=50m; broke node-down age=1h since=30m; untimed node-down age=10m; gone node-deleted age=10m; " +
		"busy node-down updating age=10m since=8m")
	matching := func(f func(*machine.Snapshot, time.Duration, time.Time) bool) string {
		return sketch.Names(filters.Select(machines, func(m *machine.Snapshot) bool { return f(m, 20*time.Minute, sketch.Now) })...)
	}
	assert.Equal(t, "joining late unready never untimed gone", matching(state.NotStarted))
	assert.Equal(t, "late never gone", matching(state.FailedStart))
}

func TestASilentMemberAloneIsNoFailure(t *testing.T) {
	machines := sketch.Machines("a etcd-unknown; b etcd-down; c etcd-unknown api-down; d check-failed")
	assert.Equal(t, "b c", sketch.Names(filters.Select(machines, state.Failing)...))
}

func TestQuorumOverrulesAVotersEtcdStatus(t *testing.T) {
	machines := sketch.Machines("well; silent etcd-unknown")
	assert.Equal(t, machine.Down, state.Grade(machines[0], machine.StackedEtcd, true, false))
	assert.Equal(t, machine.Sound, state.Grade(machines[1], machine.StackedEtcd, true, true))
	assert.Equal(t, machine.Down, state.Grade(machines[1], machine.StackedEtcd, false, false))
}
