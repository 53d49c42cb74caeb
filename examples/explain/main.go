// Explain says what the policies would do next with Cluster API objects, and why.
// It only reads.
//
// Usage:
//
//	explain [-o text|json] [-now RFC3339] [-forecast] [-lose DOMAIN] [FILE...]
//
// For example:
//
//	kubectl get clusters,kubeadmcontrolplanes,machinedeployments,machinesets,machinehealthchecks,machines -A -o yaml |
//		go run ./examples/explain -forecast
//
// With no FILE, or for "-", it reads standard input. The input is YAML or JSON, in v1beta2
// or v1beta1. It knows the control planes of kubeadm, RKE2 and k3s. Health checks also need
// the workload cluster's Nodes. Other kinds are skipped, with a note.
//
// Input that cannot be read, or that is above a limit such as 1 GiB in all, is an error.
// Then nothing is decided, and the exit status is 1.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
)

func main() {
	// The input is held whole, so by default as much again would be garbage.
	debug.SetGCPercent(30)
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	flags := flag.NewFlagSet("explain", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		_, _ = fmt.Fprintln(stderr, "usage: explain [-o text|json] [-now RFC3339] [-forecast] [-lose DOMAIN] [FILE...]")
		flags.PrintDefaults()
	}
	write, q := writeText, question{now: time.Now()}
	flags.Func("o", "the output `format`: text (the default) or json", func(format string) error {
		if write = writers[format]; write == nil {
			return errors.New("want text or json")
		}
		return nil
	})
	flags.Func("now", "decide as at this `time`, such as 2026-12-25T17:12:29Z (default: the present)", func(text string) error {
		return q.now.UnmarshalText([]byte(text))
	})
	flags.BoolVar(&q.forecast, "forecast", false, "also show each owner's coming steps")
	flags.Func("lose", "first take the machines in this failure `domain` down; may be repeated", func(domain string) error {
		q.lost = append(q.lost, domain)
		return nil
	})
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}

	r, err := explain(flags.Args(), stdin, q)
	if err == nil {
		err = write(stdout, r)
	}
	if err != nil {
		_, _ = fmt.Fprintln(stderr, "explain:", phrase.Text(strings.ReplaceAll(brief(err.Error()), "\n", "; ")))
		return 1
	}
	return 0
}

// A question is what the flags ask.
type question struct {
	now      time.Time
	forecast bool
	lost     []string
}

func explain(files []string, stdin io.Reader, q question) (report, error) {
	if q.forecast {
		// A small heap would be collected all the time. This is never touched, and halves the time of a long forecast.
		defer runtime.KeepAlive(make([]byte, 64<<20))
	}
	inputs, err := load(files, stdin, maxInput)
	if err != nil {
		return report{}, err
	}
	inv := inventory{objects: map[id]entry{}, skipped: map[string]bool{}, limits: limitsFor(inputs)}
	for _, in := range inputs {
		if err := inv.read(in); err != nil {
			return report{}, fmt.Errorf("%s: %w", in.name, err)
		}
	}
	return q.answer(inv)
}

var writers = map[string]func(io.Writer, report) error{"text": writeText, "json": writeJSON}
