package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/server/v3/etcdserver"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// patience bounds each wait. No test says how fast anything must be.
const patience = 4 * time.Minute

func TestMain(m *testing.M) {
	// The tests mostly wait for etcd's timers, so all can run at once on few cores.
	if err := flag.Set("test.parallel", "16"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func onRealEtcd(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs etcd for a minute")
	}
	t.Parallel()
}

// A cluster is a controller and its hosts. A client writes to it, and its quorum is watched.
type cluster struct {
	*controller
	t      *testing.T
	want   spec
	writes []string // of the controller

	crashAfterWrites bool
}

type crash struct{}

func newCluster(t *testing.T) *cluster {
	onRealEtcd(t)
	dir := t.TempDir()
	c := &cluster{t: t, want: spec{replicas: 3, image: "v1", quota: 1 << 30}}
	start := time.Now()
	c.controller = newController(filepath.Join(dir, "records.json"), newHosts(dir), func(write string) {
		t.Logf("%5.1fs  %s", time.Since(start).Seconds(), write)
		c.checkOrder(write)
		if c.writes = append(c.writes, write); c.crashAfterWrites {
			panic(crash{})
		}
	})
	hosts := c.hosts
	t.Cleanup(func() { assert.NoError(t, hosts.close()) })

	w := startWriter(t.Context(), hosts)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for t.Context().Err() == nil && assert.NoError(t, checkQuorum(hosts)) {
			time.Sleep(20 * time.Millisecond)
		}
	})
	t.Cleanup(func() {
		if watcher.Wait(); t.Failed() {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		acknowledged, lost, err := w.finish(ctx)
		require.NoError(t, err)
		t.Logf("%d writes acknowledged, %d lost", acknowledged, lost)
		assert.Positive(t, acknowledged)
		assert.Zero(t, lost, "acknowledged writes are lost")
	})
	return c
}

// membership looks inside the servers, so it owes nothing to the controller or the library.
// It returns the voters, whether each runs, and the number of learners.
func membership(hs *hosts) (voters map[string]bool, learners int) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	var latest *etcdserver.EtcdServer
	for _, h := range hs.all {
		if h.etcd != nil && (latest == nil || h.etcd.Server.AppliedIndex() > latest.AppliedIndex()) {
			latest = h.etcd.Server
		}
	}
	if latest == nil {
		return nil, 0
	}
	voters = map[string]bool{}
	for _, member := range latest.Cluster().Members() {
		for name, h := range hs.all {
			switch {
			case member.PeerURLs[0] != h.peer.url():
			case member.IsLearner:
				learners++
			default:
				voters[name] = h.etcd != nil
			}
		}
	}
	return voters, learners
}

func checkQuorum(hs *hosts) error {
	voters, _ := membership(hs)
	running := 0
	for _, runs := range voters {
		if runs {
			running++
		}
	}
	if len(voters) > 0 && 2*running <= len(voters) {
		return fmt.Errorf("quorum is lost; whether each voter runs: %v", voters)
	}
	return nil
}

// checkOrder checks, just after a write, that a member outlasts its drain and a host its member.
func (c *cluster) checkOrder(write string) {
	voters, _ := membership(c.hosts)
	if name, ok := strings.CutPrefix(write, "drain "); ok && c.stored().Machines[name].Joined {
		assert.Contains(c.t, voters, name, "it has lost its member before the drain")
	}
	if name, ok := strings.CutPrefix(write, "remove the member of "); ok {
		assert.True(c.t, c.hosts.list()[name].drained, "%s has lost its member during the drain", name)
	}
	if name, ok := strings.CutPrefix(write, "stop "); ok {
		assert.NotContains(c.t, voters, name, "it was stopped while it had a vote")
	}
}

// until reconciles until done says so. It sees the result of every reconcile.
func (c *cluster) until(what string, done func(rollout.Step, error) bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(period) {
		step, err := c.reconcileOrCrash()
		if done(step, err) {
			c.t.Log("reached:", what)
			return
		}
		require.False(c.t, c.t.Failed(), "gave up waiting until %s", what)
		require.True(c.t, time.Now().Before(deadline), "waited in vain until %s; last step: %v; last error: %v", what, step, err)
	}
}

// reconcileOrCrash starts a new controller after a crash. It knows only what the old one stored.
func (c *cluster) reconcileOrCrash() (rollout.Step, error) {
	defer func() {
		if cause := recover(); cause == (crash{}) {
			c.controller = newController(c.recordsFile, c.hosts, c.report)
		} else if cause != nil {
			panic(cause)
		}
	}()
	return c.reconcile(c.t.Context(), c.want)
}

func reason(r rollout.Reason) func(rollout.Step, error) bool {
	return func(step rollout.Step, _ error) bool { return step.Reason == r }
}

// settles waits until nothing is left to do. Etcd and the hosts must then be just as the spec says.
// It returns the voters, by name.
func (c *cluster) settles() []string {
	c.t.Helper()
	c.until("it has settled", reason(rollout.ReasonSettled))
	voters, learners := membership(c.hosts)
	require.Len(c.t, voters, c.want.replicas)
	require.Zero(c.t, learners)
	stored := c.stored()
	for name, h := range c.hosts.list() {
		require.Equal(c.t, voters[name], h.launched, "a host is launched if it runs a voter: %s", name)
		if h.launched {
			require.Equal(c.t, c.want.image, stored.Machines[name].Image)
			require.NoError(c.t, c.hosts.change(name, func(h *host) error {
				assert.Equal(c.t, c.want.quota, h.etcd.Server.Cfg.QuotaBackendBytes)
				return nil
			}))
		}
	}
	return slices.Sorted(maps.Keys(voters))
}

func (c *cluster) stored() *records {
	stored, err := c.load()
	require.NoError(c.t, err)
	return stored
}

// wrote returns the controller's writes that begin with the prefix, in order.
func (c *cluster) wrote(prefix string) []string {
	return slices.DeleteFunc(slices.Clone(c.writes), func(write string) bool { return !strings.HasPrefix(write, prefix) })
}

// leader waits for an election, if one is under way.
func (c *cluster) leader() (name string) {
	for deadline := time.Now().Add(patience); name == ""; time.Sleep(period) {
		require.True(c.t, time.Now().Before(deadline), "there is no leader")
		name = c.hosts.leader()
	}
	return name
}

// cutOff sends the controller's requests for one member to a port that never answers.
// Its peers and the writer still reach it.
func (c *cluster) cutOff(name string) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c.t, err)
	c.t.Cleanup(func() { assert.NoError(c.t, silent.Close()) })
	c.detours = map[string]string{name: "http://" + silent.Addr().String()}
}

func (c *cluster) reconnect() { c.detours = nil }

// partition makes one member drop the raft messages to and from its peers, until mend is called.
// The controller and the writer still reach it.
func (c *cluster) partition(name string) (mend func()) {
	var etcd *etcdserver.EtcdServer
	require.NoError(c.t, c.hosts.change(name, func(h *host) error {
		etcd = h.etcd.Server
		return nil
	}))
	etcd.PauseSending() // CutPeer would make etcd panic when it stops
	return etcd.ResumeSending
}

// look observes the cluster until the named members are healthy. It takes no step.
func (c *cluster) look(healthy ...string) *view {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(period) {
		v, err := c.observe(c.t.Context(), c.want)
		require.NoError(c.t, err)
		if !slices.ContainsFunc(healthy, func(name string) bool { return v.servers[name].status != machine.Healthy }) {
			return v
		}
		require.True(c.t, time.Now().Before(deadline), "waited in vain for %v", healthy)
	}
}
