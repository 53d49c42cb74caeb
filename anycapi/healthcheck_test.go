package anycapi_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
)

// checkedFleet has a1 to a3 down for an hour, and the health check "mhc".
func checkedFleet() demo {
	d := newFleet()
	for name, ready := range map[string]string{"a1": "False", "a2": "False", "a3": "False", "b1": "True"} {
		d["node-"+name] = object{"apiVersion": "v1", "kind": "Node"}.set("metadata.name", name).report("Ready=" + ready)
	}
	d.add(newObject("MachineHealthCheck", "mhc")).set("spec.clusterName", "demo").set("spec.selector.matchLabels.pool", "workers").
		set("spec.checks.unhealthyNodeConditions", []object{{"type": "Ready", "status": "False", "timeoutSeconds": 300}})
	return d
}

// judge returns the first letter of each verdict's state (? for unobservable) and the repairs, or an error.
func judge(t *testing.T, d demo) string {
	hc, err := d.read(t).MachineHealthCheck(d["mhc"])
	if err != nil {
		return err.Error()
	}
	report, err := hc.Check.Judge(hc.Machines, now)
	require.NoError(t, err)
	admission, err := hc.Repairs.Admit(report.Verdicts)
	require.NoError(t, err)
	var states strings.Builder
	for _, v := range report.Verdicts {
		states.WriteString(map[health.State]string{health.Unobservable: "?", health.Healthy: "h", health.Suspect: "s", health.Unhealthy: "u"}[v.State])
	}
	return strings.TrimSpace(fmt.Sprintf("%s: %s", &states, names(admission.Started)))
}

