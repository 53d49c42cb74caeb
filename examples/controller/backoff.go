package main

import "time"

const firstDelay, maxDelay = time.Second, 5 * time.Minute

// A backoff spaces out the creates of a control plane after one has failed. The work queue's
// own would not: any change of an object, even of its status, starts a reconcile at once.
type backoff struct {
	why   string // blank once the delay is over
	until time.Time
	delay time.Duration
}

// backOff doubles the delay. A failure is forgotten after a quiet spell as long as the longest delay.
func (r *reconciler) backOff(v *view, err error) {
	delay := min(max(2*v.backoff.delay, firstDelay), maxDelay)
	v.backoff = backoff{why: err.Error(), until: v.now.Add(delay), delay: delay}
	r.backoffs.Set(v.kcp.UID, v.backoff, delay+maxDelay)
}

func (r *reconciler) backoffOf(v *view) backoff {
	stored, _ := r.backoffs.Get(v.kcp.UID)
	b, _ := stored.(backoff)
	if !v.now.Before(b.until) {
		return backoff{delay: b.delay}
	}
	return b
}
