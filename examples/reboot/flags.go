package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"k8s.io/client-go/rest"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

type options struct {
	policy
	etcdEndpoints []string
	etcdFiles     rest.TLSClientConfig
	apiServerPort int
	logLevel      slog.Level
}

func parseFlags(flags *flag.FlagSet, args []string) (o options, err error) {
	flags.Func("window", "when the maintenance window opens, as a cron `schedule` in UTC (default: always open)", func(text string) error {
		schedule, err := cron.ParseStandard(text)
		if err == nil {
			o.window.Next = schedule.Next
		}
		return err
	})
	flags.DurationVar(&o.window.Duration, "window-length", 4*time.Hour, "how long the window stays open")
	flags.Func("max-unavailable", "how many workers may be down at once, as a `limit` such as 3 or 10% (default 1)", func(text string) (err error) {
		o.maxUnavailable, err = health.ParseLimit(text)
		return err
	})
	flags.BoolVar(&o.allowOutage, "allow-outage", false, "reboot a single server, though the cluster's API is down meanwhile (the plan's DeleteFirst)")
	flags.Func("etcd-endpoints", "the client `URLs` of all etcd members, with commas between them", func(text string) error {
		o.etcdEndpoints = strings.Split(text, ",")
		return nil
	})
	flags.StringVar(&o.etcdFiles.CAFile, "etcd-ca", "", "the `file` with etcd's CA certificate")
	flags.StringVar(&o.etcdFiles.CertFile, "etcd-cert", "", "the `file` with our client certificate for etcd")
	flags.StringVar(&o.etcdFiles.KeyFile, "etcd-key", "", "the `file` with its key")
	external := flags.Bool("external-etcd", false, "no Node runs an etcd member")
	flags.IntVar(&o.apiServerPort, "api-server-port", 6443, "the port of the API server on each server")
	flags.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "the `level` debug also says why each marked node waits")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 { // the flags after it would be lost, perhaps the window
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if *external {
		if len(o.etcdEndpoints) > 0 {
			return o, errors.New("give -external-etcd or -etcd-endpoints, not both")
		}
		o.topology = machine.ExternalEtcd
	}
	_, err = o.fleet(nil, nil).Next(time.Now()) // the library checks the window
	return o, err
}
