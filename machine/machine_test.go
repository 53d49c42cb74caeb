package machine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/machine"
)

func TestParseStatus(t *testing.T) {
	for text, want := range map[string]machine.Status{
		"True": machine.Healthy, "False": machine.Unhealthy, "Unknown": machine.Unknown,
		"": machine.Unreported, "true": machine.Unknown,
	} {
		assert.Equal(t, want, machine.ParseStatus(text), text)
	}
}

func TestWorst(t *testing.T) {
	bestFirst := []machine.Status{machine.Healthy, machine.Unreported, machine.Unknown, machine.Unhealthy}
	for i, a := range bestFirst {
		for j, b := range bestFirst {
			assert.Equal(t, bestFirst[max(i, j)], machine.Worst(a, b), "%v and %v", a, b)
		}
	}
	assert.Equal(t, machine.Unreported, machine.Worst())
}

func TestGradeAndAvailability(t *testing.T) {
	type m = machine.Snapshot
	const down, serving, sound = machine.Down, machine.Serving, machine.Sound
	for _, c := range []struct {
		name              string
		change            func(*m)
		stacked, external machine.Grade
		available         bool
	}{
		{"healthy", func(*m) {}, sound, sound, true},
		{"not joined", func(m *m) { m.Joined = false }, down, down, false},
		{"deleting", func(m *m) { m.Deleting = true }, sound, sound, false},
		{"API server unreported", func(m *m) { m.APIServer = machine.Unreported }, down, down, true},
		{"API server unknown", func(m *m) { m.APIServer = machine.Unknown }, down, down, true},
		{"etcd unreported", func(m *m) { m.Etcd = machine.Unreported }, down, sound, true},
		{"etcd unhealthy", func(m *m) { m.Etcd = machine.Unhealthy }, down, sound, true},
		{"components unknown", func(m *m) { m.Components = machine.Unknown }, serving, serving, true},
		{"node unhealthy", func(m *m) { m.Node = machine.Unhealthy }, serving, serving, false},
		{"node unknown", func(m *m) { m.Node = machine.Unknown }, serving, serving, false},
		{"health check failed", func(m *m) { m.HealthCheck = machine.Unhealthy }, sound, sound, false},
		{"readiness unhealthy", func(m *m) { m.Readiness = machine.Unhealthy }, sound, sound, false},
		{"readiness unknown", func(m *m) { m.Readiness = machine.Unknown }, sound, sound, false},
		{"health check unknown", func(m *m) { m.HealthCheck = machine.Unknown }, sound, sound, true},
	} {
		s := &m{Joined: true, APIServer: machine.Healthy, Etcd: machine.Healthy}
		c.change(s)
		assert.Equal(t, c.stacked, s.Grade(machine.StackedEtcd), c.name)
		assert.Equal(t, c.external, s.Grade(machine.ExternalEtcd), c.name)
		assert.Equal(t, c.available, s.Available(), c.name)
	}
}

func TestNilSnapshot(t *testing.T) {
	var m *machine.Snapshot
	assert.Equal(t, machine.Down, m.Grade(machine.StackedEtcd))
	assert.False(t, m.Available())
	assert.Empty(t, m.Summary())
}

func TestSummary(t *testing.T) {
	m := &machine.Snapshot{
		Deleting: true, Outdated: true, Updating: true, DeleteRequested: true,
		RepairRequested: true, AwaitingRepair: true, Repairing: true, RepairExempt: true,
		APIServer: machine.Unknown, HealthCheck: machine.Unhealthy,
	}
	assert.Equal(t, "deleting, outdated, updating in place, delete requested, repair requested, awaiting repair, "+
		"under repair, exempt from repair, not joined, health check unhealthy", m.Summary())

	m = &machine.Snapshot{Joined: true, APIServer: machine.Unknown, Etcd: machine.Unhealthy, Components: machine.Unknown, Node: machine.Unhealthy}
	assert.Equal(t, "API server unknown, etcd member unhealthy, components unknown, node unhealthy", m.Summary())

	m = &machine.Snapshot{Joined: true, Unobservable: true, Readiness: machine.Unhealthy}
	assert.Equal(t, "cannot be seen, not ready", m.Summary())
	m.Node = machine.Unknown
	assert.Equal(t, "cannot be seen, node unknown", m.Summary())
}

func TestStrings(t *testing.T) {
	assert.Equal(t, "unreported healthy unhealthy unknown Status(9)",
		fmt.Sprint(machine.Unreported, machine.Healthy, machine.Unhealthy, machine.Unknown, machine.Status(9)))
	assert.Equal(t, "down serving sound Grade(9)", fmt.Sprint(machine.Down, machine.Serving, machine.Sound, machine.Grade(9)))
}
