package machine_test

import (
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
)

// Server is a controller's own type.
type Server struct {
	Name, Node, Zone, Image string
	Created                 time.Time
	Terminating             bool
	Conditions              map[string]string
}

func snapshot(s Server, wantImage string) *machine.Snapshot {
	status := func(condition string) machine.Status { return machine.ParseStatus(s.Conditions[condition]) }
	return &machine.Snapshot{
		Name:          s.Name,
		NodeName:      s.Node,
		FailureDomain: s.Zone,
		Created:       s.Created,
		Joined:        s.Node != "",
		Deleting:      s.Terminating,
		Outdated:      s.Image != wantImage,
		APIServer:     status("APIServer"),
		Etcd:          status("Etcd"),
		Components:    machine.Worst(status("Scheduler"), status("ControllerManager")),
	}
}

func Example() {
	m := snapshot(Server{Name: "cp-1", Node: "cp-1", Image: "v1", Conditions: map[string]string{
		"APIServer": "True", "Etcd": "True", "Scheduler": "False", "ControllerManager": "True",
	}}, "v2")
	fmt.Printf("%s is %v: %s\n", m.Name, m.Grade(machine.StackedEtcd), m.Summary())
	// Output: cp-1 is serving: outdated, components unhealthy
}

func ExampleParseStatus() {
	fmt.Println(machine.ParseStatus("True"), machine.ParseStatus("False"), machine.ParseStatus(""))
	// Output: healthy unhealthy unreported
}

func ExampleWorst() {
	fmt.Println(machine.Worst(machine.Healthy, machine.Unknown))
	// Output: unknown
}

func ExampleSnapshot_Grade() {
	m := &machine.Snapshot{Joined: true, APIServer: machine.Healthy}
	fmt.Println(m.Grade(machine.StackedEtcd), m.Grade(machine.ExternalEtcd))
	// Output: down sound
}

func ExampleSnapshot_Available() {
	m := &machine.Snapshot{Joined: true, Node: machine.Unknown}
	fmt.Println(m.Available(), "-", m.Summary())
	// Output: false - node unknown
}
