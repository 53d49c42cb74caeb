package anycapi_test

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// TestMigrationTable has one case for each row of the tables in docs/migrating.md, from "Providers" on.
func TestMigrationTable(t *testing.T) {
	var cases []string
	for table, rows := range map[string]tableRows{"Provider": providerRows, "Control plane": serverRows, "Workers": workerRows, "Both": commonRows} {
		for row, check := range rows {
			cases = append(cases, table+": "+row)
			t.Run(table+": "+row, check)
		}
	}
	assert.ElementsMatch(t, rowsOfTheManual(t), cases, "list A is the rows, and list B the cases")
}

// tableRows has a case for each row, by the row's first cell.
type tableRows map[string]func(*testing.T)

func rowsOfTheManual(t *testing.T) (rows []string) {
	page, err := os.ReadFile("../docs/migrating.md")
	require.NoError(t, err)
	_, tables, found := strings.Cut(string(page), "\n## Providers")
	require.True(t, found)
	var table string
	for _, line := range strings.Split(tables, "\n") {
		switch cells := strings.Split(line, "|"); {
		case !strings.HasPrefix(line, "|"):
			table = ""
		case table == "":
			table = strings.TrimSpace(cells[1])
		case !strings.HasPrefix(line, "|-"):
			rows = append(rows, table+": "+strings.TrimSpace(cells[1]))
		}
	}
	return rows
}

// with returns d after the edits.
func (d demo) with(edits ...func(demo)) demo { all(edits...)(d); return d }

func reporting(names, conditionText string) func(demo) {
	return func(d demo) { d.report(names, conditionText) }
}

func setting(names, path string, value any) func(demo) {
	return func(d demo) { d.each(names, func(o object) { o.set(path, value) }) }
}

func askedFor(name string) func(demo) {
	return func(d demo) {
		d[name].annotate("cluster.x-k8s.io/remediate-machine", "").report("HealthCheckSucceeded=False/HasRemediateAnnotation OwnerRemediated=False")
	}
}

// markedUnjoined marks a Machine that got no node.
func markedUnjoined(name string) func(demo) {
	return func(d demo) { d[name].set("status.nodeRef", nil).set("status.conditions", conditions(awaitingRepair)) }
}

// moreServers adds up-to-date, sound servers of kubeadm's.
func moreServers(names string) func(demo) {
	return func(d demo) {
		for _, name := range strings.Fields(names) {
			d.add(newMachine(name)).ownedBy(d["cp"]).label("cluster.x-k8s.io/control-plane", "").set("spec.failureDomain", "a").report(kubeadmSound + nodeUp)
		}
	}
}

func kubeadmWith(edits ...func(demo)) demo { return soundPlane(kubeadm).with(edits...) }

func nextOf(t *testing.T, plan interface {
	Next(time.Time) (rollout.Step, error)
}) string {
	step, err := plan.Next(now)
	require.NoError(t, err)
	t.Log(step)
	return brief(step)
}

// brief gives a step such as "Delete Outdated m1", "Create ScaleUp +a" or "Wait WarmingUp".
func brief(step rollout.Step) string {
	action := step.Action.String()
	got := strings.TrimSpace(strings.ToUpper(action[:1]) + action[1:] + " " + string(step.Reason) + " " + names(step.Machines))
	for _, domain := range step.Domains {
		got += " +" + cmp.Or(domain, "any")
	}
	return got
}

// listedPlan is the control plane's plan, with a member for each server that has joined.
func (d demo) listedPlan(t *testing.T, live ...string) rollout.ControlPlane {
	plan, err := d.read(t).ControlPlane(d["cp"], now)
	require.NoError(t, err)
	for _, m := range plan.Owned {
		if m.Joined {
			plan.Members = append(plan.Members, health.Member{NodeName: m.NodeName, Live: slices.Contains(live, m.Name)})
		}
	}
	return plan
}

func serversDo(t *testing.T, want string, d demo) {
	t.Helper()
	assert.Equal(t, want, nextOf(t, d.listedPlan(t)))
}

func setDoes(t *testing.T, want string, edits ...func(demo)) {
	t.Helper()
	d := newFleet().with(edits...)
	plan, err := machineSet(d.read(t), d)
	require.NoError(t, err)
	assert.Equal(t, want, nextOf(t, plan))
}

