package selection_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/selection"
	st "github.com/machinepolicy/machinepolicy/selection/selectiontest"
)

func cost(m snapshot) int { return m.Cost }

func ruleNames(p selection.Policy) string {
	var names []selection.Reason
	for _, r := range p.Rules() {
		names = append(names, r.Name())
	}
	return fmt.Sprint(names)
}

func TestOwnPoliciesHoldTheInvariants(t *testing.T) {
	first, last := selection.First("A", filters.Outdated), selection.Last("B", filters.Joined)
	for name, rules := range map[string][]selection.Rule{
		"no rules":     nil,
		"spread first": {selection.Spread(), first, selection.Highest("C", cost)},
		"spread twice": {first, selection.Spread(), last, selection.Spread()},
		"no spread":    {first, selection.Lowest("C", cost), last},
	} {
		t.Run(name, func(t *testing.T) {
			policy, err := selection.New(rules...)
			require.NoError(t, err)
			st.CheckPolicy(t, policy)
		})
	}
}

func TestRuleDirections(t *testing.T) {
	a, b := healthy("a", "", 0), healthy("b", "", 0)
	b.Cost, b.Outdated = 1, true
	for want, rules := range map[snapshot][]selection.Rule{
		a: {selection.Last("Rule", filters.Outdated), selection.Lowest("Rule", cost)},
		b: {selection.First("Rule", filters.Outdated), selection.Highest("Rule", cost)},
	} {
		for _, rule := range rules {
			policy, err := selection.New(rule)
			require.NoError(t, err)
			why := policy.Explain(all(b, a))
			assert.Same(t, want, why.Victim)
			assert.Equal(t, selection.Reason("Rule"), why.Reason)
		}
	}
	assert.Same(t, a, selection.Policy{}.Victim(all(b, a)))
}

func TestMorePredicatesThanBits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var idle []selection.Rule
		for range rapid.IntRange(56, 66).Draw(t, "idle rules") {
			idle = append(idle, selection.First("Idle", filters.Or()))
		}
		long, err := selection.ControlPlane().Before(selection.ReasonDeleting, idle...)
		require.NoError(t, err)
		pool := st.Pool().Draw(t, "pool")
		require.Equal(t, selection.ControlPlane().Explain(pool), long.Explain(pool))
	})
}

func TestInsertingLeavesThePolicyAlone(t *testing.T) {
	rule := func(name selection.Reason) selection.Rule { return selection.First(name, filters.Outdated) }
	rules := []selection.Rule{rule("A"), rule("B")}
	base, err := selection.New(rules...)
	require.NoError(t, err)
	rules[0], base.Rules()[1] = rule("Changed"), rule("Changed")

	must := func(p selection.Policy, err error) string {
		require.NoError(t, err)
		return ruleNames(p)
	}
	assert.Equal(t, "[X Y A B]", must(base.Before("A", rule("X"), rule("Y"))))
	assert.Equal(t, "[A X B]", must(base.After("A", rule("X"))))
	assert.Equal(t, "[A B X]", must(base.Before(selection.ReasonName, rule("X"))))
	assert.Equal(t, "[RepairRequested A B]", ruleNames(base.ForRepair()))
	assert.Equal(t, "[RepairRequested A B]", ruleNames(base.ForRepair().ForRepair()))
	assert.Equal(t, "[A B]", ruleNames(base))
	assert.False(t, base.IsZero())
	assert.True(t, selection.Policy{}.IsZero())
}

func TestBadRules(t *testing.T) {
	for _, rule := range []selection.Rule{
		selection.First("R", nil), selection.Last("R", nil), selection.Compare("R", nil),
		selection.Lowest[int]("R", nil), selection.Highest[int]("R", nil),
	} {
		_, err := selection.New(rule)
		assert.EqualError(t, err, `selection: rule "R" has a nil function`)
	}
	longest := selection.Reason(strings.Repeat("A", 1024))
	for _, name := range []selection.Reason{"", "spot instance", "9Lives", "A\n", longest + "A"} {
		_, err := selection.ControlPlane().After(selection.ReasonSpread, selection.First(name, filters.Joined))
		assert.ErrorContains(t, err, fmt.Sprintf("rule name %q is not a valid condition reason", name))
	}
	_, err := selection.New(selection.First(longest, filters.Joined))
	assert.NoError(t, err)
	_, err = selection.Workers(selection.Newest).Before(selection.ReasonOldest)
	assert.EqualError(t, err, `selection: the policy has no rule named "Oldest"`)
}

func TestSentences(t *testing.T) {
	pool := all(healthy("m1", "a", 2), healthy("m2", "b", 1), healthy("m3", "a", 1), healthy("m\n4", "gone", 0))
	pool.Domains = []string{"a", "b"}
	var sentences []string
	for _, rank := range selection.ControlPlane().Explain(pool).Ranking {
		sentences = append(sentences, string(rank.Reason)+" | "+rank.String())
	}
	assert.Equal(t, []string{
		`Spread | "m\n4" goes before m1: it is outside the declared failure domains.`,
		"Spread | m1 goes before m2: its failure domain has more machines.",
		"Name | m2 goes before m3: they tie, and its name sorts first.",
		"LastCandidate | m3 is the only candidate left.",
	}, sentences)
}
