package main

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
)

type fields = map[string]any

// A generator draws the objects of a small cluster, in either version.
type generator struct {
	t       *rapid.T
	version string
	items   []unstructured.Unstructured
}

func oneOf[T any](g *generator, values ...T) T { return rapid.SampledFrom(values).Draw(g.t, "") }

func (g *generator) time() string {
	return later.Add(-oneOf(g, time.Minute, time.Hour, 48*time.Hour)).Format(time.RFC3339)
}

// inVersion returns the first for v1beta2, and the second for v1beta1.
func (g *generator) inVersion(v1beta2, v1beta1 fields) fields {
	if g.version == "v1beta2" {
		return v1beta2
	}
	return v1beta1
}

// status has some of the conditions as new-style ones, and some as legacy ones.
func (g *generator) status(types string, status fields) fields {
	var lists [2][]any
	for i := range lists {
		for conditionType := range strings.FieldsSeq(types) {
			if value := oneOf(g, "True", "True", "", "", "False", "Unknown"); value != "" {
				lists[i] = append(lists[i], fields{"type": conditionType, "status": value, "lastTransitionTime": g.time(),
					"reason":  oneOf(g, "Observed", "Observed", "Observed", "Updating", "Provisioning", "ConnectionDown", "WaitingForRemediation"),
					"message": oneOf(g, "", "", "", "Etcd member reports alarms: NOSPACE")})
			}
		}
	}
	if g.version == "v1beta2" {
		status["conditions"], status["deprecated"] = lists[0], fields{"v1beta1": fields{"conditions": lists[1]}}
	} else {
		status["conditions"], status["v1beta2"] = lists[1], fields{"conditions": lists[0]}
	}
	return status
}

// add takes an owner such as "MachineSet/a", or "".
func (g *generator) add(kind, name, owner string, labels, spec, status fields) {
	meta := fields{"namespace": "default", "name": name, "uid": name, "creationTimestamp": g.time(), "labels": labels}
	annotations := fields{"machinedeployment.clusters.x-k8s.io/revision": oneOf(g, "2", "2", "1")}
	switch mark := oneOf(g, "", "", "", "", "", "", "paused", "delete-machine", "skip-remediation", "remediate-machine", "deleting"); mark {
	case "":
	case "deleting":
		meta["deletionTimestamp"] = g.time()
	default:
		annotations["cluster.x-k8s.io/"+mark] = ""
	}
	if kind, name, ok := strings.Cut(owner, "/"); ok {
		meta["ownerReferences"] = []any{fields{"kind": kind, "name": name, "uid": name, "controller": true}}
	}
	meta["annotations"] = annotations
	apiVersion := "cluster.x-k8s.io/" + g.version
	if kind == "KubeadmControlPlane" {
		apiVersion = "controlplane." + apiVersion
	}
	g.items = append(g.items, unstructured.Unstructured{Object: fields{"apiVersion": apiVersion, "kind": kind, "metadata": meta, "spec": spec, "status": status}})
}

