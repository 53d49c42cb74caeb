package tally

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/machine"
)

// The domains number from none to well past the buffer.
func TestCountEqualsNaiveCount(t *testing.T) {
	names := []string{""}
	for i := range 3 * Few {
		names = append(names, "d"+strconv.Itoa(i))
	}
	domain := rapid.SampledFrom(names)
	rapid.Check(t, func(t *rapid.T) {
		draw := func(label string) []string {
			n := rapid.SampledFrom([]int{0, 3, Few + 4, 5 * Few}).Draw(t, label)
			return rapid.SliceOfN(domain, n, n).Draw(t, label)
		}
		declared, machines := draw("declared"), []*machine.Snapshot{nil}
		all, upToDate := map[string]int{}, map[string]int{}
		for _, d := range draw("used") {
			m := &machine.Snapshot{FailureDomain: d, Deleting: rapid.Bool().Draw(t, "deleting"), Outdated: rapid.Bool().Draw(t, "outdated")}
			if machines = append(machines, m); !m.Deleting {
				if all[d]++; !m.Outdated {
					upToDate[d]++
				}
			}
		}

		var got Tally
		got.Count(machines, declared)
		declared = slices.DeleteFunc(declared, func(d string) bool { return d == "" })
		require.Equal(t, len(declared) > 0, got.Declared)
		listed := 0
		for _, d := range names {
			switch {
			case slices.Contains(declared, d) || !got.Declared && all[d] > 0:
				listed++
				require.Equal(t, Domain{d, all[d], upToDate[d]}, got.Domains()[got.Find(d)])
				require.Equal(t, all[d], got.Weight(d))
			case got.Declared:
				require.Equal(t, Outside, got.Weight(d))
			default:
				require.Zero(t, got.Weight(d))
			}
		}
		require.Len(t, got.Domains(), listed)
	})
}

func TestRepeatsAreIgnoredPastTheBuffer(t *testing.T) {
	var names []string
	for i := range Few + 2 {
		names = append(names, "d"+strconv.Itoa(i))
	}
	var got Tally
	got.Count(nil, slices.Repeat(names, 2))
	require.Len(t, got.Domains(), len(names))
}
