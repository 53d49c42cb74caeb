package rollout_test

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// An explorer follows every run of one plan in one kind of world.
type explorer struct {
	plan       rollout.ControlPlane
	memberList bool
	probes     bool          // the list says who is live
	fixedFleet bool          // nothing may be created or deleted
	outcomes   []kind        // what a new machine may become
	known      map[state]int // the fewest sound machines in any run from a state, or onPath

	snapshots [len(state{})]machine.Snapshot
	owned     []*machine.Snapshot
	members   []health.Member
}

const onPath = -1

func (e *explorer) start(s state) error {
	fewest, err := e.follow(s)
	if err == nil && fewest < min(e.needed(s), s.soundStaying()) {
		return fmt.Errorf("only %d sound machines survive", fewest)
	}
	return err
}

// Only a repair or deleting first may take a working machine that is needed, and then only one.
func (e *explorer) needed(s state) int {
	if e.plan.InPlace != nil && e.plan.DeleteFirst || e.plan.Replicas > 1 && (e.plan.DeleteFirst || s.any(awaiting)) {
		return e.plan.Replicas - 1
	}
	return e.plan.Replicas
}

// A view is what a controller sees of a state, machine by machine.
type view struct {
	looks state
	wiped bool // it also has no member list, and says that the control plane never served
}

// wrongViews yields each way in which one step may see s wrongly.
func wrongViews(s state) iter.Seq[view] {
	return func(yield func(view) bool) {
		moved, restored := view{wiped: true}, view{wiped: true}
		for i, c := range s.cells() {
			restored.looks[i] = cell(nodeless) | c&outdated
			moved.looks[i] = restored.looks[i] | young
			if !c.isSound() || c.has(awaiting) || i > 0 && s[i-1] == c {
				continue
			}
			for _, looks := range []cell{cell(nodeDown) | fresh, cell(apiDown) | fresh, cell(etcdDown) | fresh, cell(dead) | fresh, cell(dead) | untimed, cell(nodelessDead) | young} {
				v := view{looks: s}
				if v.looks[i] = c&^kindBits | looks; !yield(v) {
					return
				}
			}
		}
		// A single machine that stays wiped past the join timeout cannot be told from a failed first one.
		_ = s[0] != 0 && yield(moved) && s[1] != 0 && yield(restored)
	}
}

// staleViews yields each way in which a voter of s has died, and its statuses do not show that yet.
func staleViews(s state) iter.Seq[view] {
	return func(yield func(view) bool) {
		for i, c := range s.cells() {
			v := view{looks: s}
			if v.looks[i] = c.become(sound); c.kind() == dead && s.hasQuorum() && !yield(v) {
				return
			}
		}
	}
}

// startMisled takes one step on a wrong view, and the rest on true ones.
func (e *explorer) startMisled(s state, v view) error {
	step, err := e.next(s, v)
	if err != nil || !acts(step) {
		return err
	}
	if v.wiped {
		return fmt.Errorf("acts on wiped statuses: %v", step)
	}
	successors, err := e.apply(s, step)
	for _, next := range successors {
		if err = e.start(next); next.soundStaying() < s.soundStaying() && next.count(cell.isServing) < min(e.needed(s), s.count(cell.isServing)) {
			err = errors.New("the blip costs a sound machine that was needed")
		}
	}
	if err != nil {
		return fmt.Errorf("seeing %v: %v: %w", v.looks, step, err)
	}
	return nil
}

// startStale checks one step on statuses that are too good. Only the member list can keep quorum then.
func (e *explorer) startStale(s state, v view) error {
	step, err := e.next(s, v)
	if err != nil {
		return err
	}
	after := s.each(func(i int, c cell) cell {
		if slices.Contains(step.Machines, e.owned[i]) {
			return 0
		}
		return c
	})
	if !after.hasQuorum() || step.Action == rollout.Create {
		return fmt.Errorf("seeing %v: %v: takes a dead voter for live", v.looks, step)
	}
	return nil
}

func (e *explorer) follow(s state) (fewestSound int, err error) {
	if fewest, ok := e.known[s]; ok {
		if fewest == onPath {
			return 0, fmt.Errorf("cycle at %v", s)
		}
		return fewest, nil
	}
	e.known[s] = onPath
	step, err := e.next(s, view{looks: s})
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

func (e *explorer) next(truth state, v view) (rollout.Step, error) {
	plan := e.plan
	e.owned, e.members = e.owned[:0], e.members[:0]
	for i, c := range v.looks.cells() {
		age := time.Hour
		if c.has(young) {
			age = 10 * time.Minute
		}
		e.snapshots[i] = c.snapshot(cellNames[i], now.Add(-age), plan.Topology)
		e.owned = append(e.owned, &e.snapshots[i])
		if kinds[c.kind()].voter && e.memberList {
			isLive := e.probes && kinds[truth[i].kind()].live && truth.hasQuorum()
			e.members = append(e.members, health.Member{NodeName: cellNames[i], Live: isLive})
		}
	}
	plan.Owned, plan.Members, plan.NeverInitialized = e.owned, e.members, plan.NeverInitialized || v.wiped
	return plan.Next(now)
}
