package selectiontest

import (
	"fmt"
	"time"

	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

const (
	maxMachines = 8
	maxTraits   = 4
	day         = 24 * time.Hour
)

// Values are few, so that ties are common, and the plainest come first, so that
// shrinking ends in them.
var (
	epoch    = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	ages     = []time.Duration{0, time.Second, 500 * day, 900 * day, time.Hour, 400 * day}
	domains  = []string{"a", "b", "c", ""}
	declared = [][]string{{"a", "b", "c"}, nil, {"a", "b"}, {"a"}, {"a", "b", "c", "d"}}
	failing  = []machine.Status{machine.Unhealthy, machine.Unknown, machine.Unreported}
)

// traits each make a plain machine differ in one way.
var traits = []func(m *machine.Snapshot, s machine.Status){
	func(m *machine.Snapshot, _ machine.Status) { m.Outdated = true },
	func(m *machine.Snapshot, _ machine.Status) { m.Deleting = true },
	func(m *machine.Snapshot, s machine.Status) { m.APIServer = s },
	func(m *machine.Snapshot, _ machine.Status) { m.DeleteRequested = true },
	func(m *machine.Snapshot, s machine.Status) { m.Etcd = s },
	func(m *machine.Snapshot, s machine.Status) { m.Components = s },
	func(m *machine.Snapshot, s machine.Status) { m.Node = s },
	func(m *machine.Snapshot, s machine.Status) { m.HealthCheck = s },
	func(m *machine.Snapshot, _ machine.Status) { m.Joined, m.NodeName = false, "" },
	func(m *machine.Snapshot, _ machine.Status) { m.Cost++ },
	func(m *machine.Snapshot, _ machine.Status) { m.Cost-- },
	func(m *machine.Snapshot, _ machine.Status) { m.Updating = true },
	func(m *machine.Snapshot, _ machine.Status) { m.RepairRequested = true },
	func(m *machine.Snapshot, _ machine.Status) { m.AwaitingRepair = true },
	func(m *machine.Snapshot, _ machine.Status) { m.RepairExempt = true },
	func(m *machine.Snapshot, _ machine.Status) { m.Repairing = true },
}

// Snapshot generates machines that often tie: they have one of a dozen names,
// the domain "a", "b", "c" or none, creation times from seconds to years apart,
// and a few flags, statuses or costs changed. They shrink to a sound machine.
//
// They have no version, labels or annotations; see [Vary].
func Snapshot() *rapid.Generator[*machine.Snapshot] {
	return rapid.Custom(func(t *rapid.T) *machine.Snapshot {
		m := plain(fmt.Sprint("m", rapid.IntRange(1, 12).Draw(t, "name")))
		m.FailureDomain = rapid.SampledFrom(domains).Draw(t, "domain")
		m.Created = epoch.Add(-rapid.SampledFrom(ages).Draw(t, "age"))
		status := rapid.SampledFrom(failing)
		for _, trait := range rapid.SliceOfN(rapid.SampledFrom(traits), 0, maxTraits).Draw(t, "traits") {
			trait(m, status.Draw(t, "status"))
		}
		return m
	})
}

// Pool generates pools of up to eight [Snapshot] machines with distinct names.
// The candidates are any subset of them. Up to four domains are declared, not
// always those in use.
func Pool() *rapid.Generator[selection.Pool] {
	return rapid.Map(trials(nil), trial.pool)
}

func plain(name string) *machine.Snapshot {
	return &machine.Snapshot{
		Name: name, NodeName: name, Joined: true, Created: epoch,
		APIServer: machine.Healthy, Etcd: machine.Healthy, Components: machine.Healthy,
		Node: machine.Healthy, HealthCheck: machine.Healthy,
	}
}

func trials(variations []variation) *rapid.Generator[trial] {
	rows := rapid.Custom(func(t *rapid.T) row {
		m := Snapshot().Draw(t, "machine")
		for _, vary := range variations {
			if vary != nil {
				vary(t, m)
			}
		}
		return row{
			machine:   m,
			candidate: rapid.IntRange(0, 2).Draw(t, "protected") < 2,
			position:  rapid.IntRange(0, maxMachines).Draw(t, "position"),
			progress:  rapid.SampledFrom([]progress{unseen, seenDeleting, seenGone}).Draw(t, "progress"),
		}
	})
	return rapid.Custom(func(t *rapid.T) trial {
		return trial{
			rows:     rapid.SliceOfNDistinct(rows, 0, maxMachines, func(r row) string { return r.machine.Name }).Draw(t, "machines"),
			domains:  rapid.SampledFrom(declared).Draw(t, "domains"),
			replicas: rapid.IntRange(0, maxMachines).Draw(t, "replicas"),
			seed:     rapid.SampledFrom([]string{"east", "west", "north"}).Draw(t, "seed"),
		}
	})
}
