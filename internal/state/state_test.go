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
