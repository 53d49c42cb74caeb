package main

import (
	"context"
	"errors"
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/machinepolicy/machinepolicy/health"
)

func TestOnARealAPIServer(t *testing.T) {
	env := startServer(t)
	for _, s := range []struct {
		name, nodes string
		test        func(*world)
	}{
		{"a good image", "s1 s2 s3 a1 a2 a3 a4 a5 b1 b2 b3 b4", goodImage},
		{"an image that falls back on a worker", "a1 a2 b1", workerFallsBack},
		{"an image that falls back on a server", "s1 s2 s3 a1", serverFallsBack},
		{"an image that breaks a worker", "a1 a2 b1", brokenWorker},
		{"a broken canary that a person cordons", "a1 a2 b1", cordonedCanary},
		{"an image that breaks etcd", "s1 s2 s3 a1", brokenEtcd},
		{"an image that breaks the API server", "s1 s2 s3 a1", brokenAPIServer},
		{"an image that never boots", "a1 a2 b1", deadWorker},
		{"the canary must work for a while", "a1 a2", canarySoaks},
		{"an etcd member that keeps crashing", "s1 s2 s3", crashingMember},
		{"an agent that is slow to remove its mark", "a1 a2", slowAgent},
		{"a restart in mid-update", "s1 s2 s3", restartInMidUpdate},
		{"a crash after every write", "s1 s2 s3 a1 a2 a3 a4 b1", crashAfterEveryWrite},
		{"the window", "s1 s2 s3 a1", window},
		{"a worker that a person cordoned", "a1 a2 b1", heldWorker},
		{"a server that a person cordoned", "s1 s2 s3 a1", heldServer},
		{"a cordon between our read and our write", "a1", cordonAfterRead},
		{"a cordon to keep", "a1", keepCordoned},
		{"no boot ID", "a1 a2", noBootID},
		{"a bad annotation", "a1 a2", badAnnotation},
		{"no etcd status", "s1 s2 s3 a1", noEtcdStatus},
		{"external etcd", "s1 s2 a1", externalEtcd},
		{"a dead member with no Node", "s1 s2 s3", memberWithoutNode},
		{"a single server", "s1 a1", singleServer},
		{"two servers", "s1 s2 a1", twoServers},
	} {
		t.Run(s.name, func(t *testing.T) { s.test(newWorld(t, env.Config, s.nodes)) })
	}
	t.Run("the whole program", func(t *testing.T) { wholeProgram(t, env) })
}

func (w *world) setFlags(args ...string) {
	o, err := parseFlags(flag.NewFlagSet("", flag.ContinueOnError), args)
	require.NoError(w, err)
	w.controller.policy = o.policy
}

func goodImage(w *world) {
	w.stage(good)
	w.run(5 * time.Hour)
	assert.Equal(w, []string{
		"s2", "s3", "s1", // the leader last
		"a1", "a2", "a3 a4", "a5", // a canary, and then the rest of its zone, though there is room for b1 beside a5
		"b1 b2 b3", "b4",
	}, w.waves)
	w.assertFinished()

	w.waves = nil
	w.stage(good, "b1", "b2", "b3", "b4")
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"b1", "b2", "b3 b4"}, w.waves, "the next image gets a canary of its own")
}

func workerFallsBack(w *world) {
	w.stage(fallsBack)
	w.run(5 * time.Hour)
	assert.Equal(w, []string{"a1", "a1"}, w.waves, "the first reboot may have been for an earlier image, so there is one more")
	assert.Empty(w, w.cordoned())
	w.assertBlocked("workers", "UpdateStuck", "a1.* still outdated")

	w.stage(good)
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"a1", "a2", "b1"}, w.waves[2:])
	w.assertFinished()
}

func serverFallsBack(w *world) {
	w.stage(fallsBack)
	w.run(5 * time.Hour)
	assert.Equal(w, []string{"s2", "s2"}, w.waves)
	w.assertBlocked("servers", "UpdateStuck", "s2.* still outdated")
	w.assertBlocked("workers", "NotFirst", "control plane")
}

func brokenWorker(w *world) {
	w.stage(breaksNode)
	w.run(3 * time.Hour)
	assert.Equal(w, []string{"a1"}, w.waves)
	w.assertBlocked("workers", "BrokenMachine", "a1")

	w.stage(good)
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"a1", "a1", "a2", "b1"}, w.waves, "the correction goes to the broken host first")
	w.assertFinished()
}

func cordonedCanary(w *world) {
	w.stage(breaksNode)
	w.run(time.Hour)
	w.setCordon("a1", true)
	w.run(time.Hour)
	assert.Equal(w, []string{"a1"}, w.waves)
	w.assertBlocked("workers", "BrokenMachine", "a1")
}

