package main

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

const probeTimeout = 3 * time.Second

// observeServers fills in what a Node cannot tell. It returns etcd's members.
func (c *controller) observeServers(ctx context.Context, hosts map[string]*host) ([]health.Member, error) {
	etcd := c.askEtcd(ctx)
	for name, h := range hosts {
		if !h.isServer() {
			continue
		}
		h.apiServer, h.etcd, h.leadsEtcd = c.askAPIServer(ctx, h.node), etcd.status(name), name == etcd.leader

		// A probe has no history, so we store each change. A member that keeps crashing then never reaches minReady.
		var err error
		switch up := h.snapshot().Grade(c.topology) == machine.Sound; {
		case up && !has(h.node, keyUpSince):
			err = c.patch(ctx, h, markUp)
		case !up && !has(h.node, keyDownSince):
			err = c.patch(ctx, h, markDown)
		}
		if err != nil {
			return nil, err
		}
	}
	return etcd.members, nil
}

// apiServerProbe asks each server at its own address. Through a load balancer, another server might answer.
func apiServerProbe(cluster *rest.Config, port int, log *slog.Logger) func(context.Context, *corev1.Node) machine.Status {
	return func(ctx context.Context, node *corev1.Node) machine.Status {
		i := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeInternalIP })
		if i < 0 {
			log.Warn("The server has no internal IP address.", "node", node.Name)
			return machine.Unknown
		}
		config := rest.CopyConfig(cluster)
		config.Host, config.Timeout = "https://"+net.JoinHostPort(node.Status.Addresses[i].Address, strconv.Itoa(port)), probeTimeout
		server, err := discovery.NewDiscoveryClientForConfig(config)
		if err == nil {
			err = server.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
		}
		if err != nil {
			log.Warn("The API server does not say that it is ready.", "node", node.Name, "error", err)
			return machine.Unknown
		}
		return machine.Healthy
	}
}
