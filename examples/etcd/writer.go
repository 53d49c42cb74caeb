package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A writer is a client that writes new keys all the time, and remembers those that etcd acknowledged.
type writer struct {
	hosts *hosts
	stop  context.CancelFunc
	done  chan struct{}

	tried        int
	acknowledged []string
}

func startWriter(ctx context.Context, hosts *hosts) *writer {
	ctx, stop := context.WithCancel(ctx)
	w := &writer{hosts: hosts, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		for ctx.Err() == nil {
			if err := w.callAny(ctx, w.writeSome); err != nil {
				time.Sleep(period) // nothing was promised, so nothing can be lost
			}
		}
	}()
	return w
}

func (w *writer) writeSome(ctx context.Context, etcd *clientv3.Client) error {
	for range 10 {
		w.tried++
		key := fmt.Sprint("write/", w.tried)
		if _, err := etcd.Put(ctx, key, ""); err != nil {
			return err
		}
		w.acknowledged = append(w.acknowledged, key)
		time.Sleep(20 * time.Millisecond)
	}
	return nil
}

// finish stops the writer. It counts the acknowledged writes, and those of them that etcd no longer has.
func (w *writer) finish(ctx context.Context) (acknowledged, lost int, err error) {
	w.stop()
	<-w.done
	found := map[string]bool{}
	read := func(ctx context.Context, etcd *clientv3.Client) error {
		all, err := etcd.Get(ctx, "write/", clientv3.WithPrefix())
		if err != nil {
			return err
		}
		for _, kv := range all.Kvs {
			found[string(kv.Key)] = true
		}
		return nil
	}
	for err := w.callAny(ctx, read); err != nil; err = w.callAny(ctx, read) {
		if ctx.Err() != nil {
			return 0, 0, fmt.Errorf("read the writes back: %w", err)
		}
		time.Sleep(period)
	}
	for _, key := range w.acknowledged {
		if !found[key] {
			lost++
		}
	}
	return len(w.acknowledged), lost, nil
}

func (w *writer) callAny(ctx context.Context, request func(context.Context, *clientv3.Client) error) error {
	urls := w.hosts.endpoints()
	if len(urls) == 0 {
		return errors.New("no host is running")
	}
	return call(ctx, urls[rand.N(len(urls))], request)
}
