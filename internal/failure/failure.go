// Package failure lets a test look at how another check fails.
package failure

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// Of returns what check reports, or "" if it passes. It fixes rapid's seed and
// effort, since what is caught and how far it shrinks are matters of chance.
func Of(t *testing.T, check func(testing.TB)) string {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true", "test.short": "false"} {
		defer setFlag(t, name, flag.Lookup(name).Value.String())
		setFlag(t, name, value)
	}
	return strings.Join(Record(check), "\n")
}

// Record returns the failures that check reports.
func Record(check func(testing.TB)) []string {
	r, done := &recorder{}, make(chan struct{})
	go func() {
		defer close(done)
		check(r)
	}()
	<-done
	return r.errors
}

func setFlag(t *testing.T, name, value string) {
	if err := flag.Set(name, value); err != nil {
		t.Fatal(err)
	}
}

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
