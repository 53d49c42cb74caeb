package rollout_test

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// TestEverySmallControlPlane drives every small state to rest, once with sound
// replacements and once with replacements that break in every way.
func TestEverySmallControlPlane(t *testing.T) {
	var total, proved atomic.Int64
	t.Run("all", func(t *testing.T) {
		for _, plan := range plans() {
			t.Run(fmt.Sprintf("replicas=%d,deleteFirst=%t,topology=%d", plan.Replicas, plan.DeleteFirst, plan.Topology), func(t *testing.T) {
				t.Parallel()
				total.Add(prove(t, plan, false))
				if plan.Topology == machine.StackedEtcd {
					total.Add(prove(t, plan, true))
				}
				proved.Add(1)
			})
		}
	})
	if !testing.Short() && int(proved.Load()) == len(plans()) {
		assert.EqualValues(t, 8_217_396, total.Load(), "the count that the docs state")
	}
}

func plans() (plans []rollout.ControlPlane) {
	for _, replicas := range []int{1, 3, 5} {
		for _, deleteFirst := range []bool{false, true} {
			for _, topology := range []machine.Topology{machine.StackedEtcd, machine.ExternalEtcd} {
				plans = append(plans, rollout.ControlPlane{Replicas: replicas, DeleteFirst: deleteFirst, Topology: topology})
			}
		}
	}
	return plans
}

func prove(t *testing.T, plan rollout.ControlPlane, memberList bool) (states int64) {
	every := []kind{sound, degraded, apiDown, etcdDown, dead, nodeless, nodelessLive, nodelessDead}
	few := []kind{sound, apiDown, dead, nodeless, nodelessDead}
	if plan.Topology == machine.ExternalEtcd {
		every, few = []kind{sound, degraded, apiDown, dead, nodeless}, []kind{sound, degraded, apiDown, nodeless}
	}
	good := &explorer{plan: plan, memberList: memberList, outcomes: []kind{sound}, known: map[state]int{}}
	bad := &explorer{plan: plan, memberList: memberList, outcomes: every[1:], known: map[state]int{}}
	startIn := func(worlds ...*explorer) func([]cell) {
		return func(cells []cell) {
			states++
			s := stateOf(cells...)
			for _, e := range worlds {
				if err := e.start(s); err != nil {
					t.Fatalf("member list %t, from %v:\n%v", memberList, s, err)
				}
			}
		}
	}

	full := variants(every, 0, outdated, awaiting, outdated|awaiting, young, young|outdated, young|awaiting, young|outdated|awaiting)
	reduced := variants(every, 0, outdated, awaiting, outdated|awaiting)
	least := variants(few, 0, outdated, awaiting)
	cellsBySize := [][]cell{full, full, full, full, reduced, least, least}
	if testing.Short() {
		cellsBySize = [][]cell{full, full, full, least, least}
	}
	for n, cells := range cellsBySize {
		multisets(cells, n, nil, startIn(good, bad))
		if n == 0 || n > 3 || memberList {
			continue
		}
		// Each rarer flag, on one machine at a time, with sound replacements.
		for _, flag := range []cell{deleteRequested, repairRequested, exempt, repairing, updating, deleting} {
			for _, c := range cells {
				multisets(cells, n-1, []cell{c | flag}, startIn(good))
			}
		}
	}
	return states
}

// An explorer follows every run of one plan in one kind of world.
type explorer struct {
	plan       rollout.ControlPlane
	memberList bool
	outcomes   []kind        // what a new machine may become
	known      map[state]int // the fewest sound machines in any run from a state, or onPath

	snapshots [len(state{})]machine.Snapshot
	owned     []*machine.Snapshot
	members   []health.Member
}

const onPath = -1

func (e *explorer) start(s state) error {
	fewest, err := e.follow(s)
	// Only a repair or deleting first may take a sound machine that is needed, and then only one.
	needed := e.plan.Replicas
	if needed > 1 && (e.plan.DeleteFirst || s.any(awaiting)) {
		needed--
	}
	if err == nil && fewest < min(needed, s.soundStaying()) {
		return fmt.Errorf("only %d sound machines survive", fewest)
	}
	return err
}

func (e *explorer) follow(s state) (fewestSound int, err error) {
	if fewest, ok := e.known[s]; ok {
		if fewest == onPath {
			return 0, fmt.Errorf("cycle at %v", s)
		}
		return fewest, nil
	}
	e.known[s] = onPath
	step, err := e.next(s)
	if err != nil {
		return 0, err
	}
	successors, err := e.apply(s, step)
	if err != nil {
		return 0, fmt.Errorf("at %v: %s: %v: %w", s, step.Reason, step, err)
	}
	fewestSound = s.soundStaying()
	for _, next := range successors {
		fewest, err := e.follow(next)
		if err != nil {
			return 0, err
		}
		fewestSound = min(fewestSound, fewest)
	}
	e.known[s] = fewestSound
	return fewestSound, nil
}