func deploymentDoes(t *testing.T, want string, edits ...func(demo)) {
	t.Helper()
	d := newFleet().with(edits...)
	plan, err := machineDeployment(d.read(t), d)
	require.NoError(t, err)
	assert.Equal(t, want, nextOf(t, plan))
}

// failsWith checks which statuses of a sound server stop being healthy, for each list of conditions.
func failsWith(t *testing.T, kind string, want map[string]string) {
	for text, statuses := range want {
		d := soundPlane(kind).with(reporting("m1", text))
		owned := d.listedPlan(t).Owned
		m := owned[slices.IndexFunc(owned, func(m *machine.Snapshot) bool { return m.Name == "m1" })]
		got := map[string]machine.Status{"api": m.APIServer, "etcd": m.Etcd, "node": m.Node}
		maps.DeleteFunc(got, func(_ string, s machine.Status) bool { return s == machine.Healthy })
		assert.ElementsMatch(t, strings.Fields(statuses), slices.Collect(maps.Keys(got)), text)
	}
}

var providerRows = tableRows{
	"kubeadm": func(t *testing.T) {
		failsWith(t, kubeadm, map[string]string{
			"APIServerPodHealthy=False": "api", "EtcdMemberHealthy=False": "etcd", "EtcdPodHealthy=False": "etcd", pressure: "node",
		})
	},
	"RKE2": func(t *testing.T) {
		failsWith(t, rke2, map[string]string{
			"AgentHealthy=False": "api etcd", "EtcdMemberHealthy=False": "etcd", pressure: "", nodeNotReady: "api etcd node",
		})
	},
	"k3s": func(t *testing.T) {
		failsWith(t, k3s, map[string]string{
			"AgentHealthy=False": "api etcd", "EtcdMemberHealthy=False": "etcd", pressure: "", nodeNotReady: "node",
			nodeSilent: "api etcd node", nodeGone: "api etcd node",
		})
	},
	"any other": func(t *testing.T) {
		d := newControlPlane("OtherControlPlane", "Serves=True Votes=True Runs=True")
		objects := d.read(t)
		_, err := objects.ControlPlane(d["cp"], now)
		require.ErrorContains(t, err, "set Objects.Conditions")
		objects.Conditions = anycapi.Conditions{APIServer: []string{"Serves"}, Etcd: []string{"Votes"}, Node: []string{"Runs"}}
		plan, err := controlPlane(objects, d)
		require.NoError(t, err)
		assert.Equal(t, "None Settled", nextOf(t, plan))
	},
}

const (
	outdated   = " UpToDate=False "
	etcdDown   = " EtcdPodHealthy=False "
	degraded   = " SchedulerPodHealthy=False "
	notRead    = " NodeHealthy=Unknown/InternalError NodeReady=Unknown/InternalError "
	markedDead = awaitingRepair + nodeNotReady
)

