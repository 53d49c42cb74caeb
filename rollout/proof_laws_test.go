package rollout_test

import (
	"errors"
	"slices"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

func (e *explorer) stacked() bool { return e.plan.Topology == machine.StackedEtcd }

// apply checks a step against the truth, and returns the states that may follow.
func (e *explorer) apply(s state, step rollout.Step) ([]state, error) {
	if step.Reason == rollout.ReasonDeletionStuck && e.stacked() && s.count(func(c cell) bool { return c.isJoined() && !kinds[c.kind()].live && !c.has(fresh) }) > 0 {
		return nil, nil // a dead voter keeps the deleting one from leaving
	}
	if s.any(deleting) && step.Action != rollout.Wait {
		return nil, errors.New("acts during a deletion")
	}
	if e.fixedFleet && len(step.Domains)+len(step.Machines) > 0 {
		return nil, errors.New("changes a fixed fleet")
	}
	switch step.Action {
	case rollout.Update:
		return e.update(s, slices.Index(e.owned, step.Subjects[0]))
	case rollout.Create:
		if live, voters := s.inRestart().votes(); e.stacked() && live < voters {
			return nil, errors.New("adds a member while a voter is down")
		}
		if len(s.cells()) == 0 && !e.plan.NeverInitialized {
			return nil, errors.New("starts a second cluster")
		}
		if len(s.cells()) >= e.plan.Replicas && s.any(outdated) && s.count(cell.isOnTrial) > 0 {
			return nil, errors.New("adds a second untried machine")
		}
		if n := len(s.cells()); n > e.plan.Replicas || n == e.plan.Replicas && n > 1 && e.plan.DeleteFirst && (n > 2 || e.plan.InPlace == nil) {
			return nil, errors.New("exceeds the surge")
		}
		return []state{stateOf(append(s.cells(), cell(booting)|young)...)}, nil
	case rollout.Delete:
		return e.delete(s, slices.Index(e.owned, step.Machines[0]))
	case rollout.Wait:
		return e.wait(s, step)
	default:
		return nil, e.justify(s, step)
	}
}

// works reports whether c is a voter that is known to be live or, with external etcd, serving.
func (e *explorer) works(c cell) bool {
	return c.isServing() || e.stacked() && c.kind() == apiDown
}

func (e *explorer) delete(s state, i int) ([]state, error) {
	victim := s[i]
	after := s.each(func(j int, c cell) cell {
		if j == i {
			return 0
		}
		return c
	})
	worst := after.inRestart()
	switch {
	case e.plan.NeverInitialized && s.count(cell.isJoined) == 0:
	case after.count(cell.isServing) == 0, victim.isServing() && worst.count(cell.isServing) == 0:
		return nil, errors.New("leaves nothing serving")
	case victim.isSound() && after.soundStaying() == 0:
		return nil, errors.New("deletes the last sound machine")
	case e.stacked() && (s.hasQuorum() && !after.hasQuorum() || s.inRestart().hasQuorum() && !worst.hasQuorum()):
		return nil, errors.New("loses quorum")
	case e.works(victim) && worst.count(e.works) < e.plan.Replicas-1:
		return nil, errors.New("removes a second machine before the first is replaced")
	case victim.has(fresh|untimed) && !victim.isSound() && !victim.awaits() && worst.count(cell.isServing) < e.plan.Replicas:
		return nil, errors.New("deletes a machine whose failure may pass")
	case e.stacked() && !s.hasQuorum() && kinds[victim.kind()].voter:
		if victim.isJoined() || e.memberList {
			return nil, errors.New("removes a known voter without quorum")
		}
		return nil, nil // Quorum was secretly lost already. The member cannot be removed, and the run ends.
	}
	return []state{after}, nil
}

// update checks the state in which the machine never comes back. It then succeeds, hangs or breaks the machine.
func (e *explorer) update(s state, i int) (successors []state, _ error) {
	become := func(c cell) state {
		return s.each(func(j int, was cell) cell {
			if j == i {
				return c
			}
			return was
		})
	}
	worst, consent := become(cell(dead)).inRestart(), e.plan.DeleteFirst && e.plan.Replicas == 1 && len(s.cells()) == 1
	switch {
	case e.plan.InPlace == nil || s[i].has(replaceOnly) || !s[i].has(outdated) || s[i].awaits():
		return nil, errors.New("updates a machine that it must not")
	case s.count(func(c cell) bool { return !c.has(outdated) }) >= e.plan.Replicas:
		return nil, errors.New("updates a surplus machine")
	case !consent && (worst.count(cell.isServing) == 0 || e.stacked() && !worst.hasQuorum()):
		return nil, errors.New("an update may stop the control plane")
	}
	for _, outcome := range e.outcomes {
		if kinds[outcome].joined {
			successors = append(successors, become(cell(outcome)|young|warmUpOf(s, outcome)))
		}
	}
	if len(e.outcomes) > 1 {
		successors = append(successors, become(cell(sound)|updating), become(cell(dead)|updating|stuck))
	}
	return successors, nil
}

// wait lets happen what the step waits for.
func (e *explorer) wait(s state, step rollout.Step) (successors []state, _ error) {
	change := func(match func(cell) bool, f func(cell) cell) {
		successors = append(successors, s.each(func(_ int, c cell) cell {
			if match(c) {
				return f(c)
			}
			return c
		}))
	}
	isBooting := func(c cell) bool { return c.kind() == booting }
	switch {
	case step.Reason == rollout.ReasonDeleting:
		change(func(c cell) bool { return c.has(deleting) }, func(cell) cell { return 0 })
	case step.Reason == rollout.ReasonUpdating, step.Reason == rollout.ReasonRepairing:
		// The restart stops the machine. It comes back sound, or not at all.
		if stopped := s.inRestart(); stopped != s {
			return []state{stopped}, nil
		}
		change(cell.isRestarting, func(c cell) cell { return c &^ (updating | repairing) })
		change(cell.isRestarting, func(c cell) cell { return c.become(sound) &^ (updating | repairing) })
	case !step.RecheckAt.After(now):
		return nil, errors.New("waits, but not until any time")
	case s.count(isBooting) > 0:
		for _, outcome := range e.outcomes {
			change(isBooting, func(c cell) cell { return c.become(outcome) | warmUpOf(s, outcome) })
		}
	case s.any(fresh):
		if len(e.outcomes) > 1 && s.any(outdated) && s.count(cell.isOnTrial) > 0 {
			change(cell.isOnTrial, func(c cell) cell { return c.become(dead) }) // the new spec crashes
		}
		change(func(cell) bool { return true }, func(c cell) cell { return c &^ fresh })
	default:
		change(func(cell) bool { return true }, func(c cell) cell { return c &^ young })
	}
	return successors, nil
}

// warmUpOf returns the flag of a new machine that has just come up in mid-rollout.
func warmUpOf(s state, outcome kind) cell {
	if outcome == sound && s.any(outdated) {
		return fresh
	}
	return 0
}

// asListed takes a member with no machine for dead, unless the list says who is live.
func (e *explorer) asListed(_ int, c cell) cell {
	if e.memberList && !e.probes && c.kind() == nodelessLive {
		return c.become(nodelessDead)
	}
	return c
}

// justify checks that a run has converged, or that what it is blocked by is true.
func (e *explorer) justify(s state, step rollout.Step) error {
	size, knownLive := len(s.cells()), s.count(e.works)
	var justified bool
	switch step.Reason {
	case rollout.ReasonSettled, rollout.ReasonDegraded:
		justified = size == e.plan.Replicas && !s.any(outdated) && s.count(cell.awaits) == 0 &&
			(step.Reason == rollout.ReasonSettled) == (s.count(cell.isSound) == e.plan.Replicas)
	case rollout.ReasonNothingServing:
		failedFirst := e.plan.NeverInitialized && s.count(cell.isJoined) == 0 && s.any(awaiting)
		justified = s.count(cell.isServing) == 0 && !failedFirst
	case rollout.ReasonUpdateStuck:
		justified = s.any(stuck)
	case rollout.ReasonQuorumLost:
		justified = e.stacked() && !s.each(e.asListed).hasQuorum()
	case rollout.ReasonQuorumUnprovable:
		justified = e.stacked() && len(e.members) == 0 && s.count(cell.isJoined) < size && 2*knownLive <= size+1
	case rollout.ReasonEtcdMembership:
		justified = e.memberList && s.count(func(c cell) bool { return e.asListed(0, c).kind() == nodelessDead }) > 0
	case rollout.ReasonBrokenMachine:
		justified = len(step.Subjects) > 0 && !slices.ContainsFunc(step.Subjects, func(m *machine.Snapshot) bool {
			c := s[slices.Index(e.owned, m)]
			return c.isSound() || c.has(outdated) || c.awaits()
		})
	}
	if !justified {
		return errors.New("rests for no good reason")
	}

	// A true reason is not enough: nothing may be left that is due, useless and safe to remove.
	useless := s.count(func(c cell) bool { return !c.isJoined() && (c.has(outdated) || c.awaits()) })
	if useless > 0 && !s.any(stuck) && s.count(cell.isServing) > 0 && (!e.stacked() || 2*knownLive > size) {
		return errors.New("gives up on a machine that never joined")
	}
	return nil
}
