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
	machines := sketch.Machines("new age=19m; late age=20m; marked awaiting age=1m; updated updated=19m; busy updating updated=1m")
	joining := filters.Select(machines, func(m *machine.Snapshot) bool { return state.Joining(m, 20*time.Minute, sketch.Now) })
	assert.Equal(t, "new updated", sketch.Names(joining...))
}

func TestOnlyMemberUnknown(t *testing.T) {
	machines := sketch.Machines("m1 etcd-unknown; m2 etcd-down; m3 etcd-unknown api-down; m4 etcd-unknown node-deleted; m5 etcd-unknown degraded")
	assert.Equal(t, "m1 m5", sketch.Names(filters.Select(machines, state.OnlyMemberUnknown)...))
}
