package rollouttest

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// CheckControlPlane tests a function that decides the next step of a control plane.
//
// It draws 1, 3 or 5 replicas, stacked or external etcd, with or without a member list,
// DeleteFirst, failure domains and a health check. Up to four faults strike each.
func CheckControlPlane(t testing.TB, next func(rollout.ControlPlane, time.Time) (rollout.Step, error), options ...Option) {
	t.Helper()
	suite[rollout.ControlPlane]{controlPlaneFaults, drawControlPlane, fieldsOfControlPlane, describeControlPlane, simulate.World.ControlPlane}.check(t, next, options)
}

// CheckWorkers tests a function that decides the next step of a pool of workers.
//
// It draws up to six replicas, MaxSurge and MaxUnavailable up to two, with or without
// failure domains, a health check and a budget for repairs. Up to four faults strike each.
func CheckWorkers(t testing.TB, next func(rollout.Workers, time.Time) (rollout.Step, error), options ...Option) {
	t.Helper()
	suite[rollout.Workers]{workerFaults, drawWorkers, fieldsOfWorkers, describeWorkers, simulate.World.Workers}.check(t, next, options)
}

// scenariosPerCheck makes rapid's default of 100 checks enough to find the rarer faults.
const scenariosPerCheck = 20

type suite[P any] struct {
	kinds       []simulate.FaultKind
	draw        func(*rapid.T, settings[P]) (simulate.World, P)
	fieldsOf    func(*P) fields
	describeOwn func(P) (always string, extras map[string]bool)
	run         func(simulate.World, P, func(P, time.Time) (rollout.Step, error)) (simulate.Trace, error)
}

type scenario[P any] struct {
	world simulate.World
	plan  P
}

// GoString keeps rapid's own log of a draw to one line.
func (s scenario[P]) GoString() string { return fmt.Sprint(s.world.Faults) }

func (s suite[P]) check(t testing.TB, next func(P, time.Time) (rollout.Step, error), options []Option) {
	t.Helper()
	settings, err := settingsOf[P](s.kinds, options)
	if err != nil {
		t.Fatalf("rollouttest: %v", err)
	}
	scenarios := s.scenarios(settings)
	rapid.Check(t, func(t *rapid.T) {
		for range scenariosPerCheck {
			scenario := scenarios.Draw(t, "faults")
			if trace, err := s.run(scenario.world, scenario.plan, guarded(next)); err != nil {
				t.Fatalf("%v\n\n%s\n\n%v", err, s.describe(scenario.world, scenario.plan), trace)
			}
		}
	})
}

func (s suite[P]) scenarios(settings settings[P]) *rapid.Generator[scenario[P]] {
	return rapid.Custom(func(t *rapid.T) scenario[P] {
		world, plan := s.draw(t, settings)
		for _, vary := range settings.variations {
			vary(t, &plan)
		}
		f := s.fieldsOf(&plan)
		if f.updatable() != nil {
			world.Faults = append(world.Faults, drawUpdateFaults(t, settings.kinds, *f.owned)...)
		}
		if settings.hasLike && *f.check != nil || *f.fixed {
			world.Check = nil // such a controller reads no marks
		}
		f.fit(&world)
		return scenario[P]{world, plan}
	})
}

// guarded turns a panic into an error, so that it too comes with its timeline.
func guarded[P any](next func(P, time.Time) (rollout.Step, error)) func(P, time.Time) (rollout.Step, error) {
	return func(plan P, now time.Time) (_ rollout.Step, err error) {
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("panic: %v", r)
			}
		}()
		return next(plan, now)
	}
}
