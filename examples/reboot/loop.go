package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// A controller keeps nothing between passes. So it may crash after any write.
type controller struct {
	policy
	client       client.Client // with no cache: one that missed our last request would allow a second reboot
	askEtcd      func(context.Context) etcdReport
	askAPIServer func(context.Context, *corev1.Node) machine.Status
	now          func() time.Time
	log          *slog.Logger
}

// Start polls, because no watch would tell us that an etcd member has died.
func (c *controller) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute) // never act on an older view
		defer cancel()
		if err := c.reconcile(ctx); err != nil {
			c.log.Error("This pass has failed. The next one starts afresh.", "error", err)
		}
	}, 30*time.Second)
	return nil
}

func (c *controller) reconcile(ctx context.Context) error {
	var nodes corev1.NodeList
	if err := c.client.List(ctx, &nodes); err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	hosts, err := readHosts(nodes.Items, c.now())
	if err != nil {
		return err
	}
	for _, h := range hosts {
		if h.hasRebooted() {
			if err := c.patch(ctx, h, endReboot); err != nil {
				return err
			}
			c.log.Info("The host has rebooted.", "node", h.node.Name)
		}
	}
	members, err := c.observeServers(ctx, hosts)
	if err != nil {
		return err
	}

	pools, err := c.fleet(hosts, members).Explain(c.now())
	if err != nil {
		return err
	}
	for i, pool := range pools {
		report(c.log.With("pool", poolNames[i]), pool)
		if pool.Step.Action != rollout.Update {
			continue // a fixed fleet never creates or deletes
		}
		for _, m := range pool.Step.Subjects {
			if err := c.patch(ctx, hosts[m.Name], beginReboot); err != nil {
				return err
			}
		}
	}
	return nil
}

// patch makes a change in one write. It fails if the node has changed since we read it, as when a person cordons it.
func (c *controller) patch(ctx context.Context, h *host, change func(*corev1.Node, time.Time)) (err error) {
	before := client.MergeFromWithOptions(h.node.DeepCopy(), client.MergeFromWithOptimisticLock{})
	now := c.now()
	change(h.node, now)
	if err := c.client.Patch(ctx, h.node, before); err != nil {
		return fmt.Errorf("patching node %s: %w", h.node.Name, err)
	}
	h.record, err = readRecord(h.node, now) // the rest of this pass must see the write
	return err
}

// report logs a blocked step as an error, because only a person can free it.
func report(log *slog.Logger, pool rollout.Explanation) {
	switch step := pool.Step; {
	case step.Action == rollout.Blocked:
		log.Error(step.String(), "reason", step.Reason, "remedy", step.Remedy())
	case step.Reason != rollout.ReasonSettled:
		log.Info(step.String(), "reason", step.Reason)
	}
	for _, rank := range pool.Ranking {
		if rank.Machine.Outdated {
			log.Debug(rank.String(), "node", rank.Machine.Name)
		}
	}
}
