package main

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// BenchmarkReading goes from the typed objects of a recorded control plane to a plan, and on to a
// step. Its four Machines are repeated to make a hundred. The peer is one json.Marshal of them all.
func BenchmarkReading(b *testing.B) {
	for _, n := range []int{4, 100} {
		byKind := map[string][]any{}
		for _, item := range itemsIn(b, "../explain/testdata/broken-api-server.yaml") {
			object := typed(b, item)
			object.GetObjectKind().SetGroupVersionKind(item.GroupVersionKind()) // the bytes need it
			byKind[item.GetKind()] = append(byKind[item.GetKind()], object)
		}
		cluster, kcp, recorded := byKind["Cluster"][0], byKind["KubeadmControlPlane"][0], byKind["Machine"]
		machines := make([]clusterv1.Machine, n)
		for i := range machines {
			recorded[i%len(recorded)].(*clusterv1.Machine).DeepCopyInto(&machines[i])
			machines[i].Name += fmt.Sprint("-", i)
		}
		text, err := json.Marshal([]any{cluster, machines})
		require.NoError(b, err)

		plan := func(objects ...any) rollout.ControlPlane {
			read, err := anycapi.Read(objects...)
			require.NoError(b, err)
			plan, err := read.ControlPlane(kcp, recordedAt)
			require.NoError(b, err)
			plan.RequireMembers = false
			return plan
		}
		next := func(plan rollout.ControlPlane) int {
			step, err := plan.Next(recordedAt)
			require.NoError(b, err)
			return len(step.Reason)
		}
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			runEach(b, []impl{
				{"marshal", func() int { text, _ := json.Marshal([]any{cluster, kcp, machines}); return len(text) }},
				{"typed-plan", func() int { return len(plan(cluster, machines).Owned) }},
				{"typed-step", func() int { return next(plan(cluster, machines)) }},
				{"bytes-step", func() int { return next(plan(text)) }},
			})
		})
	}
}

// BenchmarkPools plans every set of one cluster, from typed objects. Each has ten Machines,
// and a deployment of its own with a maxInFlight.
func BenchmarkPools(b *testing.B) {
	named := func(name, ownerKind, owner string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{Kind: ownerKind, Name: owner, Controller: new(true)}}}
	}
	for _, n := range []int{100, 1_000} {
		deployments, sets := make([]clusterv1.MachineDeployment, n), make([]clusterv1.MachineSet, n)
		var machines []clusterv1.Machine
		for i := range n {
			md, set := &deployments[i], &sets[i]
			md.Name, md.Spec.Replicas, md.Spec.Remediation.MaxInFlight = fmt.Sprint("md-", i), new(int32(10)), new(intstr.FromInt32(1))
			set.ObjectMeta, set.Spec.Replicas = named(fmt.Sprint("set-", i), "MachineDeployment", md.Name), md.Spec.Replicas
			for j := range 10 {
				m := clusterv1.Machine{ObjectMeta: named(fmt.Sprint("m-", i, "-", j), "MachineSet", set.Name)}
				m.Status.NodeRef.Name, m.Status.Conditions = m.Name, []metav1.Condition{{Type: "NodeHealthy", Status: "True"}}
				machines = append(machines, m)
			}
		}
		b.Run(fmt.Sprint("pools=", n), func(b *testing.B) {
			for b.Loop() {
				objects, err := anycapi.Read(deployments, sets, machines)
				require.NoError(b, err)
				for i := range sets {
					plan, err := objects.MachineSet(&sets[i])
					require.NoError(b, err)
					require.Len(b, plan.Owned, 10)
				}
			}
		})
	}
}

var recordedAt = time.Date(2026, time.December, 25, 17, 14, 0, 0, time.UTC)
