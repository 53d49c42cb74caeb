package selectiontest

import (
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/machine"
)

// An Option is an [Invariant] to check, or a way to [Vary] the machines.
type Option interface{ addTo(*settings) }

type settings struct {
	invariants []Invariant
	variations []variation
}

type variation func(*rapid.T, *machine.Snapshot)

// Vary has a suite call f on each machine that it generates. Without it, a rule
// that reads a version, label or annotation never has anything to tell apart.
// f should draw from t, and from few values, so that ties stay common.
//
// [FullestDomain], [OldestFirst] and [NewestFirst] concern machines that are
// otherwise alike, and undo what f did to anything but domain and age.
func Vary(f func(t *rapid.T, m *machine.Snapshot)) Option { return variation(f) }

func (v variation) addTo(s *settings) { s.variations = append(s.variations, v) }
func (i Invariant) addTo(s *settings) { s.invariants = append(s.invariants, i) }
