package main

import (
	"context"
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/rollout"
)

// These times suit a show. Real machines need minutes.
const (
	minReady       = 3 * time.Second // a member that crashes sooner has replaced nobody
	failingFor     = 5 * time.Second
	joinTimeout    = 30 * time.Second // etcd alone may take 5 s to accept a learner, and 7 s to start it
	requestTimeout = 2 * time.Second
	period         = 250 * time.Millisecond
)

var zones = []string{"a", "b", "c"}

// A spec is what the user wants.
type spec struct {
	replicas    int
	image       string // a new one needs a new machine
	quota       int64  // of etcd's database, in bytes; a new one needs only a restart
	noSpareHost bool   // never run more than replicas machines
}

// A controller keeps all that must outlive it in its records.
type controller struct {
	recordsFile string
	hosts       *hosts
	report      func(write string) // called after each write
	detours     map[string]string  // by machine, a URL to call in place of its own; tests cut members off with it

	// observedSince is when the controller started, or last could not see etcd.
	observedSince time.Time
}

func newController(recordsFile string, hosts *hosts, report func(write string)) *controller {
	return &controller{recordsFile: recordsFile, hosts: hosts, report: report, observedSince: time.Now()}
}

// settle reconciles until nothing is left to do. It tells of each new wait or error.
func (c *controller) settle(ctx context.Context, want spec, tell func(string)) error {
	told := map[string]bool{}
	for {
		step, err := c.reconcile(ctx, want)
		news := ""
		switch {
		case err != nil:
			news = fmt.Sprint("will retry: ", err)
		case step.Reason == rollout.ReasonSettled:
			tell(step.String())
			return nil
		case step.Action == rollout.Wait || step.Action == rollout.Blocked:
			news = step.String()
		default:
			clear(told)
		}
		if news != "" && !told[news] {
			told[news] = true
			tell(news)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w; the last step was %v", context.Cause(ctx), step)
		case <-time.After(period):
		}
	}
}
