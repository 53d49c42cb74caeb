package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
	"github.com/machinepolicy/machinepolicy/selection/selectiontest"
)

// A duel is our victim against a different one of theirs.
type duel struct {
	pool         selection.Pool
	ours, theirs *machine.Snapshot
}

// differences lists what is intended. Each has an example, and a row in the README.
var differences = []struct {
	kind     string
	explains func(duel) bool

	domains, machines, ours, theirs string
}{
	{
		"DeletionUnderWay", func(d duel) bool { return d.ours.Deleting },
		"a", "m1 in=a; m2 in=a deleting", "m2", "m1",
	},
	{
		"FaultBeforeAnnotation", func(d duel) bool { return d.graver() > 0 && d.theirs.DeleteRequested && !d.ours.DeleteRequested },
		"a", "m1 in=a outdated delete-requested; m2 in=a outdated api-down", "m2", "m1",
	},
	{
		"FaultInPlainScaleDown", func(d duel) bool { return d.graver() > 0 && !d.ours.Outdated },
		"a", "m1 in=a; m2 in=a api-down", "m2", "m1",
	},
	{
		"MoreKindsOfFault", func(d duel) bool { return d.graver() > 0 && !hasFailedComponent(d.ours) },
		"a", "m1 in=a outdated; m2 in=a outdated nodeless", "m2", "m1",
	},
	{
		"GravestFaultFirst", func(d duel) bool { return d.graver() > 0 && (hasFailedComponent(d.theirs) || d.theirs.DeleteRequested) },
		"a", "m1 in=a outdated degraded; m2 in=a outdated api-down", "m2", "m1",
	},
	{
		"AllMachinesCount", func(d duel) bool { return d.isDeclared(d.ours) && d.isDeclared(d.theirs) && d.onlySpreadDiffers() },
		"a b", "m1 in=a outdated; m2 in=a outdated; m3 in=b outdated; m4 in=b; m5 in=b", "m3", "m1",
	},
	{
		"DomainsInUseCount", func(d duel) bool { return len(d.pool.Domains) == 0 && d.onlySpreadDiffers() },
		"", "m1 in=a; m2 in=b; m3 in=b", "m2", "m1",
	},
}

// graver compares the two victims' faults, the gravest first.
func (d duel) graver() int {
	faults := func(m *machine.Snapshot) string {
		return fmt.Sprint(m.APIServer == machine.Unhealthy, m.Etcd.Failing(), !m.Joined || m.APIServer == machine.Unknown,
			m.Components.Failing() || m.Node.Failing() || m.HealthCheck == machine.Unhealthy) // "true" sorts after "false"
	}
	return cmp.Compare(faults(d.ours), faults(d.theirs))
}

func hasFailedComponent(m *machine.Snapshot) bool {
	return slices.Contains([]machine.Status{m.APIServer, m.Etcd, m.Components}, machine.Unhealthy)
}

func (d duel) isDeclared(m *machine.Snapshot) bool {
	return slices.Contains(d.pool.Domains, m.FailureDomain)
}

// onlySpreadDiffers reports that ours is in a fuller domain, or is the older in one as full.
func (d duel) onlySpreadDiffers() bool {
	a, b := d.ours, d.theirs
	size := func(m *machine.Snapshot) int { return filters.Count(d.pool.Owned, filters.InDomain(m.FailureDomain)) }
	return d.graver() == 0 && a.DeleteRequested == b.DeleteRequested && a.Outdated == b.Outdated && a.FailureDomain != b.FailureDomain &&
		cmp.Or(cmp.Compare(size(b), size(a)), a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name)) < 0
}

// kind returns the first difference that explains d, or "".
func (d duel) kind() string {
	for _, difference := range differences {
		if difference.explains(d) {
			return difference.kind
		}
	}
	return ""
}

// duels returns one per answer of theirs, or none if ours is among them.
func duels(t require.TestingT, owned []*machine.Snapshot, domains []string) []duel {
	c := newControlPlane(objects(owned), domains)
	pool := c.pool()
	ours := selection.ControlPlane().Victim(pool)
	if ours == nil {
		require.Empty(t, owned)
		return nil
	}
	if c.theirVictim() == ours.Name {
		return nil
	}
	theirs := c.theirVictims(enoughCalls)
	require.NotContains(t, theirs, "", "they picked no machine")
	var all []duel
	for _, m := range pool.Owned {
		if theirs[m.Name] && !theirs[ours.Name] {
			all = append(all, duel{pool, ours, m})
		}
	}
	return all
}

func TestEveryDifferenceIsIntended(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Many pools to a check, as the rarer differences take hundreds to turn up.
		for _, pool := range rapid.SliceOfN(selectiontest.Pool(), 1, 50).Draw(t, "pools") {
			for _, d := range duels(t, pool.Owned, pool.Domains) {
				require.NotEmpty(t, d.kind(), "we pick %s (%s), they pick %s (%s)", d.ours.Name, d.ours.Summary(), d.theirs.Name, d.theirs.Summary())
			}
		}
	})
}

func TestEveryDifferenceHasAnExample(t *testing.T) {
	guide, err := os.ReadFile("README.md")
	require.NoError(t, err)
	for _, difference := range differences {
		found := duels(t, sketch.Machines(difference.machines), strings.Fields(difference.domains))
		require.Len(t, found, 1, difference.kind)
		d := found[0]
		assert.Equal(t, []string{difference.kind, difference.ours, difference.theirs}, []string{d.kind(), d.ours.Name, d.theirs.Name})
		assert.Regexp(t, fmt.Sprintf(`(?m)^\| %s \|.* \| %s \| %s \|$`, difference.kind, d.theirs.Name, d.ours.Name), string(guide))
	}
}

func Example_survey() {
	survey(5)
	// Output:
	// Of 8964 layouts                           Cluster API machinepolicy
	// answers differ between calls                     1116             0
	// a candidate in a fuller domain is skipped         180             0
}
