package rollout_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// everyFleet visits every multiset of up to most machines made of the given words.
func everyFleet(words []string, most int, visit func(text string)) {
	indices := make([]cell, len(words))
	for i := range indices {
		indices[i] = cell(i)
	}
	for n := range most + 1 {
		multisets(indices, n, nil, func(chosen []cell) {
			text := ""
			for i, c := range chosen {
				text += fmt.Sprintf("m%d %s; ", i, words[c])
			}
			visit(text)
		})
	}
}

var workerWords = []string{
	"", "outdated", "repair-requested", "outdated repair-requested awaiting", "delete-requested", "deleting", "repairing",
	"node-down", "node-down outdated", "node-down node-deleted", "nodeless age=0s", "nodeless repair-requested",
}

// TestEverySmallWorkerPool drives every small pool to rest, with a health check in another
// controller: that judges, the budgets admit, the caller marks, and the plan deletes.
func TestEverySmallWorkerPool(t *testing.T) {
	proveWorkers(t, workerWords, func(*workers) {})
}

func TestAWorkerPoolsOwnCheckIsAsSafeAsMarks(t *testing.T) {
	// A machine that never joins is not repaired here, or the runs with a broken spec would not end.
	proveWorkers(t, workerWords, func(w *workers) { w.Check = &health.Check{StartupTimeout: 120 * time.Hour} })
}

// TestEveryWorkerUpdate has fixed fleets, and mixed pools in which domain z cannot be updated.
func TestEveryWorkerUpdate(t *testing.T) {
	words := []string{"", "outdated", "outdated node-down", "node-down", "outdated repairing", "outdated in=z", "outdated delete-requested", "outdated nodeless", "node-down node-deleted"}
	for _, slowStart := range []bool{false, true} {
		proveWorkers(t, words, func(w *workers) { w.InPlace, w.SlowStart = filters.Not(filters.InDomain("z")), slowStart })
	}
}

func proveWorkers(t *testing.T, words []string, change func(*workers)) {
	for _, replicas := range []int{1, 3, 0, 4}[:upTo(2, 4)] {
		t.Run(fmt.Sprint("replicas=", replicas), func(t *testing.T) {
			t.Parallel()
			everyFleet(words, upTo(2, 4), func(text string) {
				for _, limits := range [][2]int{{0, 1}, {1, 0}, {0, 2}, {2, 1}}[:upTo(2, 4)] {
					plan := with(rolling(replicas, limits[0], limits[1]), change)
					strict := budgeted(plan, 1)
					strict.Budgets[0].CountNotJoined = true
					for i, plan := range []workers{plan, budgeted(plan, 1), strict} {
						for trouble := range wipe + 1 {
							if trouble == hang && plan.InPlace == nil {
								continue
							}
							r := workerRun{plan: plan, surge: limits[0], floor: replicas - limits[1], trouble: trouble, machines: sketch.Machines(text)}
							if err := r.run(); err != nil {
								t.Fatalf("%s with limits %v, budget %d and trouble %d: %v", text, limits, i, trouble, err)
							}
						}
					}
				}
			})
		})
	}
}

type trouble int

const (
	noTrouble  trouble = iota
	hang               // no update ever ends
	brokenSpec         // no new machine ever joins, and no updated one comes back
	outage             // until the first wait, every node looks unreachable
	blindness          // likewise, and the controller knows that it cannot see
	wipe               // until the first wait, no machine has a status
)

type workerRun struct {
	plan         workers
	surge, floor int
	trouble      trouble
	machines     []*machine.Snapshot // the truth
	created      int
}

func (r *workerRun) run() error {
	changesFleet := filters.Or(filters.InDomain("z"), filters.DeleteRequested, filters.NodeDeleted, filters.Not(filters.Joined))
	isFixed := r.plan.InPlace != nil && len(r.machines) == r.plan.Replicas && r.floor < r.plan.Replicas && !slices.ContainsFunc(r.machines, changesFleet)
	for range 100 {
		if r.trouble <= brokenSpec && r.plan.Check == nil {
			if err := r.mark(); err != nil {
				return err
			}
		}
		r.plan.Owned = r.view()
		step, err := r.plan.Next(now)
		if err == nil {
			err = r.apply(step)
		}
		switch {
		case err != nil:
			return fmt.Errorf("%v: %w", step, err)
		case isFixed && len(step.Domains)+len(step.Machines) > 0:
			return fmt.Errorf("changes a fixed fleet: %v", step)
		case acts(step):
		case r.trouble > brokenSpec:
			r.trouble = noTrouble
		case step.Reason == rollout.ReasonJoining, step.Action == rollout.Wait && step.Reason != rollout.ReasonRepairDeferred && step.Reason != rollout.ReasonBudgetFull:
			r.tick()
		default:
			return r.justify(step)
		}
	}
	return errors.New("the run does not end")
}

