package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	o, err := parseFlags(flag.CommandLine, os.Args[1:])
	exitOn(err)
	handler := slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: o.logLevel})
	ctrl.SetLogger(logr.FromSlogHandler(handler))
	cluster, err := ctrl.GetConfig()
	exitOn(err)
	exitOn(run(ctrl.SetupSignalHandler(), cluster, o, time.Now, slog.New(handler)))
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "reboot:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, cluster *rest.Config, o options, now func() time.Time, log *slog.Logger) error {
	uncached, err := client.New(cluster, client.Options{})
	if err != nil {
		return err
	}
	etcdTLS, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: o.etcdFiles})
	if err != nil {
		return fmt.Errorf("etcd's certificates: %w", err)
	}
	manager, err := ctrl.NewManager(cluster, ctrl.Options{
		// Two controllers at once could each pick a different server.
		LeaderElection: true, LeaderElectionID: "reboot.example.com", LeaderElectionNamespace: "kube-system",
		Metrics: metricsserver.Options{BindAddress: "0"}, // none
	})
	if err != nil {
		return err
	}
	if err := manager.Add(&controller{
		policy: o.policy, client: uncached, now: now, log: log,
		askEtcd:      etcdProbe(o.etcdEndpoints, etcdTLS, log),
		askAPIServer: apiServerProbe(cluster, o.apiServerPort, log),
	}); err != nil {
		return err
	}
	return manager.Start(ctx)
}