var serverRows = tableRows{
	"Before a removal": func(t *testing.T) {
		surged := kubeadmWith(oldServer, moreServers("m4"))
		serversDo(t, "Delete Outdated m1", surged)
		plan := surged.listedPlan(t)
		plan.Members = nil
		assert.Equal(t, "Blocked NoMemberList", nextOf(t, plan))

		// Without m1, two of three would be live. But two of four cannot agree to remove it.
		serversDo(t, "Blocked QuorumLost", kubeadmWith(moreServers("m4"), deadServer, reporting("m2", etcdDown)))
		// Without m1, one of two would be live.
		serversDo(t, "Blocked BrokenMachine", kubeadmWith(askedFor("m1"), reporting("m2", etcdDown)))
	},
	"A voter that does not answer": func(t *testing.T) {
		d := kubeadmWith(askedFor("m1"))
		assert.Equal(t, "Delete Repair m1", nextOf(t, d.listedPlan(t)))
		assert.Equal(t, "Blocked BrokenMachine", nextOf(t, d.listedPlan(t, "m1", "m3")))
	},
	"A new machine in a rollout": func(t *testing.T) {
		workingFor := func(age string) demo {
			return kubeadmWith(oldServer, moreServers("m4"), reporting("m4", "APIServerPodHealthy=True@"+age))
		}
		serversDo(t, "Wait WarmingUp", workingFor("4m59s"))
		serversDo(t, "Delete Outdated m1", workingFor("5m"))
	},
	"Scaling up beside a degraded machine": func(t *testing.T) {
		d := kubeadmWith(lostServer, reporting("m2", degraded))
		serversDo(t, "Create ScaleUp +a", d)
		serversDo(t, "Wait Joining", d.with(setting("m2", "metadata.creationTimestamp", now.Add(-time.Minute))))
	},
	"Adding beside a voter that is down": func(t *testing.T) {
		// Three of five would be live, even if the new machine failed.
		d := kubeadmWith(setting("cp", "spec.replicas", 5), moreServers("m4"), hostOff)
		serversDo(t, "Blocked BrokenMachine", d)
		serversDo(t, "Delete Repair m1", d.with(deadServer))
	},
	"A node under disk or memory pressure": func(t *testing.T) {
		serversDo(t, "Blocked BrokenMachine", kubeadmWith(oldServer, reporting("m2", pressure)))
		serversDo(t, "Create Replacement +a", kubeadmWith(oldServer, reporting("m1", pressure)))
		for _, kind := range []string{rke2, k3s} {
			serversDo(t, "Create Replacement +a", soundPlane(kind).with(oldServer, reporting("m2", pressure)))
			in18 := newControlPlane(kind, agentSound+" NodeHealthy=True")
			serversDo(t, "Blocked BrokenMachine", in18.with(oldServer, reporting("m2", "NodeHealthy=False")))
		}
	},
	"An up-to-date node is not ready": func(t *testing.T) {
		serversDo(t, "Blocked BrokenMachine", soundPlane(k3s).with(oldServer, reporting("m2", nodeNotReady)))
	},
	"A marked machine that still votes": func(t *testing.T) {
		serversDo(t, "Create ScaleUp +c", kubeadmWith(askedFor("m1"), func(d demo) { delete(d, "m3") }))
	},
	"A repair beside an unfinished one": func(t *testing.T) {
		d := kubeadmWith(deadServer, moreServers("m4 m5"), setting("cp", "spec.replicas", 5), setting("m5", "status.nodeRef", nil), setting("m5", "status.conditions", nil))
		serversDo(t, "Delete Repair m1", d)
		serversDo(t, "Wait Joining", d.with(setting("m5", "metadata.creationTimestamp", now.Add(-time.Minute))))
	},
	"A failed health check with no mark": func(t *testing.T) {
		serversDo(t, "None Degraded", soundPlane(k3s).with(reporting("m1", "HealthCheckSucceeded=False"+nodeNotReady)))
	},
	"Retry limits": func(t *testing.T) {
		d := kubeadmWith(deadServer, noRetries, moreServers("m4"))
		serversDo(t, "Blocked RetryLimit", d)
		serversDo(t, "Delete Repair m1", d.with(oldServer))
	},
	"A surplus, with updates in place": func(t *testing.T) {
		plan := kubeadmWith(moreServers("m4"), deleteFirst, reporting("m1 m2 m3 m4", outdated)).listedPlan(t)
		plan.InPlace = filters.Outdated
		assert.Regexp(t, "^Delete", nextOf(t, plan))
	},
	"One replica, and no surge": func(t *testing.T) {
		d := soundPlane(rke2).with(oldServer, setting("cp", "spec.replicas", 1), setting("cp", "spec.rolloutStrategy.rollingUpdate.maxSurge", 0))
		serversDo(t, "Create Replacement +c", d.with(func(d demo) { delete(d, "m2"); delete(d, "m3") }))
	},
	"Broken outdated machines": func(t *testing.T) {
		serversDo(t, "Create Replacement +a", kubeadmWith(reporting("m1", outdated+degraded)))
		d := kubeadmWith(setting("cp", "spec.replicas", 5), moreServers("m4 m5"), reporting("m1 m2", outdated+etcdDown))
		serversDo(t, "Delete Outdated m1", d)
		serversDo(t, "Delete Outdated m2", d.with(lostServer))
		serversDo(t, "Blocked QuorumLost", kubeadmWith(reporting("m1 m2", outdated+etcdDown)))
	},
	"A failure that has just begun": func(t *testing.T) {
		failingFor := func(age string) demo { return kubeadmWith(oldServer, reporting("m1", "EtcdPodHealthy=False@"+age)) }
		serversDo(t, "Wait Grace", failingFor("4m59s"))
		serversDo(t, "Delete Outdated m1", failingFor("5m"))
		serversDo(t, "Delete Outdated m1", failingFor("1s").with(moreServers("m4")))
	},
	"Repairing the only machine": func(t *testing.T) {
		d := kubeadmWith(setting("cp", "spec.replicas", 1), func(d demo) { delete(d, "m2"); delete(d, "m3") }, askedFor("m1"))
		d["demo"].set("status.failureDomains", []object{{"name": "a", "controlPlane": true}})
		serversDo(t, "Create Replacement +a", d)
		serversDo(t, "Blocked NothingServing", d.with(hostOff))
	},
	"The order of repairs": func(t *testing.T) {
		d := kubeadmWith(reporting("m1 m2", awaitingRepair+degraded), setting("m2", "metadata.creationTimestamp", hourAgo.Add(-time.Minute)))
		serversDo(t, "Delete Repair m2", d)
		serversDo(t, "Delete Repair m1", d.with(askedFor("m1")))
		serversDo(t, "Delete Repair m2", d.with(reporting("m1", "SchedulerPodHealthy=False@10m")))
		serversDo(t, "Delete Repair m3", d.with(reporting("m3", awaitingRepair+" APIServerPodHealthy=False")))
	},
	"An etcd alarm": func(t *testing.T) {
		d := kubeadmWith(reporting("m1", awaitingRepair))
		d["m1"].report("EtcdMemberHealthy=False").lately("message", "Etcd reports alarms: NOSPACE")
		serversDo(t, "Blocked EtcdAlarm", d)
	},
	"No Machines, but it has served": func(t *testing.T) {
		d := kubeadmWith(noMachines)
		serversDo(t, "Blocked CannotCreate", d)
		serversDo(t, "Create FirstMachine +any", d.with(neverServed))
	},
	"`maxSurge` is neither 0 nor 1": func(t *testing.T) {
		for _, surge := range []any{2, "50%"} {
			serversDo(t, "Blocked BudgetFull", kubeadmWith(oldServer, setting("cp", "spec.rollout.strategy.rollingUpdate.maxSurge", surge)))
			d := soundPlane(rke2).with(oldServer, setting("cp", "spec.rolloutStrategy.rollingUpdate.maxSurge", surge))
			serversDo(t, "Create Replacement +a", d)
			serversDo(t, "Delete Outdated m1", d.with(moreServers("m4"), reporting("m4", agentSound)))
		}
	},
}

