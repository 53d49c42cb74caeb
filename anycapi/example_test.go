package anycapi_test

import (
	"fmt"
	"log"
	"time"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/selection"
)

// etcdMembers stands for the list that etcd gives.
var etcdMembers = []health.Member{{NodeName: "m1"}, {NodeName: "m2"}, {NodeName: "m3"}}

func listMembers() ([]health.Member, error) { return etcdMembers, nil }

// An RKE2 provider goes from the objects that it listed to a step. Here they are
// unstructured, and the control plane wants a newer version than its machines have.
func Example() {
	listed := newControlPlane("RKE2ControlPlane", "AgentHealthy=True EtcdMemberHealthy=True")
	cluster, machines := listed["demo"], []object{listed["m1"], listed["m2"], listed["m3"]}
	controlPlane := listed["cp"].set("spec.version", "v1.35.0+rke2r1").set("spec.rolloutStrategy.rollingUpdate.maxSurge", 0)

	objects, err := anycapi.Read(cluster, machines)
	if err != nil {
		log.Fatal(err)
	}
	decision, err := objects.Decide(controlPlane, now, anycapi.Hooks{Members: listMembers})
	if err != nil {
		log.Fatal(err)
	}
	victims, err := anycapi.Lookup(machines, decision.Step.Machines...)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(decision.Step)
	fmt.Println(victims[0] == &machines[0])
	// Output:
	// Delete m1 (outdated) to advance the rollout.
	// true
}

// A health check has marked all three Machines. It has since found m3 healthy again.
func ExampleObjects_Decide() {
	listed := newControlPlane("KubeadmControlPlane", kubeadmSound+" "+awaitingRepair)

	objects, err := anycapi.Read(listed["m1"], listed["m2"], listed["m3"].report("HealthCheckSucceeded=True"))
	if err != nil {
		log.Fatal(err)
	}
	decision, err := objects.Decide(listed["cp"], now, anycapi.Hooks{Members: listMembers})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(decision.Records.Owner[anycapi.LastAttemptAnnotation])
	fmt.Println(decision.Outcomes)
	fmt.Println(decision.Why("m2"))
	// Output:
	// {"machine":"m1","timestamp":"2026-06-01T12:00:00Z","retryCount":0}
	// map[m1:MachineDeleting m2:RemediationDeferred m3:Recovered]
	// m2 stays: another step comes first.
}

func ExampleDecode() {
	_, err := anycapi.Decode([]byte(`{
		"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "MachineSet",
		"metadata": {"namespace": "default", "name": "workers"}, "spec": {"replicas": "three"}
	}`))
	fmt.Println(err)
	// Output: anycapi: MachineSet "default/workers": spec.replicas: got string, want integer
}

// For a provider that has no preset, say which conditions to read.
func ExampleObjects_ControlPlane() {
	listed := newControlPlane("AcmeControlPlane", "HostReady=True MemberReady=True")
	listed["m2"].report("HostReady=False")

	objects, err := anycapi.Read(listed["m1"], listed["m2"], listed["m3"])
	if err != nil {
		log.Fatal(err)
	}
	objects.Conditions = anycapi.Conditions{APIServer: []string{"HostReady"}, Etcd: []string{"HostReady", "MemberReady"}}
	plan, err := objects.ControlPlane(listed["cp"], now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Owned[1].Summary())
	// Output: API server unhealthy, etcd member unhealthy
}

// Store the records before you carry the step out. Here m3 awaits repair.
func ExampleObjects_Records() {
	listed := newControlPlane("KubeadmControlPlane", kubeadmSound)
	controlPlane := listed["cp"]

	objects, err := anycapi.Read(listed["m1"], listed["m2"], listed["m3"].report(awaitingRepair))
	if err != nil {
		log.Fatal(err)
	}
	plan, err := objects.ControlPlane(controlPlane, now)
	if err != nil {
		log.Fatal(err)
	}
	plan.Members = etcdMembers
	step, err := plan.Next(now)
	if err != nil {
		log.Fatal(err)
	}
	records, err := objects.Records(controlPlane, step)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(records.Owner[anycapi.LastAttemptAnnotation])
	// Output: {"machine":"m3","timestamp":"2026-06-01T12:00:00Z","retryCount":0}
}

func ExampleObjects_MachineSet() {
	listed := newFleet()
	set := listed["a"].set("spec.replicas", 2).set("spec.deletion.order", "Oldest")

	objects, err := anycapi.Read(listed["md"], set, listed["a1"], listed["a2"], listed["a3"])
	if err != nil {
		log.Fatal(err)
	}
	plan, err := objects.MachineSet(set)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Next(now))
	// Output: Delete a2: the pool has 3 and wants 2. <nil>
}

func ExampleObjects_MachineDeployment() {
	listed := newFleet()
	deployment := listed["md"].set("spec.template.spec.version", "v1.35.0")

	objects, err := anycapi.Read(listed["a"], listed["b"], listed["a1"], listed["a2"], listed["a3"], listed["b1"])
	if err != nil {
		log.Fatal(err)
	}
	plan, err := objects.MachineDeployment(deployment)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Next(now))
	// Output: Create 1 machine toward replacing a1, a2, a3 and b1. <nil>
}

// The Node of a1 has not been ready for an hour.
func ExampleObjects_MachineHealthCheck() {
	listed := checkedFleet()

	objects, err := anycapi.Read(listed["a1"], listed["b1"], listed["node-a1"], listed["node-b1"])
	if err != nil {
		log.Fatal(err)
	}
	hc, err := objects.MachineHealthCheck(listed["mhc"])
	if err != nil {
		log.Fatal(err)
	}
	report, err := hc.Check.Judge(hc.Machines, now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hc.Repairs.Admit(report.Verdicts))
	// Output: Repair a1. <nil>
}

// With a Check of its own, a plan needs no MachineHealthCheck. The node of a2 has been unknown for an hour.
func ExampleObjects_MachineDeployment_ownCheck() {
	listed := newFleet()

	objects, err := anycapi.Read(listed["a"], listed["b"], listed["a1"], listed["a2"].report("NodeHealthy=Unknown"), listed["a3"], listed["b1"])
	if err != nil {
		log.Fatal(err)
	}
	plan, err := objects.MachineDeployment(listed["md"])
	if err != nil {
		log.Fatal(err)
	}
	plan.Check = &health.Check{FailingFor: 5 * time.Minute}
	step, err := plan.Next(now)
	fmt.Println(step.Reason, step.Machines[0].Name, err)
	// Output: Repair a2 <nil>
}

func ExampleConditions_Snapshots() {
	machines := []object{newMachine("m1").report("AgentHealthy=True"), newMachine("m2").report("AgentHealthy=False")}

	owned, err := anycapi.AgentConditions().Snapshots(machines, "v1.35.0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(selection.ControlPlane().Victim(selection.Pool{Owned: owned, Candidates: selection.Eligible(owned)}).Name)
	// Output: m2
}
