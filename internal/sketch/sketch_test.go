package sketch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A word that did nothing would leave the scenarios that use it proving nothing.
func TestEveryWordMakesADifferentMachine(t *testing.T) {
	seen := Machines("m")
	for word := range words {
		m := Machines("m " + word)[0]
		assert.NotContains(t, seen, m, word)
		seen = append(seen, m)
	}
}

func TestMachines(t *testing.T) {
	machines := Machines("m1; m2\n \n m3 in=a age=5m since=1m cost=2 deleting=0s Ready=Unknown/2m")
	assert.Equal(t, "m1 m2 m3", Names(append(machines, nil)...))
	assert.Equal(t, time.Hour, machines[1].Created.Sub(machines[0].Created))
	assert.Equal(t, &machine.Snapshot{
		Name: "m3", NodeName: "m3", FailureDomain: "a", Created: Now.Add(-5 * time.Minute), Since: Now.Add(-time.Minute), Cost: 2,
		Deleting: true, DeletingSince: Now,
		Joined: true, APIServer: machine.Healthy, Etcd: machine.Healthy,
		NodeConditions: []machine.Condition{{Type: "Ready", Status: "Unknown", Since: Now.Add(-2 * time.Minute)}},
	}, machines[2])

	assert.Panics(t, func() { Machines("m1 outdatd") })
	assert.Panics(t, func() { Machines("m1 age=5") })
}

func TestMembers(t *testing.T) {
	assert.Equal(t, []health.Member{{NodeName: "a"}, {NodeName: "b", Live: true}, {NodeName: "c", Learner: true}}, Members("a b+ c?"))
}