func brokenEtcd(w *world) {
	w.stage(breaksEtcd)
	w.run(3 * time.Hour)
	assert.Equal(w, []string{"s2"}, w.waves, "s2 is Ready, but a second reboot would cost quorum")
	w.assertBlocked("servers", "BrokenMachine", "s2")

	w.stage(good)
	w.boot("s2") // a person reboots it
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"s2", "s3", "s1", "a1"}, w.waves)
	w.assertFinished()
}

func brokenAPIServer(w *world) {
	w.stage(breaksAPIServer)
	w.run(3 * time.Hour)
	assert.Equal(w, []string{"s2"}, w.waves)
	w.assertBlocked("servers", "BrokenMachine", "s2")

	w.stage(good)
	w.run(3 * time.Hour)
	assert.Equal(w, []string{"s2", "s2", "s3", "s1", "a1"}, w.waves)
	w.assertFinished()
}

func deadWorker(w *world) {
	w.stage(neverBoots)
	w.run(2 * time.Hour)
	w.stage(good) // a1 is off, and cannot take it
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"a1"}, w.waves)
	assert.Equal(w, "a1", w.cordoned())
	w.assertBlocked("workers", "UpdateStuck", "a1")

	w.hosts["a1"].staged = good // a person mends it
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"a1", "a2", "b1"}, w.waves)
	w.assertFinished()
}

func canarySoaks(w *world) {
	w.stage(good)
	w.run(4 * tick)
	require.Equal(w, "a1", w.annotated(keyEndedAt))
	w.postStatus("a1", corev1.ConditionFalse)
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"a1"}, w.waves)
	w.assertBlocked("workers", "BrokenMachine", "a1")
}

func crashingMember(w *world) {
	w.stage(good)
	w.run(3 * tick)
	for range 12 {
		w.hosts["s2"].running = breaksEtcd
		w.run(tick)
		w.hosts["s2"].running = good
		w.run(tick)
	}
	assert.Equal(w, []string{"s2"}, w.waves)
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"s2", "s3", "s1"}, w.waves)
}

func slowAgent(w *world) {
	w.stage(good)
	mark := w.node("a1").Annotations[keyNeeded]
	w.run(3 * tick)
	w.annotate("a1", keyNeeded, mark)
	w.run(4 * tick)
	assert.Equal(w, []string{"a1"}, w.waves)

	w.edit("a1", func(node *corev1.Node) { delete(node.Annotations, keyNeeded) })
	w.run(time.Hour)
	assert.Equal(w, []string{"a1", "a2"}, w.waves)
}

func restartInMidUpdate(w *world) {
	w.stage(good)
	w.run(tick)
	w.startController()
	require.NoError(w, w.pass())
	assert.Equal(w, "s2", w.cordoned(), "s2 is still Ready, but it is about to go down")

	for range 24 { // no controller sees it go down, or come back
		w.advance()
	}
	assert.Equal(w, "s2", w.cordoned())
	w.startController()
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"s2", "s3", "s1"}, w.waves)
	w.assertFinished()
}

var errCrash = errors.New("crash")

// A crashingClient dies just after the API server has stored a write.
type crashingClient struct{ client.Client }

func (c crashingClient) Patch(ctx context.Context, o client.Object, p client.Patch, options ...client.PatchOption) error {
	if err := c.Client.Patch(ctx, o, p, options...); err != nil {
		return err
	}
	return errCrash
}

func crashAfterEveryWrite(w *world) {
	w.stage(good)
	for range 4 * time.Hour / tick {
		for err := errCrash; err != nil; err = w.pass() {
			require.ErrorIs(w, err, errCrash)
			require.Equal(w, w.annotated(keyRequested), w.cordoned())
			w.startController()
			w.controller.client = crashingClient{w.api}
		}
		w.advance()
	}
	assert.Equal(w, []string{"s2", "s3", "s1", "a1", "a2", "a3 a4", "b1"}, w.waves)
	w.assertFinished()
}

func window(w *world) {
	w.setFlags("-window", "0 2 * * *", "-window-length", "30m")
	w.stage(good)
	w.run(2 * time.Hour)
	assert.Empty(w, w.waves)
	assert.Regexp(w, `level=INFO .* pool=servers reason=Window`, w.log.String())

	w.run(2 * time.Hour)
	assert.Equal(w, []string{"s2", "s3"}, w.waves)
	assert.Empty(w, w.cordoned(), "a reboot may end after the window")

	w.now = w.now.Add(22 * time.Hour)
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"s2", "s3", "s1", "a1"}, w.waves)

	w.stage(good, "a1")
	w.run(time.Hour)
	assert.Len(w, w.waves, 4, "the window holds workers too")
}

