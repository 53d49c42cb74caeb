package capi_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/capi"
)

// BenchmarkPools plans every set of one cluster. Each has a deployment of its own, and ten machines.
func BenchmarkPools(b *testing.B) {
	for _, n := range []int{100, 1_000} {
		objects := capi.Objects{Cluster: newCluster()}
		for i := range n {
			md := newDeployment(fmt.Sprint("md-", i), 10)
			set := newSet(&md, fmt.Sprint("set-", i), 10)
			objects.MachineDeployments, objects.MachineSets = append(objects.MachineDeployments, md), append(objects.MachineSets, set)
			for j := range 10 {
				objects.Machines = append(objects.Machines, worker(&set, fmt.Sprint("m-", i, "-", j), "NodeHealthy=True"))
			}
		}
		b.Run(fmt.Sprint("capi/pools=", n), func(b *testing.B) {
			for b.Loop() {
				for i := range objects.MachineSets {
					plan, err := objects.MachineSet(&objects.MachineSets[i])
					require.NoError(b, err)
					require.Len(b, plan.Owned, 10)
				}
			}
		})
		b.Run(fmt.Sprint("anycapi/pools=", n), func(b *testing.B) {
			for b.Loop() {
				read, err := anycapi.Read(objects.Cluster, objects.MachineDeployments, objects.MachineSets, objects.Machines)
				require.NoError(b, err)
				for i := range objects.MachineSets {
					plan, err := read.MachineSet(&objects.MachineSets[i])
					require.NoError(b, err)
					require.Len(b, plan.Owned, 10)
				}
			}
		})
	}
}
