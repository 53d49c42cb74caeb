// Withanycapi goes from typed Cluster API objects to a step, through package anycapi.
// Change the two import paths, and it builds against any version of Cluster API.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"time"

	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

func next(cluster *clusterv1.Cluster, kcp *controlplanev1.KubeadmControlPlane, machines []clusterv1.Machine, members []health.Member, now time.Time) (rollout.Step, error) {
	objects, err := anycapi.Read(cluster, machines)
	if err != nil {
		return rollout.Step{}, err
	}
	plan, err := objects.ControlPlane(kcp, now)
	if err != nil {
		return rollout.Step{}, err
	}
	plan.Members = members // from etcd
	return plan.Next(now)
}

func main() {
	cluster := fetched[clusterv1.Cluster](`{"metadata": {"name": "demo"}}`)
	kcp := fetched[controlplanev1.KubeadmControlPlane](`{"metadata": {"name": "cp"}, "spec": {"replicas": 3, "version": "v1.35.0"}}`)
	machines := []clusterv1.Machine{running("cp-1", "True"), running("cp-2", "True"), running("cp-3", "False"), running("cp-4", "True")}
	members := []health.Member{{NodeName: "cp-1"}, {NodeName: "cp-2"}, {NodeName: "cp-3"}, {NodeName: "cp-4"}}

	step, err := next(&cluster, &kcp, machines, members, time.Now())
	if err != nil {
		log.Fatal(err)
	}
	victims, err := anycapi.Lookup(machines, step.Machines...)
	if err != nil {
		log.Fatal(err)
	}
	for _, victim := range victims {
		fmt.Printf("victim: %s (%s)\n", victim.Name, step.Reason)
	}
	fmt.Println(step)
}

func running(name, apiServer string) clusterv1.Machine {
	return fetched[clusterv1.Machine](fmt.Sprintf(`{
		"metadata": {"name": %[1]q, "ownerReferences": [{"name": "cp", "controller": true}]},
		"spec": {"clusterName": "demo", "version": "v1.34.1"},
		"status": {"nodeRef": {"name": %[1]q}, "conditions": [
			{"type": "APIServerPodHealthy", "status": %[2]q},
			{"type": "EtcdMemberHealthy", "status": "True"},
			{"type": "EtcdPodHealthy", "status": "True"}
		]}
	}`, name, apiServer))
}

// fetched stands for your client. Like one, it leaves the kind and the version blank.
func fetched[T any](text string) (object T) {
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		log.Fatal(err)
	}
	return object
}
