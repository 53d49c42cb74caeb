package main

import (
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

type etcdMember struct {
	*embed.Etcd
	stop func()
}

// startEtcd runs a real cluster on loopback, with a member for each name.
func startEtcd(t *testing.T, names ...string) (members []etcdMember, endpoints []string) {
	var peers []string
	var reserved []net.Listener
	for _, name := range names {
		port, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		peers, reserved = append(peers, name+"=http://"+port.Addr().String()), append(reserved, port)
	}
	for i, name := range names {
		peer, anyPort := []url.URL{{Scheme: "http", Host: reserved[i].Addr().String()}}, []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
		config := embed.NewConfig()
		config.Name, config.Dir, config.InitialCluster = name, t.TempDir(), strings.Join(peers, ",")
		config.ListenPeerUrls, config.AdvertisePeerUrls, config.ListenClientUrls, config.AdvertiseClientUrls = peer, peer, anyPort, anyPort
		config.UnsafeNoFsync, config.EnableGRPCGateway, config.ZapLoggerBuilder = true, false, embed.NewZapLoggerBuilder(zap.NewNop())
		require.NoError(t, reserved[i].Close())
		etcd, err := embed.StartEtcd(config)
		require.NoError(t, err)
		m := etcdMember{etcd, sync.OnceFunc(etcd.Close)}
		t.Cleanup(m.stop)
		members, endpoints = append(members, m), append(endpoints, "http://"+etcd.Clients[0].Addr().String())
	}
	return members, endpoints
}

func TestProbeOfRealEtcd(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs real etcd")
	}
	members, endpoints := startEtcd(t, "s1", "s2", "s3")
	ask := etcdProbe(endpoints, nil, slog.New(slog.DiscardHandler))
	expect := func(s1, s2, s3 machine.Status, more func(*assert.CollectT, etcdReport)) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			r := ask(t.Context())
			assert.Equal(c, []machine.Status{s1, s2, s3}, []machine.Status{r.status("s1"), r.status("s2"), r.status("s3")})
			more(c, r)
		}, patience, 100*time.Millisecond)
	}

	expect(machine.Healthy, machine.Healthy, machine.Healthy, func(c *assert.CollectT, r etcdReport) {
		leader := members[0].Server.Cluster().Member(members[0].Server.Leader())
		require.NotNil(c, leader)
		assert.Equal(c, leader.Name, r.leader)
	})

	members[2].stop()
	expect(machine.Healthy, machine.Healthy, machine.Unknown, func(c *assert.CollectT, r etcdReport) {
		assert.ElementsMatch(c, []health.Member{{NodeName: "s1", Live: true}, {NodeName: "s2", Live: true}, {NodeName: "s3"}}, r.members)
	})

	s1 := members[0].Server
	_, err := s1.Alarm(t.Context(), &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: uint64(s1.MemberID()), Alarm: pb.AlarmType_NOSPACE})
	require.NoError(t, err)
	expect(machine.Healthy, machine.Healthy, machine.Unknown, func(c *assert.CollectT, r etcdReport) {
		assert.True(c, slices.ContainsFunc(r.members, func(m health.Member) bool { return strings.Contains(m.Alarm, "NOSPACE") }))
	})

	members[1].stop()
	assert.Zero(t, etcdProbe(endpoints[:1], nil, slog.New(slog.DiscardHandler))(t.Context()), "s1 still runs, but no majority backs it")
}