func (r *workerRun) mark() error {
	report, err := health.Check{}.Judge(r.machines, now)
	if err != nil {
		return err
	}
	admission, err := health.Repairs{Budgets: r.plan.Budgets, Breakers: []health.Breaker{{Name: "never", MaxUnhealthy: health.Percent(100)}}, Now: now}.Admit(report.Verdicts)
	for _, m := range admission.Started {
		m.AwaitingRepair = true
	}
	return err
}

func (r *workerRun) view() (view []*machine.Snapshot) {
	for _, truth := range r.machines {
		m := *truth
		switch r.trouble {
		case outage, blindness:
			m.Node, m.Unobservable = machine.Unknown, r.trouble == blindness
		case wipe:
			m.Joined, m.Node, m.AwaitingRepair, m.Created = false, machine.Unreported, false, now
		default:
		}
		view = append(view, &m)
	}
	return view
}

func inService(m *machine.Snapshot) bool { return m.Available() && !m.Repairing && !m.Updating }

// apply carries a step out, and checks it against the truth.
func (r *workerRun) apply(step rollout.Step) error {
	staying := filters.Not(filters.Or(filters.Deleting, filters.Updating))
	before, lost := filters.Count(r.machines, filters.Not(filters.Deleting)), 0
	for _, victim := range disrupted(step) {
		m := r.machines[slices.Index(r.plan.Owned, victim)]
		switch {
		case m.Deleting:
			return errors.New("deletes a machine twice")
		case victim.Unobservable && (m.Outdated && !m.DeleteRequested || step.Repair):
			return errors.New("replaces a machine that it cannot see")
		case inService(m) && (!m.DeleteRequested || before <= r.plan.Replicas):
			lost++
		}
		if m.Deleting = step.Action == rollout.Delete; !m.Deleting {
			m.Outdated, m.Updating, m.UpdatedAt, m.Node = false, true, now, machine.Unhealthy
		}
	}
	if step.Action == rollout.Update && filters.Count(r.machines, filters.Not(filters.Or(filters.Deleting, filters.Outdated))) > r.plan.Replicas {
		return errors.New("updates a surplus machine")
	}
	// A controller that is misled cannot keep the true floor, but it can keep enough machines for one.
	counts, isMisled := inService, r.trouble > brokenSpec
	if isMisled {
		counts = staying
	}
	if lost > 0 && (!step.Repair || !isMisled) && filters.Count(r.machines, counts) < r.floor {
		return errors.New("breaks the floor")
	}
	mayWork := filters.And(staying, filters.Or(filters.Outdated, inService))
	if step.Reason == rollout.ReasonOutdated && filters.Count(r.machines, mayWork) < r.floor {
		return errors.New("rolls more machines than it can spare")
	}

	for _, domain := range step.Domains {
		r.created++
		r.machines = append(r.machines, &machine.Snapshot{Name: fmt.Sprint("new", r.created), FailureDomain: domain, Created: now})
		if len(r.machines) > r.plan.Replicas+r.surge {
			return errors.New("breaks the ceiling")
		}
	}
	return nil
}

// tick ends deletions, updates and reboots, brings new machines up, and lets an hour pass.
func (r *workerRun) tick() {
	r.machines = slices.DeleteFunc(r.machines, filters.Deleting)
	for _, m := range r.machines {
		if !m.Joined && m.Created.Equal(now) && r.trouble != brokenSpec {
			m.Joined, m.Node = true, machine.Healthy
		}
		m.Created, m.Repairing = m.Created.Add(-time.Hour), false
		if m.Updating {
			m.Updating, m.UpdatedAt = r.trouble == hang, m.UpdatedAt.Add(-time.Hour)
			if r.trouble == noTrouble {
				m.Node = machine.Healthy
			}
		}
	}
}

// justify checks that the run has converged, or that a machine is broken and no health check minds.
func (r *workerRun) justify(step rollout.Step) error {
	unhealthy := filters.Or(filters.RepairRequested, filters.NodeDeleted)
	broken := filters.Select(r.machines, filters.Not(filters.Available))
	workIsLeft := len(r.machines) != r.plan.Replicas || slices.ContainsFunc(r.machines, filters.Or(filters.Outdated, unhealthy))

	want := rollout.ReasonSettled
	switch {
	case slices.ContainsFunc(r.machines, filters.Updating):
		want = rollout.ReasonUpdateStuck
	case r.plan.Check != nil && r.trouble == brokenSpec && slices.ContainsFunc(r.machines, unhealthy) && slices.ContainsFunc(broken, filters.Not(filters.Joined)):
		return nil // the last repair is still under way
	case slices.ContainsFunc(broken, unhealthy):
		return fmt.Errorf("leaves a broken machine unrepaired: %v", step)
	case len(broken) > 0 && workIsLeft:
		want = rollout.ReasonBrokenMachine
	case len(broken) > 0:
		want = rollout.ReasonDegraded
	case workIsLeft:
		return fmt.Errorf("gives up although all is well: %v", step)
	}
	if step.Reason != want || want == rollout.ReasonBrokenMachine && filters.Count(broken, filters.Outdated) == len(broken) {
		return fmt.Errorf("rests for no good reason, where %s was due: %v", want, step)
	}
	return nil
}
