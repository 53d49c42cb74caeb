package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/internal/state"
)

func TestReadings(t *testing.T) {
	machines := sketch.Machines("a awaiting; b awaiting exempt; c awaiting repairing; d updating; e unobservable; f node-down")
	matching := func(f filters.Func) string { return sketch.Names(filters.Select(machines, f)...) }
	assert.Equal(t, "a", matching(state.AwaitsRepair))
	assert.Equal(t, "c d", matching(state.Restarting))
	assert.Equal(t, "a b", matching(state.InService))
}