func TestMachineHealthCheck(t *testing.T) {
	const owner = `anycapi: MachineHealthCheck "default/mhc": `
	withSpec := func(field string, value any) func(demo) { return func(d demo) { d["mhc"].set("spec."+field, value) } }
	selecting := func(key, operator string, values ...string) func(demo) {
		return withSpec("selector.matchExpressions", []object{{"key": key, "operator": operator, "values": values}})
	}
	infrastructureDown := func(d demo) {
		d["demo"].report("InfrastructureReady=False").set("status.initialization.infrastructureProvisioned", true)
	}
	notJoined := func(d demo) { d["b1"].set("status.nodeRef", nil) }
	noNodes := func(d demo) { maps.DeleteFunc(d, func(_ string, o object) bool { return o["kind"] == "Node" }) }
	justProvisioned := func(name string) func(demo) {
		return func(d demo) {
			d[name].report("InfrastructureReady=True").lately("lastTransitionTime", now.Add(-time.Minute))
		}
	}
	for _, tt := range []scenario{
		{"no limit", func(demo) {}, "uuuh: a1 a2 a3"},
		{"newest first", func(d demo) { maxInFlight(d, 2); d["a"].set("spec.deletion.order", "Newest") }, "uuuh: a3 a1"},
		{"oldest first", func(d demo) { maxInFlight(d, 1); d["a"].set("spec.deletion.order", "Oldest") }, "uuuh: a2"},
		{"sets with different orders", func(d demo) { delete(d, "node-b1"); d["a"].set("spec.deletion.order", "Oldest") }, "uuuu: b1 a2 a1 a3"},
		{"an unselected machine holds a slot", func(d demo) {
			maxInFlight(d, 2)
			d["b1"].label("pool", "other").set("metadata.deletionTimestamp", now)
		}, "uuu: a1"},
		{"a paused set's marked machine holds none", func(d demo) {
			maxInFlight(d, 1)
			d["b1"].label("pool", "other").report(awaitingRepair)
			d["b"].annotate(paused, "")
		}, "uuu: a1"},
		{"an old revision is left to the rollout", makeOld, "uuuh:"},
		{"unless a template repairs it", all(makeOld, withSpec("remediation.templateRef.name", "reboot")), "uuuh: a2 a1 a3"},
		{"which knows no set and no maxInFlight", all(withSpec("remediationTemplate.name", "reboot"), func(d demo) {
			d["a"].annotate(paused, "")
			maxInFlight(d, 1)
		}), "uuuh: a2 a1 a3"},
		{"a machine that its set has let go takes no slot", all(outsideTheSelector, func(d demo) { maxInFlight(d, 1) }), "uuuh: a2"},
		{"maxInFlight limits only its own deployment", func(d demo) {
			maxInFlight(d, 1)
			delete(d, "node-b1")
			d["b"].set("metadata.ownerReferences", nil)
		}, "uuuu: b1 a1"},
		{"a bad maxInFlight stops its own deployment", func(d demo) {
			maxInFlight(d, -1)
			delete(d, "node-b1")
			d["b"].set("metadata.ownerReferences", nil)
		}, "uuuu: b1"},
		{"a paused cluster is judged, not repaired", func(d demo) { d["demo"].annotate(paused, "") }, "uuuh:"},

		{"the breaker", withSpec("remediation.triggerIf.unhealthyLessThanOrEqualTo", 2), "uuuh:"},
		{"a percentage rounds down", withSpec("remediation.triggerIf.unhealthyLessThanOrEqualTo", "74%"), "uuuh:"},
		{"a range overrides it", withSpec("remediation.triggerIf", object{"unhealthyLessThanOrEqualTo": 1, "unhealthyInRange": "[3-5]"}), "uuuh: a1 a2 a3"},
		{"a range overrides it, also in v1beta1", func(d demo) { d["mhc"].set("spec.maxUnhealthy", 2).set("spec.unhealthyRange", "[3-5]") }, "uuuh: a1 a2 a3"},
		{"it leaves out a machine that skips remediation", func(d demo) {
			d["mhc"].set("spec.maxUnhealthy", 2)
			d["a1"].annotate("cluster.x-k8s.io/skip-remediation", "")
		}, "uuuh: a2 a3"},
		{"it counts a deleting one", func(d demo) { d["mhc"].set("spec.maxUnhealthy", 3); d["b1"].set("metadata.deletionTimestamp", now) }, "uuuh:"},

		{"In", selecting("set", "In", "b", "c"), "h:"},
		{"In one value", selecting("set", "In", "a"), "uuu: a1 a2 a3"},
		{"NotIn", selecting("set", "NotIn", "b"), "uuu: a1 a2 a3"},
		{"Exists", selecting("gpu", "Exists"), ":"},
		{"DoesNotExist", selecting("gpu", "DoesNotExist"), "uuuh: a1 a2 a3"},
		{"other clusters and namespaces", func(d demo) { d["a1"].set("spec.clusterName", "x"); d["a2"].set("metadata.namespace", "x") }, "uh: a3"},
		{"two labels", func(d demo) { d["mhc"].set("spec.selector.matchLabels.set", "b"); d["b1"].label("pool", "other") }, ":"},

		{"no Nodes", noNodes, "????:"},
		{"only other Nodes", all(noNodes, func(d demo) { d.add(object{"apiVersion": "v1", "kind": "Node"}.set("metadata.name", "x")) }), "uuuu: a1 a2 a3 b1"},
		{"only servers are judged before the control plane is up", func(d demo) {
			d["demo"].set("status.conditions", conditions("InfrastructureReady=True"))
			d["a1"].label("cluster.x-k8s.io/control-plane", "")
		}, "u???: a1"},
		{"a wiped Cluster", func(d demo) { delete(d["demo"], "status") }, "????:"},
		{"a lost connection", func(d demo) { d.report("demo", "RemoteConnectionProbe=False") }, "????:"},
		{"also for a machine that has not joined", func(d demo) {
			d.report("demo", "RemoteConnectionProbe=False")
			d["b1"].set("status.nodeRef", nil)
		}, "????:"},
		{"the infrastructure is down", infrastructureDown, "????:"},
		{"but someone asks for a repair", all(infrastructureDown, func(d demo) { d["a2"].annotate("cluster.x-k8s.io/remediate-machine", "") }), "?u??: a2"},
		{"the list of Nodes lags", func(d demo) { delete(d, "node-b1"); d.report("b1", "NodeHealthy=True") }, "uuuh: a1 a2 a3"},
		{"behind a node under pressure", func(d demo) { delete(d, "node-b1"); d.report("b1", "NodeHealthy=False NodeReady=True") }, "uuuh: a1 a2 a3"},
		{"the Node is gone", func(d demo) { delete(d, "node-a1"); d.report("a1", "NodeHealthy=False/NodeDeleted") }, "uuuh: a1 a2 a3"},
		{"a failureMessage", func(d demo) { d["b1"].inV1beta1().set("status.failureMessage", "broken") }, "uuuu: b1 a1 a2 a3"},
		{"means nothing from 1.11", func(d demo) { d["b1"].set("status.deprecated.v1beta1.failureMessage", "broken") }, "uuuh: a1 a2 a3"},
		{"timers restart when it is back", func(d demo) {
			d["demo"].report("RemoteConnectionProbe=True").lately("lastTransitionTime", now.Add(-time.Minute))
		}, "sssh:"},

		{"timeouts in v1beta1", func(d demo) {
			d["mhc"].set("spec.checks", nil).set("spec.unhealthyConditions", []object{{"type": "Ready", "status": "False", "timeout": "2h"}})
		}, "sssh:"},
		{"a machine's condition, unless it is a legacy one", func(d demo) {
			d["mhc"].set("spec.checks", object{"unhealthyMachineConditions": []object{{"type": "Disk", "status": "False", "timeoutSeconds": 60}}})
			d.report("a1 a2", "Disk=False")
			d.report("a2", "Disk=True")
			d["a3"].set("status.deprecated.v1beta1.conditions", conditions("Disk=False"))
			d["b1"].inV1beta1().report("Disk=False")
		}, "uhhh: a1"},
		{"the default startup timeout", notJoined, "uuuu: b1 a1 a2 a3"},
		{"switched off", all(notJoined, withSpec("checks.nodeStartupTimeoutSeconds", 0)), "uuus: a1 a2 a3"},
		{"switched off in v1beta1", all(notJoined, withSpec("nodeStartupTimeout", "0s")), "uuus: a1 a2 a3"},
		{"counted from the cluster's readiness", all(notJoined, justProvisioned("demo")), "uuus: a1 a2 a3"},
		{"or the machine's", all(notJoined, justProvisioned("b1")), "uuus: a1 a2 a3"},

		{"a Machine with no node and no age", func(d demo) { d["a1"].set("status.nodeRef", nil).set("metadata.creationTimestamp", nil) }, undated("a1")},
		{"a bad operator", selecting("k", "Near"), owner + `spec.selector: "Near" is not In, NotIn, Exists or DoesNotExist`},
		{"no values", selecting("k", "In"), owner + `spec.selector: "In" does not go with the values []`},
		{"a bad duration", withSpec("nodeStartupTimeout", "soon"), owner + `spec.nodeStartupTimeout: time: invalid duration "soon"`},
		{"a bad order", func(d demo) { d["b"].set("spec.deletePolicy", "abc") },
			`anycapi: MachineSet "default/b": spec.deletePolicy: "abc" is not Random, Oldest or Newest`},
		{"a deployment with no replicas", func(d demo) { maxInFlight(d, 1); d["md"].set("spec.replicas", nil) },
			`anycapi: MachineDeployment "default/md": spec.replicas: not set`},
	} {
		t.Run(tt.story, func(t *testing.T) {
			d := checkedFleet()
			tt.edit(d)
			require.Equal(t, tt.want, judge(t, d))
		})
	}
}

