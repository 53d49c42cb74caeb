package rollouttest

import (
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
	vary          any // a func(*rapid.T, *P) for one of the two plans
}

// Without leaves out faults that your controller does not claim to survive. Every other
// kind is still drawn, and every law is still checked.
func Without(kinds ...simulate.FaultKind) Option { return Option{without: slices.Clone(kinds)} }

// WithoutHealthCheck never marks a machine for repair. Use it if your controller makes no repairs.
func WithoutHealthCheck() Option { return Option{noHealthCheck: true} }

// Vary calls f on each plan that a suite draws. The judge reads its limits from the plan,
// so use Vary if your controller has settings of its own, such as a surge that is always one.
// It may draw from t. It should leave the machines' names and domains alone.
func Vary[P rollout.ControlPlane | rollout.Workers](f func(t *rapid.T, plan *P)) Option {
	return Option{vary: f}
}

type settings[P any] struct {
	kinds       []simulate.FaultKind
	healthCheck bool
	variations  []func(*rapid.T, *P)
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
		s.healthCheck = s.healthCheck && !o.noHealthCheck
		if f, fits := o.vary.(func(*rapid.T, *P)); fits && f != nil {
			s.variations = append(s.variations, f)
		} else if o.vary != nil {
			return s, fmt.Errorf("the function of Vary is nil, or is not for a %T", *new(P))
		}
	}
	return s, nil
}