func heldWorker(w *world) {
	w.setCordon("a1", true)
	w.stage(good)
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"a2", "b1"}, w.waves)
	w.assertBlocked("workers", "Protected", "a1")
	assert.Regexp(w, `level=DEBUG msg=".*protected.*" pool=workers node=a1`, w.log.String())

	w.boot("a1") // the person reboots it
	w.run(time.Hour)
	assert.Equal(w, "a1", w.cordoned())
}

func heldServer(w *world) {
	w.setCordon("s2", true)
	w.stage(good)
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"s3", "s1"}, w.waves)
	assert.Equal(w, "s2", w.cordoned())
	w.assertBlocked("servers", "CannotCreate", "s2")

	w.setCordon("s2", false)
	w.run(time.Hour)
	assert.Equal(w, []string{"s3", "s1", "s2", "a1"}, w.waves)
}

func cordonAfterRead(w *world) {
	w.stage(good)
	w.controller.askEtcd = func(context.Context) etcdReport {
		w.setCordon("a1", true)
		return etcdReport{}
	}
	err := w.pass()
	assert.True(w, apierrors.IsConflict(err), "got %v", err)
	assert.Empty(w, w.annotated(keyRequested))
}

func keepCordoned(w *world) {
	w.stage(good)
	w.run(tick)
	w.annotate("a1", keyKeepCordoned, "")
	w.run(time.Hour)
	assert.Equal(w, "a1", w.annotated(keyEndedAt))
	assert.Equal(w, "a1", w.cordoned())
}

func noBootID(w *world) {
	wipe := func(name string) {
		node := w.node(name)
		node.Status.NodeInfo.BootID = ""
		require.NoError(w, w.api.Status().Update(w.Context(), node))
	}
	wipe("a1")
	w.stage(good)
	w.run(tick)
	wipe("a2")
	require.NoError(w, w.pass())
	assert.Equal(w, "a2", w.cordoned(), "a missing ID is not a new ID")

	w.run(time.Hour)
	assert.Equal(w, []string{"a2"}, w.waves)
	w.assertBlocked("workers", "CannotCreate", "a1")
}

func badAnnotation(w *world) {
	w.stage(good)
	w.annotate("a2", keyNeeded, "true")
	assert.ErrorContains(w, w.pass(), `node a2: annotation reboot.example.com/needed="true" is not a time`)
	assert.Empty(w, w.cordoned())
}

func noEtcdStatus(w *world) {
	w.controller.askEtcd = etcdProbe(nil, nil, w.controller.log)
	w.stage(good, "a1")
	w.run(time.Hour)
	assert.Equal(w, []string{"a1"}, w.waves, "workers go on while no server needs a reboot")

	w.stage(good)
	w.run(2 * time.Hour)
	assert.Len(w, w.waves, 1)
	w.assertBlocked("servers", "NoMemberList", "etcd")
	w.assertBlocked("workers", "NotFirst", "control plane")

	w.controller.askEtcd = w.askEtcd
	w.run(3 * time.Hour)
	assert.Equal(w, []string{"a1", "s2", "s3", "s1", "a1"}, w.waves)
}

func externalEtcd(w *world) {
	w.setFlags("-external-etcd")
	w.controller.askEtcd = etcdProbe(nil, nil, w.controller.log)
	w.stage(good)
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"s1", "s2", "a1"}, w.waves)
	w.assertFinished()
}

func memberWithoutNode(w *world) {
	w.controller.askEtcd = func(ctx context.Context) etcdReport {
		r := w.askEtcd(ctx)
		r.members = append(r.members, health.Member{NodeName: "gone"})
		return r
	}
	w.stage(good)
	w.run(time.Hour)
	assert.Empty(w, w.waves, "a reboot would leave two live voters of four")
	w.assertBlocked("servers", "EtcdMembership", "gone is down")
}

func singleServer(w *world) {
	w.stage(good)
	w.run(time.Hour)
	assert.Empty(w, w.waves)
	w.assertBlocked("servers", "CannotCreate", "s1.* outage")

	w.setFlags("-allow-outage")
	w.run(2 * time.Hour)
	assert.Equal(w, []string{"s1", "a1"}, w.waves)
	w.assertFinished()
}

func twoServers(w *world) {
	w.setFlags("-allow-outage")
	w.stage(good)
	w.run(time.Hour)
	assert.Empty(w, w.waves)
	w.assertBlocked("servers", "CannotCreate", "outage")

	w.boot("s1") // a person reboots them
	w.boot("s2")
	w.run(time.Hour)
	assert.Equal(w, []string{"a1"}, w.waves)
	w.assertFinished()
}
