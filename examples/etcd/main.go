// Etcd runs a small controller whose machines are real etcd members. They run in
// this process, on loopback and in a temporary folder.
//
// It boots three members, replaces them, updates them in place, and repairs one that it
// kills. A client writes all the time. After about a minute, it counts the writes that were lost.
//
// The loop to copy is reconcile.go. It reads the cluster through observe.go, and changes
// it through writes.go. The file hosts.go stands for your cloud.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "machinepolicy-etcd-")
	if err != nil {
		return err
	}
	hosts := newHosts(dir)
	defer func() { err = errors.Join(err, hosts.close(), os.RemoveAll(dir)) }()

	story, start := log.New(out, "", 0), time.Now()
	tell := func(news string) { story.Printf("%5.1fs  %s", time.Since(start).Seconds(), news) }
	c := newController(filepath.Join(dir, "records.json"), hosts, tell)
	w := startWriter(ctx, hosts)
	defer w.stop()

	for _, act := range []struct {
		title      string
		want       spec
		killLeader bool
	}{
		{title: "Boot three members", want: spec{replicas: 3, image: "v1", quota: 1 << 30}},
		{title: "Replace them with a new image", want: spec{replicas: 3, image: "v2", quota: 1 << 30}},
		{title: "Raise their quota in place", want: spec{replicas: 3, image: "v2", quota: 2 << 30, noSpareHost: true}},
		{title: "Kill the leader", want: spec{replicas: 3, image: "v2", quota: 2 << 30}, killLeader: true},
	} {
		story.Println("==", act.title)
		if act.killLeader {
			if err := hosts.kill(hosts.leader()); err != nil {
				return err
			}
		}
		if err := c.settle(ctx, act.want, tell); err != nil {
			return err
		}
	}

	acknowledged, lost, err := w.finish(ctx)
	if err != nil {
		return err
	}
	story.Printf("== %d writes acknowledged, %d lost", acknowledged, lost)
	if lost > 0 {
		return fmt.Errorf("etcd lost %d writes", lost)
	}
	return nil
}