func oneSlot(d demo) { maxInFlight(d, 1) }

// noSurge lets a deployment begin its rollout with a deletion.
func noSurge(d demo) {
	d["md"].set("spec.rollout.strategy.rollingUpdate", object{"maxSurge": 0, "maxUnavailable": 1})
}

// withServers adds a control plane of kubeadm's to the workers.
func withServers(d demo) {
	for name, o := range soundPlane(kubeadm) {
		if name != "demo" {
			d[name] = o
		}
	}
	d["cp"].set("status.version", "v1.34.1")
}

var workerRows = tableRows{
	"The order of repairs": func(t *testing.T) {
		edits := all(oneSlot, setting("a", "spec.deletion.order", "Oldest"), reporting("a1 a2", awaitingRepair+" NodeReady=False@10m NodeHealthy=False@10m Ready=False@10m"))
		setDoes(t, "Delete Repair a2", edits)
		setDoes(t, "Delete Repair a1", edits, askedFor("a1"))
		setDoes(t, "Delete Repair a2", edits, askedFor("a3"))
		setDoes(t, "Delete Repair a3", edits, askedFor("a1"), markedUnjoined("a3"))
	},
	"A working machine marked for repair": func(t *testing.T) {
		setDoes(t, "Delete Repair a1", askedFor("a1"))
		setDoes(t, "None Degraded", reporting("a1", awaitingRepair), makeOld)
		deploymentDoes(t, "Delete Repair a1", reporting("a1", awaitingRepair+nodeUp))
		deploymentDoes(t, "Create Replacement +any", askedFor("a1"))
		deploymentDoes(t, "Delete Repair a1", askedFor("a1"), noSurge)
	},
	"`maxInFlight`": func(t *testing.T) {
		edits := all(oneSlot, reporting("a1", markedDead))
		setDoes(t, "Delete Repair a1", edits)
		setDoes(t, "Wait RepairDeferred", edits, setting("b1", "metadata.deletionTimestamp", now))
		setDoes(t, "Wait RepairDeferred", edits, reporting("b1", "Updating=True@1m"))
		setDoes(t, "Wait RepairDeferred", edits, reporting("b1", underRepair))
	},
	"An unknown node, or a failed readiness gate": func(t *testing.T) {
		shrinks := setting("a", "spec.replicas", 2)
		setDoes(t, "Delete ScaleDown a1", shrinks)
		setDoes(t, "Delete ScaleDown a3", shrinks, reporting("a3", nodeSilent))
		setDoes(t, "Delete ScaleDown a3", shrinks, reporting("a3", "Gate=False Ready=False Available=False"),
			setting("a3", "spec.readinessGates", []object{{"conditionType": "Gate"}}))
	},
	"Which healthy machine goes": func(t *testing.T) {
		shrinks := all(setting("md", "spec.replicas", 3), setting("md", "spec.deletion.order", "Oldest"))
		uneven := all(setting("a1 a3", "spec.failureDomain", "a"), setting("a2", "spec.failureDomain", "b"), setting("b1", "spec.failureDomain", "c"))
		deploymentDoes(t, "Delete ScaleDown a2", shrinks)
		deploymentDoes(t, "Delete ScaleDown a1", shrinks, uneven)
		deploymentDoes(t, "Delete Outdated b1", shrinks, uneven, reporting("b1", outdated))
	},
	"A template with no domain": func(t *testing.T) {
		grows := setting("a", "spec.replicas", 4)
		setDoes(t, "Create ScaleUp +any", grows)
		setDoes(t, "Create ScaleUp +edge", grows,
			setting("a1", "spec.failureDomain", "a"), setting("a2", "spec.failureDomain", "b"), setting("a3", "spec.failureDomain", "c"))
	},
	"A rollout or a scale-down": func(t *testing.T) {
		deploymentDoes(t, "Delete ScaleDown a3 b1", setting("md", "spec.replicas", 2), reporting("a3 b1", nodeNotReady))
		deploymentDoes(t, "Delete Outdated b1", noSurge, reporting("a1 a2 a3 b1", outdated), reporting("b1", nodeNotReady))
	},
	"The connection is down": func(t *testing.T) {
		cutOff := reporting("demo", "RemoteConnectionProbe=False")
		deploymentDoes(t, "Blocked Unobservable", cutOff, noSurge, reporting("a1", outdated))
		setDoes(t, "Blocked Unobservable", cutOff, reporting("a1", markedDead))
		setDoes(t, "Delete Repair a1", cutOff, markedUnjoined("a1"))
	},
	"Preflight checks": func(t *testing.T) {
		grows := all(withServers, setting("a", "spec.replicas", 4))
		setDoes(t, "Create ScaleUp +any", grows, setting("a", "spec.template.spec.version", "v1.40.0"))
		setDoes(t, "Blocked CannotCreate", grows, newVersion)
		setDoes(t, "Blocked CannotCreate", grows, setting("cp", "status.version", ""), reporting("demo", "ControlPlaneInitialized=False"))
	},
	"A deployment's status counts missing Machines": func(t *testing.T) {
		lost := func(d demo) { delete(d, "b1") }
		deploymentDoes(t, "Create ScaleUp +any", lost, setting("md", "status.replicas", 3))
		deploymentDoes(t, "Blocked CannotCreate", lost, setting("md", "status.replicas", 4))
		deploymentDoes(t, "Blocked CannotCreate", lost, setting("md", "status.replicas", 4), reporting("a1", markedDead))
	},
	"A `failureReason`, up to 1.10": func(t *testing.T) {
		rolls := all(noSurge, reporting("a1", outdated), reporting("b1", nodeUp), setting("b1", "status.failureReason", "UpdateError"))
		deploymentDoes(t, "Blocked BrokenMachine", rolls, func(d demo) { d["b1"].inV1beta1() })
		deploymentDoes(t, "Delete Outdated a1", rolls, func(d demo) { d["b1"].converted() })
	},
}

