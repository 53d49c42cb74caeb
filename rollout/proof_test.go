package rollout_test

import (
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// exhaustive switches the full enumerations on. Without it they stop at smaller pools.
var exhaustive = os.Getenv("MACHINEPOLICY_EXHAUSTIVE") != ""

// upTo returns the size of an enumeration.
func upTo(quick, full int) int {
	if exhaustive {
		return full
	}
	return quick
}

// TestEverySmallControlPlane drives every small state to rest, once with sound
// replacements and once with replacements that break in every way.
func TestEverySmallControlPlane(t *testing.T) {
	var total, proved atomic.Int64
	t.Run("all", func(t *testing.T) {
		for _, plan := range plans() {
			t.Run(fmt.Sprintf("replicas=%d,deleteFirst=%t,topology=%d", plan.Replicas, plan.DeleteFirst, plan.Topology), func(t *testing.T) {
				t.Parallel()
				total.Add(prove(t, plan, false, false) + proveFirstStart(t, plan))
				if plan.Topology == machine.StackedEtcd {
					total.Add(prove(t, plan, true, false) + prove(t, plan, true, true))
				}
				proved.Add(1)
			})
		}
	})
	if exhaustive && int(proved.Load()) == len(plans()) {
		assert.EqualValues(t, 22_971_906, total.Load(), "the count that the docs state")
	}
}

func plans() []rollout.ControlPlane { return plansOf(1, 3, 5) }

func plansOf(sizes ...int) (plans []rollout.ControlPlane) {
	for _, replicas := range sizes {
		for _, deleteFirst := range []bool{false, true} {
			for _, topology := range []machine.Topology{machine.StackedEtcd, machine.ExternalEtcd} {
				plans = append(plans, rollout.ControlPlane{Replicas: replicas, DeleteFirst: deleteFirst, Topology: topology})
			}
		}
	}
	return plans
}

var everyMix = []cell{0, outdated, awaiting, outdated | awaiting, young, young | outdated, young | awaiting, young | outdated | awaiting}

func prove(t *testing.T, plan rollout.ControlPlane, memberList, probes bool) (states int64) {
	every := []kind{sound, degraded, apiDown, etcdDown, dead, nodeless, nodelessLive, nodelessDead}
	few := []kind{sound, apiDown, dead, nodeless, nodelessDead}
	if plan.Topology == machine.ExternalEtcd {
		every, few = []kind{sound, degraded, apiDown, dead, nodeless}, []kind{sound, degraded, apiDown, nodeless}
	}
	good := &explorer{plan: plan, memberList: memberList, probes: probes, outcomes: []kind{sound}, known: map[state]int{}}
	bad := &explorer{plan: plan, memberList: memberList, probes: probes, outcomes: append([]kind{nodeDown}, every...), known: map[state]int{}}
	try := func(s state, err error) {
		if err != nil {
			t.Fatalf("member list %t, probes %t, from %v:\n%v", memberList, probes, s, err)
		}
	}
	startInGood := func(cells []cell) {
		states++
		try(stateOf(cells...), good.start(stateOf(cells...)))
	}

	full, reduced, least := variants(every, everyMix...), variants(every, everyMix[:4]...), variants(few, everyMix[:3]...)
	cellsBySize := [][]cell{full, full, full, full, reduced, least, least}
	if !exhaustive {
		cellsBySize = [][]cell{full, reduced, least, least}
	}
	for n, cells := range cellsBySize {
		multisets(cells, n, nil, func(cells []cell) {
			s := stateOf(cells...)
			startInGood(cells)
			try(s, bad.start(s))
			for view := range wrongViews(s) {
				states++
				try(s, good.startMisled(s, view))
			}
			for view := range staleViews(s) {
				if probes {
					states++
					try(s, good.startStale(s, view))
				}
			}
		})
		if n == 0 || n > upTo(2, 3) || memberList {
			continue
		}
		// Each rarer flag and kind, on one machine at a time, with sound replacements.
		rare := variants([]kind{nodeDown}, everyMix...)
		for _, flag := range []cell{fresh, deleteRequested, repairRequested, exempt, repairing, updating, deleting} {
			for _, c := range cells {
				rare = append(rare, c|flag)
			}
		}
		for _, c := range rare {
			multisets(cells, n-1, []cell{c}, startInGood)
		}
	}
	// A restart matters most where a voter could otherwise be spared.
	for n := 3; n < len(cellsBySize)-1; n++ {
		for _, c := range variants([]kind{sound}, updating, repairing|outdated) {
			multisets(least, n, []cell{c}, startInGood)
		}
	}
	return states
}

// proveFirstStart covers a control plane that has never served.
func proveFirstStart(t *testing.T, plan rollout.ControlPlane) (states int64) {
	plan.NeverInitialized = true
	for _, outcomes := range [][]kind{{sound}, {nodeless, apiDown}} {
		e := &explorer{plan: plan, outcomes: outcomes, known: map[state]int{}}
		for n := range 4 {
			multisets(variants([]kind{nodeless}, everyMix...), n, nil, func(cells []cell) {
				if err := e.start(stateOf(cells...)); err != nil {
					t.Fatalf("never initialized, from %v:\n%v", stateOf(cells...), err)
				}
				states++
			})
		}
	}
	return states / 2
}
