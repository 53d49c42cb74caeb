package filters_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

var now = time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)

func TestPredicates(t *testing.T) {
	type m = machine.Snapshot
	const good, bad, unknown = machine.Healthy, machine.Unhealthy, machine.Unknown
	sound := m{Joined: true, APIServer: good, Etcd: good}
	serving := m{Joined: true, APIServer: good, Etcd: good, Node: bad}
	noEtcd := m{Joined: true, APIServer: good}
	blank, other := map[string]string{"k": ""}, map[string]string{"k": "v"}
	hourOld, younger := m{Created: now.Add(-time.Hour)}, m{Created: now.Add(1 - time.Hour)}

	for name, c := range map[string]struct {
		f           filters.Func
		match, miss m
	}{
		"Joined":              {f: filters.Joined, match: m{Joined: true}},
		"Deleting":            {f: filters.Deleting, match: m{Deleting: true}},
		"Outdated":            {f: filters.Outdated, match: m{Outdated: true}},
		"Updating":            {f: filters.Updating, match: m{Updating: true}},
		"DeleteRequested":     {f: filters.DeleteRequested, match: m{DeleteRequested: true}},
		"RepairRequested":     {f: filters.RepairRequested, match: m{RepairRequested: true}},
		"AwaitingRepair":      {f: filters.AwaitingRepair, match: m{AwaitingRepair: true}},
		"Repairing":           {f: filters.Repairing, match: m{Repairing: true}},
		"RepairExempt":        {f: filters.RepairExempt, match: m{RepairExempt: true}},
		"NodeDeleted":         {f: filters.NodeDeleted, match: m{NodeDeleted: true}},
		"Unobservable":        {f: filters.Unobservable, match: m{Unobservable: true}},
		"APIServer":           {filters.APIServer(bad, unknown), m{APIServer: unknown}, m{APIServer: good}},
		"Etcd":                {f: filters.Etcd(bad), match: m{Etcd: bad}},
		"Components":          {f: filters.Components(bad), match: m{Components: bad}},
		"Node":                {f: filters.Node(bad), match: m{Node: bad}},
		"HealthCheck":         {f: filters.HealthCheck(bad), match: m{HealthCheck: bad}},
		"Down":                {filters.Down(machine.StackedEtcd), noEtcd, serving},
		"Serving":             {filters.Serving(machine.StackedEtcd), serving, noEtcd},
		"Serving, if sound":   {f: filters.Serving(machine.ExternalEtcd), match: noEtcd},
		"Sound":               {filters.Sound(machine.StackedEtcd), sound, serving},
		"Available":           {filters.Available, sound, serving},
		"InDomain":            {f: filters.InDomain("a", "b"), match: m{FailureDomain: "b"}},
		"InDomain, blank":     {f: filters.InDomain(""), miss: m{FailureDomain: "b"}},
		"AtVersion":           {filters.AtVersion("v1.2.3"), m{Version: "v1.2.3"}, m{Version: "1.2.3"}},
		"HasLabel":            {filters.HasLabel("k"), m{Labels: blank}, m{Annotations: blank}},
		"HasAnnotation":       {filters.HasAnnotation("k"), m{Annotations: blank}, m{Labels: blank}},
		"LabelIs":             {filters.LabelIs("k", "v"), m{Labels: other}, m{Labels: blank}},
		"LabelIs, empty":      {f: filters.LabelIs("k", ""), match: m{Labels: blank}},
		"AnnotationIs":        {filters.AnnotationIs("k", "v"), m{Annotations: other}, m{Annotations: blank}},
		"AnnotationIs, empty": {f: filters.AnnotationIs("k", ""), match: m{Annotations: blank}},
		"OlderThan":           {filters.OlderThan(time.Hour, now), hourOld, younger},
		"OlderThan, no age":   {f: filters.OlderThan(time.Hour, now), match: hourOld},
		"YoungerThan":         {filters.YoungerThan(time.Hour, now), younger, hourOld},
		"YoungerThan, no age": {f: filters.YoungerThan(time.Hour, time.Time{}), match: m{Created: now}},
		"And":                 {filters.And(filters.Joined, filters.Outdated), m{Joined: true, Outdated: true}, m{Joined: true}},
		"Or":                  {f: filters.Or(nil, filters.Joined, filters.Outdated), match: m{Outdated: true}},
		"Not":                 {f: filters.Not(filters.Joined), miss: m{Joined: true}},
	} {
		assert.True(t, c.f(&c.match), name)
		assert.False(t, c.f(&c.miss), name)
		assert.False(t, c.f(nil), name)
	}
}

func TestEmptyAndNilFuncs(t *testing.T) {
	machines := []*machine.Snapshot{{}, nil}
	assert.Equal(t, 1, filters.Count(machines, filters.And()))
	assert.False(t, filters.And()(nil))
	assert.Zero(t, filters.Count(machines, filters.Or()))
	assert.Zero(t, filters.Count(machines, filters.And(nil)))
	assert.Empty(t, filters.Select(machines, nil))
}

func TestSelectSharesNothing(t *testing.T) {
	machines := []*machine.Snapshot{{Name: "a"}, nil, {Name: "b", Outdated: true}}
	before := slices.Clone(machines)
	outdated := filters.Select(machines, func(m *machine.Snapshot) bool { return m.Outdated })
	assert.Equal(t, before[2:], outdated)
	outdated[0] = nil
	assert.Equal(t, before, machines)
}

func TestArgumentsAreCopied(t *testing.T) {
	fs, versions := []filters.Func{filters.Joined}, []string{"v1"}
	f := filters.And(filters.And(fs...), filters.Or(fs...), filters.AtVersion(versions...))
	fs[0], versions[0] = nil, "v2"
	assert.True(t, f(&machine.Snapshot{Joined: true, Version: "v1"}))
}
