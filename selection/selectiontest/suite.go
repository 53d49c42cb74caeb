package selectiontest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/selection"
)

// A property is an invariant applied to one function under test.
type property struct {
	invariant Invariant
	optional  bool              // checked only when asked for
	prepare   func(trial) trial // narrows the input, if set
	check     func(trial) error
	once      bool // check takes no generated input
}

func run(t testing.TB, properties []property, options []Option) {
	t.Helper()
	var s settings
	for _, option := range options {
		if option != nil {
			option.addTo(&s)
		}
	}
	chosen := s.invariants
	for _, invariant := range chosen {
		if !slices.ContainsFunc(properties, func(p property) bool { return p.invariant == invariant }) {
			t.Fatalf("selectiontest: this suite has no invariant %q", invariant)
		}
	}
	for _, p := range properties {
		switch {
		case len(chosen) == 0 && p.optional, len(chosen) > 0 && !slices.Contains(chosen, p.invariant):
		case p.once:
			if err := p.try(trial{}); err != nil {
				t.Fatalf("%s is broken: %v", p.invariant, err)
			}
		default:
			rapid.Check(t, func(t *rapid.T) { p.holds(t, trials(s.variations).Draw(t, "pool")) })
		}
	}
}

func (p property) holds(t *rapid.T, input trial) {
	if p.prepare != nil {
		input = p.prepare(input)
	}
	if err := p.try(input); err != nil {
		t.Fatalf("%s is broken: %v\n%s", p.invariant, err, input.table())
	}
}

// try turns a panic into an error, so that it too comes with its table.
func (p property) try(input trial) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v", r)
		}
	}()
	return p.check(input)
}

// pure returns the properties that every suite has. answer calls the function
// under test on pool, and returns the result in words.
func pure(answer func(t trial, pool selection.Pool) (string, error)) []property {
	return []property{
		{invariant: InputsUnchanged, check: func(t trial) error {
			pool := t.pool()
			_, err := answer(t, pool)
			if !reflect.DeepEqual(pool, t.pool()) {
				return errors.New("the call changed or reordered its input")
			}
			return err
		}},
		{invariant: Deterministic, check: func(t trial) error {
			first, err := answer(t, t.pool())
			for _, other := range t.reorderings() {
				if got, _ := answer(other, other.pool()); got != first {
					return fmt.Errorf("got %s, then %s for the machines in the order %v", first, got, names(other.pool().Owned...))
				}
			}
			return err
		}},
	}
}
