package selectiontest_test

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
	st "github.com/machinepolicy/machinepolicy/selection/selectiontest"
)

// recorder keeps the failures that would have failed the test.
type recorder struct {
	testing.TB
	errors []string
}

func (r *recorder) Helper()                  {}
func (r *recorder) Name() string             { return "recorder" }
func (r *recorder) Context() context.Context { return context.Background() }
func (r *recorder) Logf(string, ...any)      {}
func (r *recorder) Failed() bool             { return len(r.errors) > 0 }
func (r *recorder) FailNow()                 { runtime.Goexit() }

func (r *recorder) Errorf(format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	r.FailNow()
}

// failure returns what check reports. The seed is fixed, since what is caught
// and how far it shrinks are matters of chance.
func failure(t *testing.T, check func(testing.TB)) string {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		old := flag.Lookup(name).Value.String()
		require.NoError(t, flag.Set(name, value))
		defer func() { require.NoError(t, flag.Set(name, old)) }()
	}
	return strings.Join(record(check), "\n")
}

func record(check func(testing.TB)) []string {
	r, done := &recorder{}, make(chan struct{})
	go func() {
		defer close(done)
		check(r)
	}()
	<-done
	return r.errors
}

func rows(report string) int {
	return len(regexp.MustCompile(`(?m)^m\d+ +(true|false) `).FindAllString(report, -1))
}

func TestFailureIsASmallTable(t *testing.T) {
	oldest := policyOf(t, byAge)
	report := failure(t, func(t testing.TB) { st.CheckVictim(t, oldest.Victim, st.APIServerFirst) })
	assert.Contains(t, report, `APIServerFirst is broken: picked m2 and passed over m1
NAME  CANDIDATE  DOMAIN  CREATED              STATE
m1    true       a       2025-01-01 00:00:00  API server unhealthy
m2    true       a       2024-12-31 23:59:59  -
declared domains: [a b c]`)
}

func TestTableShowsAllThatDiffers(t *testing.T) {
	report := failure(t, func(t testing.TB) {
		st.CheckVictim(t, func(pool selection.Pool) *machine.Snapshot {
			if m := sound.Victim(pool); m != nil && (m.Cost == 0 || m.APIServer != machine.Unreported) {
				return m
			}
			return nil
		})
	})
	assert.Regexp(t, ` API server unreported, cost -?1\n`, report)
}

func TestDefaultsHoldOfAnySelector(t *testing.T) {
	oldest := policyOf(t, byAge)
	assert.Empty(t, failure(t, func(t testing.TB) { st.CheckVictim(t, oldest.Victim) }), "promises are checked only when named")
	assert.Contains(t, failure(t, func(t testing.TB) { st.CheckVictim(t, firstInList) }), "Deterministic is broken")
	assert.Empty(t, failure(t, func(t testing.TB) { st.CheckVictim(t, firstInList, st.NeverNil) }), "only what is named is checked")
}

func TestInvariantOfAnotherSuiteIsRefused(t *testing.T) {
	assert.Equal(t, `selectiontest: this suite has no invariant "FairTies"`,
		failure(t, func(t testing.TB) { st.CheckVictim(t, sound.Victim, st.FairTies) }))
}

func TestPoolsAreValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pool := st.Pool().Draw(t, "pool")
		owned, err := machine.Index(pool.Owned)
		require.NoError(t, err)
		for _, m := range pool.Candidates {
			require.Same(t, owned[m.Name], m)
		}
	})
}
