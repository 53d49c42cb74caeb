package failure

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func TestRecordStopsAtAFatalFailure(t *testing.T) {
	assert.Equal(t, []string{"error 1", "fatal 2"}, Record(func(t testing.TB) {
		t.Errorf("error %d", 1)
		t.Fatalf("fatal %d", 2) //nolint:revive // that the next line is never reached is the test
		t.Errorf("unreachable")
	}))
}

func TestOfShrinksAndRestoresTheFlags(t *testing.T) {
	checks := flag.Lookup("rapid.checks").Value.String()
	below := func(limit int) func(testing.TB) {
		return func(t testing.TB) {
			rapid.Check(t, func(t *rapid.T) {
				if n := rapid.IntRange(0, 99).Draw(t, "n"); n >= limit && t.Context().Err() == nil {
					t.Fatalf("%d is too many", n)
				}
			})
		}
	}
	assert.Contains(t, Of(t, below(50)), "50 is too many")
	assert.Empty(t, Of(t, below(100)))
	assert.Equal(t, checks, flag.Lookup("rapid.checks").Value.String())
}