func (g *generator) owners() {
	version, ready, surge := oneOf(g, "v1.34.1", "v1.35.0"), oneOf(g, true, false), fields{"maxSurge": oneOf(g, 1, 0)}
	g.add("Cluster", "demo", "", nil, fields{"topology": fields{"version": oneOf(g, version, version, "v1.36.0")}}, g.status("InfrastructureReady ControlPlaneInitialized RemoteConnectionProbe", g.inVersion(
		fields{"initialization": fields{"controlPlaneInitialized": ready}, "failureDomains": []any{fields{"name": "a", "controlPlane": true}, fields{"name": "b"}}},
		fields{"controlPlaneReady": ready, "failureDomains": fields{"a": fields{"controlPlane": true}, "b": fields{}}})))
	g.add("KubeadmControlPlane", "cp", "Cluster/demo", nil, g.inVersion(
		fields{"replicas": 3, "version": version, "rollout": fields{"strategy": fields{"rollingUpdate": surge}}, "remediation": fields{"maxRetry": 1}},
		fields{"replicas": 3, "version": version, "rolloutStrategy": fields{"rollingUpdate": surge}, "remediationStrategy": fields{"maxRetry": 1}},
	), g.status("CertificatesAvailable", fields{"version": "v1.34.1", "replicas": oneOf(g, 0, 3)}))

	for _, name := range []string{"md1", "md2", "a", "b", "c"} {
		order, limit := oneOf(g, "Oldest", "Newest", "Random"), fields{"maxInFlight": oneOf[any](g, 1, "50%")}
		spec, kind, owner := g.inVersion(fields{"deletion": fields{"order": order}}, fields{"deletePolicy": order}), "MachineSet", oneOf(g, "MachineDeployment/md1", "MachineDeployment/md2", "")
		if strings.HasPrefix(name, "md") {
			kind, owner, spec = "MachineDeployment", "", g.inVersion(
				fields{"deletion": fields{"order": order}, "remediation": limit, "rollout": fields{"strategy": fields{"rollingUpdate": surge}}},
				fields{"strategy": fields{"remediation": limit, "rollingUpdate": fields{"deletePolicy": order, "maxSurge": surge["maxSurge"]}}})
			spec["paused"] = oneOf(g, false, false, true)
		}
		spec["clusterName"], spec["replicas"], spec["template"] = "demo", oneOf(g, 1, 2, 0, 4), fields{"spec": fields{"version": version}}
		if minReady := oneOf(g, 0, 600); g.version == "v1beta1" {
			spec["minReadySeconds"] = minReady
		}
		spec["selector"] = fields{"matchLabels": fields{"pool": oneOf(g, "x", "x", "y")}}
		g.add(kind, name, owner, fields{"pool": oneOf(g, "x", "y")}, spec, nil)
	}

	limit := oneOf[any](g, "100%", 1)
	check := g.inVersion(
		fields{"checks": fields{"unhealthyNodeConditions": []any{fields{"type": "Ready", "status": "False", "timeoutSeconds": 300}}},
			"remediation": fields{"triggerIf": fields{"unhealthyLessThanOrEqualTo": limit}}},
		fields{"unhealthyConditions": []any{fields{"type": "Ready", "status": "False", "timeout": "5m"}}, "maxUnhealthy": limit})
	if template := (fields{"name": "reboot"}); oneOf(g, false, true) {
		maps.Copy(check, g.inVersion(fields{"remediation": fields{"templateRef": template}}, fields{"remediationTemplate": template}))
	}
	check["clusterName"], check["selector"] = "demo", fields{"matchLabels": fields{"pool": "x"}}
	g.add("MachineHealthCheck", "mhc", "", nil, check, nil)
}

func (g *generator) machine(name string) {
	owner := oneOf(g, "KubeadmControlPlane/cp", "MachineSet/a", "MachineSet/b", "MachineSet/c", "KubeadmControlPlane/cp", "MachineSet/unlisted", "")
	labels := fields{"pool": oneOf(g, "x", "x", "y"), "cluster.x-k8s.io/deployment-name": oneOf(g, "none", "md1")}
	types := "UpToDate Updating Available NodeHealthy InfrastructureReady HealthCheckSucceeded OwnerRemediated ExternallyRemediated"
	if strings.HasSuffix(owner, "cp") {
		labels["cluster.x-k8s.io/control-plane"], types = "", types+" APIServerPodHealthy EtcdMemberHealthy EtcdPodHealthy SchedulerPodHealthy"
	}
	spec := fields{"clusterName": "demo", "version": "v1.34.1", "failureDomain": oneOf(g, "a", "b", ""), "providerID": oneOf(g, "", "cloud://host")}
	status := fields{"nodeRef": fields{"name": oneOf(g, name, name, "")}}
	if oneOf(g, false, false, true) && g.version == "v1beta1" {
		status["failureReason"] = "UpdateError"
	}
	g.add("Machine", name, owner, labels, spec, g.status(types, status))
	if ready := oneOf(g, "True", "False", ""); ready != "" {
		g.items = append(g.items, unstructured.Unstructured{Object: fields{"apiVersion": "v1", "kind": "Node", "metadata": fields{"name": name},
			"status": fields{"conditions": []any{fields{"type": "Ready", "status": ready, "lastTransitionTime": g.time()}}}}})
	}
}

func TestBothRoutesAgreeOnGeneratedObjects(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &generator{t: t}
		g.version = oneOf(g, "v1beta2", "v1beta1")
		g.owners()
		for i := range oneOf(g, 0, 3, 9) {
			g.machine(fmt.Sprint("m", i))
		}
		requireSamePlans(t, g.items, later)
	})
}
