package main

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// BenchmarkReading goes from the typed objects of a recorded control plane to a plan, and on to a
// step. Its four Machines are repeated to make a hundred. The peer is one json.Marshal of them all.
func BenchmarkReading(b *testing.B) {
	for _, n := range []int{4, 100} {
		o, _ := typedObjects(b, itemsIn(b, "../explain/testdata/broken-api-server.yaml"))
		kcp, recorded := &o.KubeadmControlPlanes[0], o.Machines
		o.Machines = make([]clusterv1.Machine, n)
		for i := range o.Machines {
			recorded[i%len(recorded)].DeepCopyInto(&o.Machines[i])
			o.Machines[i].Name += fmt.Sprint("-", i)
		}
		text, err := json.Marshal([]any{o.Cluster, o.Machines})
		require.NoError(b, err)

		plan := func(objects ...any) rollout.ControlPlane {
			read, err := anycapi.Read(objects...)
			require.NoError(b, err)
			plan, err := read.ControlPlane(kcp, recordedAt)
			require.NoError(b, err)
			return plan
		}
		typedPlan := func() rollout.ControlPlane {
			plan, err := o.KubeadmControlPlane(kcp)
			require.NoError(b, err)
			return plan
		}
		next := func(plan rollout.ControlPlane) int {
			step, err := plan.Next(recordedAt)
			require.NoError(b, err)
			return len(step.Reason)
		}
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			runEach(b, []impl{
				{"marshal", func() int { text, _ := json.Marshal([]any{o.Cluster, kcp, o.Machines}); return len(text) }},
				{"anycapi-plan", func() int { return len(plan(o.Cluster, o.Machines).Owned) }},
				{"anycapi-step", func() int { return next(plan(o.Cluster, o.Machines)) }},
				{"capi-plan", func() int { return len(typedPlan().Owned) }},
				{"capi-step", func() int { return next(typedPlan()) }},
				{"bytes-step", func() int { return next(plan(text)) }},
			})
		})
	}
}

var recordedAt = time.Date(2026, time.December, 25, 17, 14, 0, 0, time.UTC)