var commonRows = tableRows{
	"A set or a Machine with no owner": func(t *testing.T) {
		setDoes(t, "Delete ScaleDown a1", addOrphan) // by its name, a0 would be first
		deploymentDoes(t, "None Settled", orphanSets)
		deploymentDoes(t, "Blocked Protected", orphanSets, setting("md", "spec.replicas", 3))
		serversDo(t, "Blocked UnownedMachine", kubeadmWith(deadServer, setting("m2", "metadata.ownerReferences", nil)))
	},
	"A pending topology upgrade": func(t *testing.T) {
		in110 := func(d demo) { d.each("demo cp md a b", func(o object) { o.inV1beta1() }) }
		serverOf110 := func(d demo) { d["cp"].inV1beta1() }
		serversDo(t, "Blocked CannotCreate", kubeadmWith(newTopology, oldServer))
		serversDo(t, "Blocked RepairDeferred", kubeadmWith(newTopology, deadServer))
		serversDo(t, "Delete Repair m1", kubeadmWith(newTopology, deadServer, serverOf110))
		serversDo(t, "Delete Repair m1", soundPlane(rke2).with(newTopology, deadServer))

		pending := all(withServers, newTopology, noSurge)
		deploymentDoes(t, "Blocked CannotCreate", pending, setting("md", "spec.replicas", 5))
		deploymentDoes(t, "Blocked RepairDeferred", pending, reporting("a1", markedDead))
		deploymentDoes(t, "Blocked CannotCreate", pending, reporting("a1", outdated))
		deploymentDoes(t, "Delete Repair a1", pending, reporting("a1", markedDead), in110)
	},
	"The Machine controller cannot read a Node": func(t *testing.T) {
		deploymentDoes(t, "Blocked Unobservable", noSurge, reporting("a1", outdated+notRead))
		setDoes(t, "Delete Repair a2", reporting("a1 a2", markedDead), reporting("a1", notRead))
		serversDo(t, "Blocked Unobservable", kubeadmWith(deadServer, reporting("m2", notRead)))
	},
	"The Cluster's paused annotation": func(t *testing.T) {
		pause := func(d demo) { d["demo"].annotate(paused, "") }
		serversDo(t, "None Paused", kubeadmWith(deadServer, pause))
		setDoes(t, "None Paused", reporting("a1", markedDead), pause)
		deploymentDoes(t, "None Paused", reporting("a1", markedDead), pause)
		assert.Equal(t, "uuuh:", judge(t, checkedFleet().with(pause)))
	},
	"The infrastructure is down": func(t *testing.T) {
		d := checkedFleet().with(askedFor("a2"), setting("a2", "status.conditions", nil), func(d demo) { delete(d, "node-a1") })
		d["b1"].inV1beta1().set("status.failureReason", "UpdateError")
		assert.Equal(t, "uuuu: a1 b1 a2 a3", judge(t, d))
		assert.Equal(t, "?u??: a2", judge(t, d.with(reporting("demo", "InfrastructureReady=False"))))
	},
	"A machine failed to start": func(t *testing.T) {
		d := kubeadmWith(markedUnjoined("m1"))
		step, err := d.listedPlan(t).Next(now)
		require.NoError(t, err)
		require.Equal(t, "m1", names(step.Machines))

		plan := d.with(lostServer).listedPlan(t)
		plan.Setbacks = step.Setbacks
		for after, isAvoided := range map[time.Duration]bool{59 * time.Minute: true, time.Hour: false} {
			step, err := plan.Next(now.Add(after))
			require.NoError(t, err)
			require.Len(t, step.Domains, 1)
			assert.Equal(t, isAvoided, step.Domains[0] != "a", after)
		}
	},
}
