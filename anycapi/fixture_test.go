package anycapi_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

var (
	now     = time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)
	hourAgo = now.Add(-time.Hour)
)

// An object is an unstructured Kubernetes object.
type object map[string]any

// at returns the map at a path such as "spec.rollout", and makes it if need be.
func (o object) at(path string) object {
	for _, name := range strings.Split(path, ".") {
		if o[name] == nil {
			o[name] = object{}
		}
		o = o[name].(object)
	}
	return o
}

func (o object) set(path string, value any) object {
	i := strings.LastIndex(path, ".")
	o.at(path[:i])[path[i+1:]] = value
	return o
}

func (o object) label(key, value string) object { o.at("metadata.labels")[key] = value; return o }
func (o object) annotate(key, value string) object {
	o.at("metadata.annotations")[key] = value
	return o
}

// inV1beta1 makes it an object of Cluster API 1.10 or earlier.
func (o object) inV1beta1() object {
	o["apiVersion"] = strings.Replace(o["apiVersion"].(string), "v1beta2", "v1beta1", 1)
	return o
}

// converted makes it what Cluster API 1.11 or later serves as v1beta1.
func (o object) converted() object {
	return o.inV1beta1().annotate("cluster.x-k8s.io/conversion-data", "{}")
}

func (o object) ownedBy(owner object) object {
	meta := owner.at("metadata")
	return o.set("metadata.ownerReferences", []object{{"kind": owner["kind"], "name": meta["name"], "uid": meta["uid"], "controller": true}})
}

// conditions reads words such as "UpToDate=False", "UpToDate=False/Updating" and "Ready=False@5s".
// The last has held for five seconds, and the others for an hour.
func conditions(text string) (all []object) {
	for _, word := range strings.Fields(text) {
		word, held, _ := strings.Cut(word, "@")
		age, err := time.ParseDuration(cmp.Or(held, "1h"))
		if err != nil {
			panic(err)
		}
		conditionType, value, _ := strings.Cut(word, "=")
		status, reason, _ := strings.Cut(value, "/")
		all = append(all, object{"type": conditionType, "status": status, "reason": reason, "lastTransitionTime": now.Add(-age)})
	}
	return all
}

// report puts conditions before those that the object has, so that they count.
func (o object) report(text string) object {
	earlier, _ := o.at("status")["conditions"].([]object)
	return o.set("status.conditions", append(conditions(text), earlier...))
}

// lately changes a field of the condition that was reported last.
func (o object) lately(field string, value any) {
	o.at("status")["conditions"].([]object)[0][field] = value
}

const (
	kubeadmSound = "APIServerPodHealthy=True ControllerManagerPodHealthy=True SchedulerPodHealthy=True" +
		" EtcdPodHealthy=True EtcdMemberHealthy=True NodeHealthy=True"
	agentSound     = "AgentHealthy=True EtcdMemberHealthy=True"
	awaitingRepair = "HealthCheckSucceeded=False OwnerRemediated=False"
	underRepair    = "HealthCheckSucceeded=False ExternallyRemediated=False/WaitingForRemediation"

	paused   = "cluster.x-k8s.io/paused"
	revision = "machinedeployment.clusters.x-k8s.io/revision"
)

func newObject(kind, name string) object {
	apiVersion := "cluster.x-k8s.io/v1beta2"
	if strings.HasSuffix(kind, "ControlPlane") {
		apiVersion = "controlplane." + apiVersion
	}
	return object{"apiVersion": apiVersion, "kind": kind, "metadata": object{
		"namespace": "default", "name": name, "uid": "uid-" + name, "creationTimestamp": hourAgo,
	}}
}

func newMachine(name string) object {
	return newObject("Machine", name).set("spec.clusterName", "demo").set("spec.version", "v1.34.1").set("status.nodeRef.name", name)
}

// A demo is a cluster's objects, by name. The cluster itself is "demo".
type demo map[string]object

func (d demo) add(o object) object { d[o.at("metadata")["name"].(string)] = o; return o }

func (d demo) each(names string, edit func(object)) {
	for _, name := range strings.Fields(names) {
		edit(d[name])
	}
}

func (d demo) report(names, conditionText string) {
	d.each(names, func(o object) { o.report(conditionText) })
}

func (d demo) read(t require.TestingT) *anycapi.Objects {
	var all []object
	for _, name := range slices.Sorted(maps.Keys(d)) {
		all = append(all, d[name])
	}
	objects, err := anycapi.Read(all)
	require.NoError(t, err)
	return objects
}

func newCluster() demo {
	d := demo{}
	d.add(newObject("Cluster", "demo")).report("InfrastructureReady=True ControlPlaneInitialized=True").set("status.failureDomains", []object{
		{"name": "a", "controlPlane": true}, {"name": "b", "controlPlane": true}, {"name": "c", "controlPlane": true}, {"name": "edge"},
	})
	return d
}

// newControlPlane has the owner "cp", and m1 to m3 in the domains a to c.
func newControlPlane(kind, conditionText string) demo {
	d := newCluster()
	d.add(newObject(kind, "cp")).set("spec.replicas", 3).set("spec.version", "v1.34.1")
	for name, domain := range map[string]string{"m1": "a", "m2": "b", "m3": "c"} {
		d.add(newMachine(name)).ownedBy(d["cp"]).label("cluster.x-k8s.io/control-plane", "").set("spec.failureDomain", domain).report(conditionText)
	}
	return d
}

// newFleet has the deployment "md" of four: a1 to a3 in set "a", and b1 in set "b". The oldest is a2, the newest a3.
func newFleet() demo {
	d := newCluster()
	for name, replicas := range map[string]int{"md": 4, "a": 3, "b": 1} {
		d.add(newObject("MachineSet", name)).set("spec.clusterName", "demo").set("spec.replicas", replicas).set("spec.template.spec.version", "v1.34.1")
	}
	d["md"]["kind"] = "MachineDeployment"
	d.each("a b", func(set object) { set.ownedBy(d["md"]) })
	for _, name := range []string{"a1", "a2", "a3", "b1"} {
		d.add(newMachine(name)).ownedBy(d[name[:1]]).label("pool", "workers").label("set", name[:1])
	}
	d["a2"].set("metadata.creationTimestamp", hourAgo.Add(-time.Minute))
	d["a3"].set("metadata.creationTimestamp", hourAgo.Add(time.Minute))
	return d
}

func names(machines []*machine.Snapshot) string {
	var names []string
	for _, m := range machines {
		names = append(names, m.Name)
	}
	return strings.Join(names, " ")
}

// A scenario wants an error, or a step such as "Outdated m1" or "ScaleUp +a".
type scenario struct {
	story string
	edit  func(demo)
	want  string
}

func runScenarios[P interface {
	Next(time.Time) (rollout.Step, error)
}](t *testing.T, start func() demo, plan func(*anycapi.Objects, demo) (P, error), scenarios []scenario) {
	for _, tt := range scenarios {
		t.Run(tt.story, func(t *testing.T) {
			d := start()
			tt.edit(d)
			p, err := plan(d.read(t), d)
			if err != nil {
				require.EqualError(t, err, tt.want)
				return
			}
			step, err := p.Next(now)
			require.NoError(t, err)
			got := string(step.Reason)
			if step.Action == rollout.Delete {
				got += " " + names(step.Machines)
			}
			for _, domain := range step.Domains {
				got += " +" + cmp.Or(domain, "any")
			}
			require.Equal(t, tt.want, got, step)
		})
	}
}
