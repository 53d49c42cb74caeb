package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
)

const drainTime = time.Second

// Each member would otherwise claim 128 MB for its log.
func init() { wal.SegmentSizeBytes = 1 << 20 }

// hosts stands for a cloud. Each host is a folder, two loopback ports and an etcd server in this process.
type hosts struct {
	dir      string
	deadZone string // a host launched there never runs

	mu  sync.Mutex
	all map[string]*host
}

type host struct {
	zone         string
	peer, client *port
	config       *embed.Config // nil unless it is launched
	drainedAt    time.Time

	etcd   *embed.Etcd // nil unless it runs
	unplug context.CancelFunc
}

// A hostState is what the cloud tells about a host. Whether etcd works there is not part of it.
type hostState struct {
	launched, draining, drained bool
	quota                       int64
}

func newHosts(dir string) *hosts { return &hosts{dir: dir, all: map[string]*host{}} }

func (hs *hosts) list() map[string]hostState {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	states := map[string]hostState{}
	for name, h := range hs.all {
		state := hostState{launched: h.config != nil, draining: !h.drainedAt.IsZero()}
		state.drained = state.draining && time.Now().After(h.drainedAt)
		if state.launched {
			state.quota = h.config.QuotaBackendBytes
		}
		states[name] = state
	}
	return states
}

// endpoints returns the client URLs that a load balancer would offer: of the hosts that run, and are not draining.
func (hs *hosts) endpoints() (urls []string) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for _, h := range hs.all {
		if h.etcd != nil && h.drainedAt.IsZero() {
			urls = append(urls, h.client.url())
		}
	}
	return urls
}

// reserve gives a host its addresses. Asking again for the same name gives the same ones.
func (hs *hosts) reserve(name, zone string) (peerURL, clientURL string, err error) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h := hs.all[name]
	if h == nil {
		h = new(host)
		if h.peer, err = newPort(); err != nil {
			return "", "", err
		}
		if h.client, err = newPort(); err != nil {
			return "", "", errors.Join(err, h.peer.Close())
		}
		hs.all[name] = h
	}
	h.zone = zone
	return h.peer.url(), h.client.url(), nil
}

// launch starts etcd for the first time. Each peer is "name=URL". With none, it founds a cluster.
func (hs *hosts) launch(name string, quota int64, peers []string) error {
	return hs.change(name, func(h *host) error {
		anyPort := []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
		config := embed.NewConfig()
		config.Name, config.Dir, config.QuotaBackendBytes = name, filepath.Join(hs.dir, name), quota
		config.ListenPeerUrls, config.AdvertisePeerUrls = anyPort, []url.URL{{Scheme: "http", Host: h.peer.Addr().String()}}
		config.ListenClientUrls, config.AdvertiseClientUrls = anyPort, []url.URL{{Scheme: "http", Host: h.client.Addr().String()}}
		config.InitialCluster = strings.Join(append(peers, name+"="+h.peer.url()), ",")
		if len(peers) > 0 {
			config.ClusterState = embed.ClusterStateFlagExisting
		}
		config.EnableGRPCGateway = false
		config.UnsafeNoFsync = true // the folder does not outlive this process
		config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
		if h.zone == hs.deadZone {
			h.config = config
			return nil
		}
		return h.start(config)
	})
}

// restart stops etcd, and starts it on the same data with the given quota.
func (hs *hosts) restart(name string, quota int64) error {
	if err := hs.kill(name); err != nil {
		return err
	}
	return hs.change(name, func(h *host) error {
		config := *h.config
		config.QuotaBackendBytes = quota
		return h.start(&config)
	})
}

// drain sends no more clients to the host, and gives those that it has drainTime to finish.
func (hs *hosts) drain(name string) error {
	return hs.change(name, func(h *host) error {
		h.drainedAt = time.Now().Add(drainTime)
		return nil
	})
}

// kill stops etcd as a crash would: it does not hand over its leadership. Its data stays.
func (hs *hosts) kill(name string) error {
	var etcd *embed.Etcd
	err := hs.change(name, func(h *host) error {
		if etcd, h.etcd = h.etcd, nil; etcd != nil {
			h.unplug()
		}
		return nil
	})
	if etcd != nil {
		etcd.Server.HardStop()
		etcd.Close()
	}
	return err
}

// destroy stops etcd, and deletes its data.
func (hs *hosts) destroy(name string) error {
	if err := hs.kill(name); err != nil {
		return err
	}
	return hs.change(name, func(h *host) error {
		h.config = nil
		return os.RemoveAll(filepath.Join(hs.dir, name))
	})
}

// close destroys every host, and frees its addresses.
func (hs *hosts) close() (err error) {
	for name := range hs.list() {
		err = errors.Join(err, hs.destroy(name), hs.change(name, func(h *host) error {
			return errors.Join(h.peer.Close(), h.client.Close())
		}))
	}
	return err
}

func (hs *hosts) change(name string, change func(*host) error) error {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.all[name] == nil {
		return fmt.Errorf("there is no host %q", name)
	}
	return change(hs.all[name])
}

func (h *host) start(config *embed.Config) error {
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	plugged, unplug := context.WithCancel(context.Background())
	h.peer.connect(plugged, etcd.Peers[0].Addr())
	h.client.connect(plugged, etcd.Clients[0].Addr())
	h.config, h.etcd, h.unplug = config, etcd, unplug
	return nil
}

// leader names the running member that led in the latest term, for a show or a test to break.
func (hs *hosts) leader() (name string) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	var term uint64
	for candidate, h := range hs.all {
		if h.etcd != nil && h.etcd.Server.Leader() == h.etcd.Server.MemberID() && h.etcd.Server.Term() >= term {
			name, term = candidate, h.etcd.Server.Term()
		}
	}
	return name
}
