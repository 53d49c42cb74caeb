// Package sketch lets tests describe a machine in a few words.
package sketch

import (
	"strconv"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// Now is the moment at which sketched machines have their age.
var Now = time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)

var words = map[string]func(m *machine.Snapshot){
	"outdated":         func(m *machine.Snapshot) { m.Outdated = true },
	"replace-only":     func(m *machine.Snapshot) { m.ReplaceOnly = true },
	"deleting":         func(m *machine.Snapshot) { m.Deleting = true },
	"updating":         func(m *machine.Snapshot) { m.Updating = true },
	"delete-requested": func(m *machine.Snapshot) { m.DeleteRequested = true },
	"repair-requested": func(m *machine.Snapshot) { m.RepairRequested = true },
	"awaiting":         func(m *machine.Snapshot) { m.AwaitingRepair = true },
	"repairing":        func(m *machine.Snapshot) { m.Repairing = true },
	"exempt":           func(m *machine.Snapshot) { m.RepairExempt = true },
	"unobservable":     func(m *machine.Snapshot) { m.Unobservable = true },
	"node-deleted":     func(m *machine.Snapshot) { m.NodeDeleted = true },
	"protected":        func(m *machine.Snapshot) { m.Labels = map[string]string{"protected": ""} },
	"api-down":         func(m *machine.Snapshot) { m.APIServer = machine.Unhealthy },
	"etcd-down":        func(m *machine.Snapshot) { m.Etcd = machine.Unhealthy },
	"etcd-unknown":     func(m *machine.Snapshot) { m.Etcd = machine.Unknown },
	"node-down":        func(m *machine.Snapshot) { m.Node = machine.Unhealthy },
	"node-unknown":     func(m *machine.Snapshot) { m.Node = machine.Unknown },
	"not-ready":        func(m *machine.Snapshot) { m.Readiness = machine.Unhealthy },
	"degraded":         func(m *machine.Snapshot) { m.Components = machine.Unhealthy },
	"check-failed":     func(m *machine.Snapshot) { m.HealthCheck = machine.Unhealthy },
	"no-etcd":          func(m *machine.Snapshot) { m.Etcd = machine.Unreported },
	"worker":           func(m *machine.Snapshot) { m.APIServer, m.Etcd = machine.Unreported, machine.Unreported },
	"dead": func(m *machine.Snapshot) {
		m.APIServer, m.Etcd, m.Node = machine.Unknown, machine.Unknown, machine.Unhealthy
	},
	"nodeless": func(m *machine.Snapshot) {
		m.Joined, m.NodeName, m.APIServer, m.Etcd = false, "", machine.Unreported, machine.Unreported
	},
}

// Machines returns one machine per part of text, parts ending at a semicolon or a
// line's end. A part is a name followed by words, such as "m1 in=a age=5m outdated".
// "Ready=Unknown/30m" is a node condition held for that long.
//
// Unless its words say otherwise, a machine is sound, up to date and about a week
// old, the first listed being the oldest. Its node has its name.
// A word that is not known is a mistake in the test, and panics.
func Machines(text string) []*machine.Snapshot {
	var machines []*machine.Snapshot
	for _, part := range strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == '\n' }) {
		fields := strings.Fields(part)
		if len(fields) == 0 {
			continue
		}
		m := &machine.Snapshot{
			Name: fields[0], NodeName: fields[0], Joined: true, APIServer: machine.Healthy, Etcd: machine.Healthy,
			Created: Now.Add(time.Duration(len(machines)-7*24) * time.Hour),
		}
		for _, word := range fields[1:] {
			apply(m, word)
		}
		machines = append(machines, m)
	}
	return machines
}

func apply(m *machine.Snapshot, word string) {
	switch key, value, hasValue := strings.Cut(word, "="); {
	case !hasValue:
		words[word](m)
	case key == "in":
		m.FailureDomain = value
	case key == "age":
		m.Created = ago(value)
	case key == "cost":
		m.Cost = must(strconv.Atoi(value))
	case key == "deleting":
		m.Deleting, m.DeletingSince = true, ago(value)
	case key == "updated":
		m.UpdatedAt = ago(value)
	case key == "since":
		m.Since = ago(value)
	default:
		status, held, _ := strings.Cut(value, "/")
		m.NodeConditions = append(m.NodeConditions, machine.Condition{Type: key, Status: status, Since: ago(held)})
	}
}

func ago(duration string) time.Time { return Now.Add(-must(time.ParseDuration(duration))) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Members returns an etcd member per word of text, which is its node name.
// A trailing "+" marks it live, and "?" a learner.
func Members(text string) []health.Member {
	var members []health.Member
	for _, word := range strings.Fields(text) {
		members = append(members, health.Member{
			NodeName: strings.TrimRight(word, "+?"), Live: strings.HasSuffix(word, "+"), Learner: strings.HasSuffix(word, "?"),
		})
	}
	return members
}

// Names returns the names of the machines, separated by spaces.
func Names(machines ...*machine.Snapshot) string {
	var names []string
	for _, m := range machines {
		if m != nil {
			names = append(names, m.Name)
		}
	}
	return strings.Join(names, " ")
}
