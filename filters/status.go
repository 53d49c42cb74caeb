package filters

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/machine"
)

// APIServer matches machines whose API server has one of the statuses.
func APIServer(statuses ...machine.Status) Func {
	return oneOf(statuses, func(m *machine.Snapshot) machine.Status { return m.APIServer })
}

// Etcd matches machines whose etcd member has one of the statuses.
func Etcd(statuses ...machine.Status) Func {
	return oneOf(statuses, func(m *machine.Snapshot) machine.Status { return m.Etcd })
}

// Components matches machines whose other control-plane components have one of the statuses.
func Components(statuses ...machine.Status) Func {
	return oneOf(statuses, func(m *machine.Snapshot) machine.Status { return m.Components })
}

// Node matches machines whose node has one of the statuses.
func Node(statuses ...machine.Status) Func {
	return oneOf(statuses, func(m *machine.Snapshot) machine.Status { return m.Node })
}

// HealthCheck matches machines whose health check has one of the statuses.
func HealthCheck(statuses ...machine.Status) Func {
	return oneOf(statuses, func(m *machine.Snapshot) machine.Status { return m.HealthCheck })
}

// Down matches control-plane machines that are not serving.
func Down(t machine.Topology) Func { return Not(Serving(t)) }

// Serving matches control-plane machines that are serving, sound ones included.
func Serving(t machine.Topology) Func {
	return func(m *machine.Snapshot) bool { return m.Grade(t) >= machine.Serving }
}

// Sound matches control-plane machines that are sound.
func Sound(t machine.Topology) Func {
	return func(m *machine.Snapshot) bool { return m.Grade(t) == machine.Sound }
}

// Available reports whether the worker m can take load; see [machine.Snapshot.Available].
func Available(m *machine.Snapshot) bool { return m.Available() }

func oneOf[T comparable](values []T, field func(*machine.Snapshot) T) Func {
	values = slices.Clone(values)
	return func(m *machine.Snapshot) bool { return m != nil && slices.Contains(values, field(m)) }
}