var cellNames = []string{"m0", "m1", "m2", "m3", "m4", "m5", "m6", "m7"}

func (e *explorer) next(s state) (rollout.Step, error) {
	plan := e.plan
	e.owned, e.members = e.owned[:0], e.members[:0]
	for i, c := range s.cells() {
		age := time.Hour
		if c.has(young) {
			age = time.Minute
		}
		e.snapshots[i] = c.snapshot(cellNames[i], now.Add(-age), plan.Topology)
		e.owned = append(e.owned, &e.snapshots[i])
		if member, ok := c.member(cellNames[i]); ok && e.memberList {
			e.members = append(e.members, member)
		}
	}
	plan.Owned, plan.Members = e.owned, e.members
	return plan.Next(now)
}

// apply checks a step against the truth, and returns the states that may follow.
func (e *explorer) apply(s state, step rollout.Step) ([]state, error) {
	stacked := e.plan.Topology == machine.StackedEtcd
	if s.any(deleting) && step.Action != rollout.Wait {
		return nil, errors.New("acts during a deletion")
	}
	switch step.Action {
	case rollout.Create:
		if live, voters := s.votes(); stacked && live < voters {
			return nil, errors.New("adds a member while a voter is down")
		}
		if n := len(s.cells()); n > e.plan.Replicas || n == e.plan.Replicas && n > 1 && e.plan.DeleteFirst {
			return nil, errors.New("exceeds the surge")
		}
		return []state{stateOf(append(s.cells(), cell(booting)|young)...)}, nil
	case rollout.Delete:
		return e.delete(s, slices.Index(e.owned, step.Machines[0]), stacked)
	case rollout.Wait:
		return e.wait(s, step)
	default:
		return nil, e.justify(s, step)
	}
}

func (e *explorer) delete(s state, victim int, stacked bool) ([]state, error) {
	after := s.each(func(i int, c cell) cell {
		if i == victim {
			return 0
		}
		return c
	})
	switch {
	case after.count(cell.isServing) == 0:
		return nil, errors.New("leaves nothing serving")
	case s[victim].isSound() && after.soundStaying() == 0:
		return nil, errors.New("deletes the last sound machine")
	case stacked && s.hasQuorum() && !after.hasQuorum():
		return nil, errors.New("loses quorum")
	case stacked && !s.hasQuorum() && kinds[s[victim].kind()].voter:
		if s[victim].isJoined() || e.memberList {
			return nil, errors.New("removes a known voter without quorum")
		}
		return nil, nil // Quorum was secretly lost already. The member cannot be removed, and the run ends.
	}
	return []state{after}, nil
}

// wait lets happen what the step waits for.
func (e *explorer) wait(s state, step rollout.Step) (successors []state, _ error) {
	change := func(f func(cell) cell) {
		successors = append(successors, s.each(func(_ int, c cell) cell { return f(c) }))
	}
	switch {
	case step.Reason == rollout.ReasonDeleting:
		change(func(c cell) cell {
			if c.has(deleting) {
				return 0
			}
			return c
		})
	case step.Reason == rollout.ReasonUpdating:
		change(func(c cell) cell { return c &^ updating })
	case !step.RecheckAt.After(now):
		return nil, errors.New("waits, but not until any time")
	case s.count(func(c cell) bool { return c.kind() == booting }) > 0:
		for _, outcome := range e.outcomes {
			change(func(c cell) cell {
				if c.kind() == booting {
					return c.become(outcome)
				}
				return c
			})
		}
	default:
		change(func(c cell) cell { return c &^ young })
	}
	return successors, nil
}

// justify checks that a run has converged, or that what it is blocked by is true.
func (e *explorer) justify(s state, step rollout.Step) error {
	stacked := e.plan.Topology == machine.StackedEtcd
	var justified bool
	switch step.Reason {
	case rollout.ReasonSettled, rollout.ReasonDegraded:
		justified = len(s.cells()) == e.plan.Replicas && !s.any(outdated) && s.count(cell.awaits) == 0 &&
			(step.Reason == rollout.ReasonSettled) == (s.count(cell.isSound) == e.plan.Replicas)
	case rollout.ReasonNothingServing:
		justified = s.count(cell.isServing) == 0
	case rollout.ReasonQuorumLost:
		justified = stacked && !s.hasQuorum()
	case rollout.ReasonQuorumUnprovable:
		justified = stacked && len(e.members) == 0 && s.count(cell.isJoined) < len(s.cells())
	case rollout.ReasonEtcdMembership:
		justified = e.memberList && s.count(func(c cell) bool { return c.kind() == nodelessDead }) > 0
	case rollout.ReasonBrokenMachine:
		justified = len(step.Subjects) > 0 && !slices.ContainsFunc(step.Subjects, func(m *machine.Snapshot) bool {
			c := s[slices.Index(e.owned, m)]
			return c.isSound() || c.has(outdated) || c.awaits()
		})
	}
	if !justified {
		return errors.New("rests for no good reason")
	}
	return nil
}
