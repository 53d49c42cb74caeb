package main

import (
	"maps"
	"sync"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
)

const firstDelay, maxDelay = time.Second, 5 * time.Minute

// A backoff spaces out the creates of a control plane after one has failed. The work queue's
// own would not: any change of an object, even of its status, starts a reconcile at once.
type backoff struct {
	mutex    sync.Mutex
	failures map[ctrl.Request]failure
}

type failure struct {
	why   string
	until time.Time
	delay time.Duration
}

// at returns the failure that is being waited out, or a zero one.
func (b *backoff) at(key ctrl.Request, now time.Time) failure {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if f := b.failures[key]; now.Before(f.until) {
		return f
	}
	return failure{}
}

// fail doubles the delay. A failure is forgotten after a quiet spell as long as the longest delay.
func (b *backoff) fail(key ctrl.Request, now time.Time, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.failures == nil {
		b.failures = map[ctrl.Request]failure{}
	}
	maps.DeleteFunc(b.failures, func(_ ctrl.Request, f failure) bool { return now.Sub(f.until) > maxDelay })
	delay := min(max(2*b.failures[key].delay, firstDelay), maxDelay)
	b.failures[key] = failure{why: err.Error(), until: now.Add(delay), delay: delay}
}

// try calls create, unless a failure is being waited out.
func (b *backoff) try(key ctrl.Request, now time.Time, create func() error) {
	if b.at(key, now).why != "" {
		return
	}
	if err := create(); err != nil {
		b.fail(key, now, err)
	}
}
