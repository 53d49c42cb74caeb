// Withanycapi goes from typed Cluster API objects to a decision, through package anycapi.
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
)

func main() {
	cluster := fetched[clusterv1.Cluster](`{"metadata": {"name": "demo"}}`)
	kcp := fetched[controlplanev1.KubeadmControlPlane](`{"metadata": {"name": "cp"}, "spec": {"replicas": 3, "version": "v1.35.0"}}`)
	machines := []clusterv1.Machine{running("cp-1", "True"), running("cp-2", "True"), running("cp-3", "False"), running("cp-4", "True")}

	objects, err := anycapi.Read(cluster, machines)
	if err != nil {
		log.Fatal(err)
	}
	decision, err := objects.Decide(kcp, time.Now(), anycapi.Hooks{Members: etcdMembers})
	if err != nil {
		log.Fatal(err)
	}
	// A controller first stores decision.Records, and writes decision.Outcomes.
	for _, victim := range decision.Step.Machines {
		fmt.Printf("victim: %s (%s)\n", victim.Name, decision.Step.Reason)
	}
	fmt.Println(decision.Step)
}

// etcdMembers stands for your etcd client.
func etcdMembers() ([]health.Member, error) {
	return []health.Member{{NodeName: "cp-1"}, {NodeName: "cp-2"}, {NodeName: "cp-3"}, {NodeName: "cp-4"}}, nil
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
