package rollout_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

func rolling(replicas, surge, unavailable int) workers {
	return workers{
		Replicas: replicas, MaxSurge: health.Count(surge), MaxUnavailable: health.Count(unavailable),
		Protected: filters.HasLabel("protected"), ScaleToZero: true,
	}
}

func budgeted(w workers, slots int) workers {
	w.Budgets = []health.Budget{{Name: "shared", Max: health.Count(slots), Kinds: everyKind[:1]}}
	return w
}

func newestFirst(w workers) workers {
	w.Policy = selection.Workers(selection.Newest)
	return w
}

// cheapFirst puts cost before health, so that an available machine can lead the ranking.
func cheapFirst(w workers) workers {
	w.Policy, _ = selection.Workers(selection.Oldest).Before(selection.ReasonDeleting, selection.Lowest("Cheap", func(m *machine.Snapshot) int { return m.Cost }))
	return w
}

func zoned(w workers) workers {
	w.Domains = abc
	return w
}

func TestWorkerRules(t *testing.T) {
	const down = " node-down awaiting"
	runWorkers(t, []workersCase{
		{"a paused owner takes no step", workers{Paused: true}, "m1", "none Paused"},
		{"a deleting owner takes no step", workers{Replicas: 1, Deleting: true}, "", "none OwnerDeleting"},

		{"limits: surge rounds up", workers{Replicas: 3, MaxSurge: health.Percent(34)}, "m1 outdated; m2 outdated; m3 outdated", "create Replacement - -"},
		{"limits: unavailable rounds down", workers{Replicas: 3, MaxUnavailable: health.Percent(99)}, "m1 outdated; m2 outdated; m3 outdated", "delete Outdated m1 m2"},
		{"limits: both zero is one unavailable", rolling(2, 0, 0), "m1 outdated; m2 outdated", "delete Outdated m1"},

		{"2: without a budget every repair is admitted", rolling(3, 1, 0), "m1" + down + "; m2" + down + " repair-requested; m3", "delete Repair m2 m1"},
		{"2: a budget admits some", budgeted(rolling(3, 1, 0), 1), "m1" + down + "; m2" + down + "; m3", "delete Repair m1"},
		{"2: in the pool's order", newestFirst(budgeted(rolling(3, 1, 0), 1)), "m1" + down + "; m2" + down + "; m3", "delete Repair m2"},
		{"2: unavailable ones first", budgeted(rolling(3, 1, 0), 1), "m1 awaiting repair-requested; m2" + down + "; m3", "delete Repair m2"},
		{"2: a deletion holds a slot", budgeted(rolling(2, 1, 0), 1), "m1 deleting; m2" + down, "wait Deleting m1"},
		{"2: an exempt machine is not repaired", rolling(1, 1, 0), "m1 exempt" + down, "none Degraded m1"},
		{"2: a protected one takes no slot", budgeted(rolling(2, 1, 0), 1), "m1 protected" + down + "; m2" + down, "delete Repair m2"},
		{"2: nor gets a replacement", budgeted(rolling(1, 1, 0), 1), "m1 protected" + down, "blocked Protected m1"},
		{"2: at the floor, an admitted machine is replaced first", zoned(rolling(3, 1, 0)), "m1 in=a; m2 in=b awaiting; m3 in=c", "create Replacement b"},
		{"2: and goes once that is available", rolling(2, 1, 0), "m1 awaiting; m2; m3 age=1m", "delete Repair m1"},

		{"3: a surplus goes before a rollout", rolling(1, 1, 0), "m1 outdated; m2; m3", "delete ScaleDown m2"},
		{"3: a replacement is not surplus", budgeted(rolling(2, 1, 0), 0), "m1 awaiting; m2; m3 nodeless age=1m", "wait Joining m3 +19m0s"},
		{"3: until it is available", budgeted(rolling(2, 1, 0), 0), "m1 awaiting; m2; m3 age=1m", "delete ScaleDown m1"},
		{"3: an unavailable machine that awaits repair counts", budgeted(rolling(1, 1, 0), 0), "m1" + down + "; m2 node-down", "delete ScaleDown m1"},
		{"3: the floor skips an available machine", cheapFirst(rolling(2, 1, 0)), "m1 cost=-1; m2; m3 node-down", "delete ScaleDown m3"},
		{"3: and still counts it in its domain", cheapFirst(rolling(2, 1, 0)),
			"m1 in=a cost=-1; m2 in=a cost=-1; m3 in=b node-down; m4 in=a node-down", "delete ScaleDown m4 m3"},
		{"3: but not one that went", cheapFirst(rolling(2, 1, 0)),
			"m1 in=a cost=-1; m2 in=c cost=-1; m3 in=b node-down; m4 in=a node-down; m5 in=d", "delete ScaleDown m1 m3 m4"},
		{"3: and no more go than are surplus", cheapFirst(rolling(2, 1, 0)),
			"m1 cost=-1 node-down; m2 cost=-1; m3 node-down; m4 node-down", "delete ScaleDown m1 m3"},
		{"3: a protected machine is passed over", rolling(1, 1, 0), "m1 protected; m2", "delete ScaleDown m2"},

		{"4: new machines are spread", zoned(rolling(4, 0, 0)), "m1 in=a; m2 in=a outdated; m3 in=c outdated", "create Replacement b"},
		{"4: a deleting machine counts toward the ceiling", rolling(2, 1, 0), "m1 outdated deleting; m2 outdated; m3", "wait Deleting m1"},
		{"4: no surge while nothing is outdated", rolling(3, 5, 0), "m1 outdated deleting; m2", "create ScaleUp -"},
		{"4: a protected machine earns a replacement", rolling(1, 1, 0), "m1 outdated protected", "create Replacement -"},
		{"4: unless it cannot be seen", rolling(1, 1, 0), "m1 outdated protected unobservable", "blocked Unobservable m1"},
		{"4: no more than are missing", rolling(2, 5, 0), "m1 outdated; m2", "create Replacement -"},

		{"5: an unavailable outdated machine goes below the floor", rolling(3, 0, 1), "m1 outdated; m2 outdated node-down; m3 outdated node-down", "delete Outdated m2"},

		{"6: wait for a replacement", rolling(1, 1, 0), "m1 outdated; m2 node-down age=19m", "wait Joining m2 +1m0s"},
		{"6: blocked once it is overdue", rolling(1, 1, 0), "m1 outdated; m2 node-down age=20m", "blocked BrokenMachine m2"},
		{"6: or awaits a repair that is deferred", budgeted(rolling(1, 1, 0), 0), "m1 outdated; m2 age=1m" + down, "blocked BudgetFull m2"},
		{"6: but an available one's is not to blame", budgeted(rolling(1, 1, 0), 0), "m1 outdated awaiting; m2 node-down", "blocked BrokenMachine m2"},
		{"6: the timeout can be set", workers{Replicas: 1, JoinTimeout: time.Hour}, "m1 nodeless age=20m", "wait Joining m1 +40m0s"},
		{"6: blocked by a protected outdated machine", rolling(1, 1, 0), "m1 outdated protected; m2", "blocked Protected m1"},
		{"6: blocked by a protected surplus", rolling(0, 1, 0), "m1 protected", "blocked Protected m1"},
		{"6: at rest", rolling(2, 1, 0), "m1 protected; m2", "none Settled"},
	})
}

func TestWorkersBadInput(t *testing.T) {
	surplus := sketch.Machines("m1 awaiting; m2")
	for want, plan := range map[string]workers{
		"Replicas -1 is negative":               {Owned: surplus, Replicas: -1},
		"Replicas 2147483647: failuredomain":    {Replicas: math.MaxInt32},
		"MaxSurge: limit -1 is negative":        {Owned: surplus, MaxSurge: health.Count(-1)},
		"MaxUnavailable: limit -5% is negative": {Owned: surplus, MaxUnavailable: health.Percent(-5)},
		"JoinTimeout -1s is negative":           {Owned: surplus, JoinTimeout: -time.Second},
		`Name "m1" appears twice`:               {Owned: sketch.Machines("m1; m1")},
		"Created is the zero time":              {Owned: []*machine.Snapshot{{Name: "m1"}}},
		`budget "b": Max: limit -1 is negative`: {Owned: surplus, Replicas: 1, Budgets: []health.Budget{{Name: "b", Max: health.Count(-1)}}},
	} {
		step, err := plan.Next(now)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, rollout.Step{}, step)
	}
}