func TestABadLimitOfAHealthCheckNamesItsField(t *testing.T) {
	for field, value := range map[string]any{
		"spec.remediation.triggerIf.unhealthyInRange":           "[5-3]",
		"spec.remediation.triggerIf.unhealthyLessThanOrEqualTo": "abc",
		"spec.checks.unhealthyNodeConditions":                   []object{{"type": "Ready", "status": "False", "timeoutSeconds": -1}},
	} {
		d := checkedFleet()
		d["mhc"].set(field, value)
		require.Contains(t, judge(t, d), `anycapi: MachineHealthCheck "default/mhc": `+field)
	}
}

// From 1.13.4, such a set deletes a Machine with no node only if it is marked.
func TestASetThatHandsItsMachinesOnNeedsTheMark(t *testing.T) {
	d := checkedFleet()
	all(makeOld, handOver(0))(d)
	require.Equal(t, "uuuh: a1 a2 a3", judge(t, d))

	maxInFlight(d, 1)
	d.report("a1", awaitingRepair)
	delete(d, "node-b1")
	require.Equal(t, "uuuu: a1 b1 a2 a3", judge(t, d), "the rollout deletes them, so they take no slot from the new set")

	d["a"].annotate(paused, "")
	require.Equal(t, "uuuu: b1", judge(t, d))
}
