package rollouttest

import (
	"errors"
	"fmt"
	"slices"

	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// An Option changes the scenarios that a suite draws. The zero Option changes nothing.
type Option struct {
	without       []simulate.FaultKind
	noHealthCheck bool
	strict        bool
	like          any // one of the two plans
	vary          any // a func(*rapid.T, *P) for one of the two plans
}

// Without leaves out faults that your controller does not claim to survive. Every other
// kind is still drawn, and every law is still checked.
func Without(kinds ...simulate.FaultKind) Option { return Option{without: slices.Clone(kinds)} }

// WithoutHealthCheck never marks a machine for repair. Use it if your controller makes no repairs.
func WithoutHealthCheck() Option { return Option{noHealthCheck: true} }

// Strict is for a step that obeys every field of the plan. It draws options together: budgets of
// every kind, protection, delete marks, capacities, MinReady, InPlace, Fixed, Check, Rebalance and more.
// It adds two faults in a row, such as two changes of the spec, and the laws of [simulate.World.Strict].
// Use [Vary] to clear a field that your step does not read.
func Strict() Option { return Option{strict: true} }

// Like gives each plan that a suite draws the settings of your own. Only the machines, the
// replicas and the records are still drawn, and the domains if your plan has none. The faults
// that change a setting, [simulate.NoSpareHost] and [simulate.Freeze], are left out. If the plan has
// a Check, no other health check runs beside it.
//
// A control plane fails the test if it switches MinReady off. A spec whose machines
// crash soon after they join could replace every machine that works.
func Like[P rollout.ControlPlane | rollout.Workers](plan P) Option {
	return Option{like: plan, without: []simulate.FaultKind{simulate.NoSpareHost, simulate.Freeze}}
}

// Vary calls f on each plan that a suite draws. The judge reads its limits from the plan,
// so use Vary or [Like] if your controller has settings of its own, such as a surge that is always one.
// It may draw from t. It should leave the machines' names and domains alone.
func Vary[P rollout.ControlPlane | rollout.Workers](f func(t *rapid.T, plan *P)) Option {
	return Option{vary: f}
}

type settings[P any] struct {
	kinds               []simulate.FaultKind
	healthCheck, strict bool
	like                P
	hasLike             bool
	variations          []func(*rapid.T, *P)
}

func settingsOf[P any](kinds []simulate.FaultKind, options []Option) (settings[P], error) {
	s := settings[P]{kinds: slices.Clone(kinds), healthCheck: true}
	for _, o := range options {
		for _, kind := range o.without {
			if !slices.Contains(controlPlaneFaults, kind) && !slices.Contains(workerFaults, kind) {
				return s, fmt.Errorf("there is no fault of kind %q", kind)
			}
			s.kinds = slices.DeleteFunc(s.kinds, func(k simulate.FaultKind) bool { return k == kind })
		}
		s.healthCheck, s.strict = s.healthCheck && !o.noHealthCheck, s.strict || o.strict
		if plan, fits := o.like.(P); fits {
			s.like, s.hasLike = plan, true
		} else if o.like != nil {
			return s, fmt.Errorf("the plan of Like is not a %T", *new(P))
		}
		if c, isControlPlane := o.like.(rollout.ControlPlane); isControlPlane && c.MinReady < 0 {
			return s, errors.New("the plan of Like switches MinReady off, so a spec whose machines crash soon after they join could replace every machine that works")
		}
		if f, fits := o.vary.(func(*rapid.T, *P)); fits && f != nil {
			s.variations = append(s.variations, f)
		} else if o.vary != nil {
			return s, fmt.Errorf("the function of Vary is nil, or is not for a %T", *new(P))
		}
	}
	return s, nil
}
