package capi_test

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/capi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/selection"
)

// In a controller, the objects of these examples come from the client's Get and List.

func ExampleObjects_KubeadmControlPlane() {
	cluster, kcp := newCluster(), newControlPlane(3)
	machines := []clusterv1.Machine{
		controlPlaneMachine(kcp, "cp-1", "a", "UpToDate=False"),
		controlPlaneMachine(kcp, "cp-2", "b", "UpToDate=False"),
		controlPlaneMachine(kcp, "cp-3", "c", "UpToDate=False"),
		controlPlaneMachine(kcp, "cp-4", "a", "UpToDate=False APIServerPodHealthy=False"),
	}

	plan, err := capi.Objects{Cluster: cluster, Machines: machines}.KubeadmControlPlane(kcp)
	if err != nil {
		log.Fatal(err)
	}
	step, err := plan.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(step)
	// Output: Delete cp-4 (outdated, API server unhealthy) to advance the rollout.
}

// An RKE2 control plane, with etcd's member list.
func ExampleObjects_ControlPlane() {
	owner := new(metadata("rke2"))
	machines := []clusterv1.Machine{
		controlPlaneMachine(owner, "cp-1", "a", "AgentHealthy=True"),
		controlPlaneMachine(owner, "cp-2", "b", "AgentHealthy=True"),
		controlPlaneMachine(owner, "cp-3", "c", "AgentHealthy=False "+awaitingRepair),
	}

	objects := capi.Objects{Cluster: newCluster(), Machines: machines, Conditions: capi.AgentConditions()}
	plan, err := objects.ControlPlane(owner, 3, "v1.34.1")
	if err != nil {
		log.Fatal(err)
	}
	plan.Members = []health.Member{{NodeName: "cp-1"}, {NodeName: "cp-2"}, {NodeName: "cp-3"}}
	step, err := plan.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(step.Reason, step.Machines[0].Name)
	// Output: Repair cp-3
}

func ExampleObjects_MachineSet() {
	set := newSet(nil, "workers", 1)
	machines := []clusterv1.Machine{worker(&set, "w-1", "NodeHealthy=True"), worker(&set, "w-2", "NodeHealthy=False")}

	plan, err := capi.Objects{Machines: machines}.MachineSet(&set)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Next(now))
	// Output: Delete w-2 (node unhealthy): the pool has 2 and wants 1. <nil>
}

func ExampleObjects_MachineDeployment() {
	md := newDeployment("workers", 2)
	set := newSet(&md, "workers-v1", 2)
	machines := []clusterv1.Machine{worker(&set, "w-1", "UpToDate=False"), worker(&set, "w-2", "UpToDate=False")}

	plan, err := capi.Objects{Machines: machines, MachineSets: []clusterv1.MachineSet{set}}.MachineDeployment(&md)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Next(now))
	// Output: Create 1 machine toward replacing w-1 and w-2. <nil>
}

func ExampleObjects_MachineHealthCheck() {
	md := newDeployment("workers", 3)
	md.Spec.Remediation.MaxInFlight = new(intstr.FromInt32(1))
	set := newSet(&md, "workers-v1", 3)
	objects := capi.Objects{
		Cluster:            newCluster(),
		MachineDeployments: []clusterv1.MachineDeployment{md},
		MachineSets:        []clusterv1.MachineSet{set},
		Machines:           []clusterv1.Machine{worker(&set, "w-1", ""), worker(&set, "w-2", ""), worker(&set, "w-3", "")},
		Nodes:              []corev1.Node{newNode("w-1", "True"), newNode("w-2", "False"), newNode("w-3", "False")},
	}

	hc, err := objects.MachineHealthCheck(newHealthCheck())
	if err != nil {
		log.Fatal(err)
	}
	report, err := hc.Check.Judge(hc.Machines, now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hc.Repairs.Admit(report.Verdicts))
	// Output: Repair w-2; defer w-3. <nil>
}

// Selection alone, from Machines to a Machine.
func Example() {
	cluster, kcp := newCluster(), newControlPlane(2)
	machines := []clusterv1.Machine{
		controlPlaneMachine(kcp, "cp-1", "a", "UpToDate=False"),
		controlPlaneMachine(kcp, "cp-2", "b", "UpToDate=True"),
		controlPlaneMachine(kcp, "cp-3", "b", "UpToDate=True"),
	}

	owned := capi.KubeadmConditions().Snapshots(machines, kcp.Spec.Version)
	pool := selection.Pool{Owned: owned, Candidates: selection.Eligible(owned), Domains: capi.ControlPlaneDomains(cluster)}
	victims, err := capi.Lookup(machines, selection.ControlPlane().Victim(pool))
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range victims {
		fmt.Println("delete", m.Namespace+"/"+m.Name)
	}
	// Output: delete default/cp-1
}

func ExampleConditions() {
	conditions := capi.KubeadmConditions()
	conditions.Components = append(conditions.Components, "KubeVIPHealthy")

	m := newMachine("cp-1", "KubeVIPHealthy=False"+kubeadmSound)
	fmt.Println(conditions.Snapshot(&m, "v1.34.1").Summary())
	// Output: components unhealthy
}

func ExampleDeletionPolicy() {
	policy, err := capi.DeletionPolicy(clusterv1.NewestMachineSetDeletionOrder)
	if err != nil {
		log.Fatal(err)
	}
	rules := policy.Rules()
	fmt.Println(rules[len(rules)-1].Name())
	// Output: Newest
}

func ExampleFormatAttempt() {
	fmt.Println(capi.FormatAttempt(health.Attempt{Machine: "cp-1", At: now, Retries: 1}))
	// Output: {"machine":"cp-1","timestamp":"2026-06-01T12:00:00Z","retryCount":1}
}
