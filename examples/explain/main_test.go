package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const recordedAt = "2026-12-25T17:19:47Z" // six minutes after, when the warm-up is over

type result struct {
	status         int
	stdout, stderr string
}

func command(stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	status := run(append([]string{"-now", recordedAt}, args...), strings.NewReader(stdin), &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

func answer(t *testing.T, stdin string, files ...string) report {
	t.Helper()
	got := command(stdin, append([]string{"-o", "json"}, files...)...)
	require.Zero(t, got.status, got.stderr)
	assert.NotContains(t, got.stdout, "null")
	var r report
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &r))
	return r
}

func recording(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".yaml")
	require.NoError(t, err)
	return string(data)
}

func Example_brokenAPIServer() {
	run([]string{"-now", recordedAt, "testdata/broken-api-server.yaml"}, nil, os.Stdout, os.Stdout)
	// Output:
	// KubeadmControlPlane/stuck/demo-cp: delete (Outdated)
	//   Delete demo-cp-f4d2t (outdated, API server unhealthy) to advance the rollout.
	//
	//   RANK  MACHINE        DOMAIN  STATE                           FATE             AHEAD BY
	//   1     demo-cp-f4d2t  fd-a    outdated, API server unhealthy  goes             APIServerUnhealthy
	//   2     demo-cp-xpv6v  fd-b    outdated                        stays: NotFirst  Oldest
	//   3     demo-cp-mcj7n  fd-a    outdated                        stays: NotFirst  Oldest
	//   4     demo-cp-9hfgq  fd-c    outdated                        stays: NotFirst  -
	//   demo-cp-f4d2t goes before demo-cp-xpv6v: its API server is unhealthy.
	//
	// Notes
	//   The input has no list of etcd's members, so each server is taken for a voter. A controller needs that list.
}

func Example_stuckRollout() {
	run([]string{"-now", "2026-12-25T18:00:00Z", "testdata/stuck-rollout.yaml"}, nil, os.Stdout, os.Stdout)
	// Output:
	// KubeadmControlPlane/stuck/demo-cp: blocked (BrokenMachine)
	//   Blocked by demo-cp-f4d2t (API server unhealthy), which nothing is repairing.
	//   To free it: Fix demo-cp-f4d2t, have a health check ask for a repair, or correct the spec if that is the cause.
	//
	//   RANK  MACHINE        DOMAIN  STATE                 FATE                  AHEAD BY
	//   1     demo-cp-f4d2t  fd-a    API server unhealthy  stays: NotDue         APIServerUnhealthy
	//   2     demo-cp-xpv6v  fd-b    outdated              stays: BrokenMachine  Oldest
	//   3     demo-cp-mcj7n  fd-a    outdated              stays: BrokenMachine  Oldest
	//   4     demo-cp-9hfgq  fd-c    outdated              stays: BrokenMachine  -
	//   demo-cp-xpv6v stays: another machine is broken.
	//
	// Notes
	//   The input has no list of etcd's members, so each server is taken for a voter. A controller needs that list.
}

func Example_json() {
	run([]string{"-now", recordedAt, "-o", "json", "testdata/broken-api-server.yaml"}, nil, os.Stdout, os.Stdout)
	// Output:
	// {
	//   "decisions": [
	//     {
	//       "owner": "KubeadmControlPlane/stuck/demo-cp",
	//       "action": "delete",
	//       "count": 1,
	//       "machines": [
	//         "demo-cp-f4d2t"
	//       ],
	//       "domains": [],
	//       "reason": "Outdated",
	//       "message": "Delete demo-cp-f4d2t (outdated, API server unhealthy) to advance the rollout.",
	//       "ranking": [
	//         "demo-cp-f4d2t",
	//         "demo-cp-xpv6v",
	//         "demo-cp-mcj7n",
	//         "demo-cp-9hfgq"
	//       ],
	//       "reasons": {
	//         "demo-cp-9hfgq": "NotFirst",
	//         "demo-cp-f4d2t": "Outdated",
	//         "demo-cp-mcj7n": "NotFirst",
	//         "demo-cp-xpv6v": "NotFirst"
	//       }
	//     }
	//   ],
	//   "deployments": [],
	//   "checks": [],
	//   "notes": [
	//     "The input has no list of etcd's members, so each server is taken for a voter. A controller needs that list."
	//   ]
	// }
}

func TestAYoungBrokenMachineIsWaitedFor(t *testing.T) {
	d := answer(t, "", "testdata/stuck-rollout.yaml").Decisions[0]
	assert.Equal(t, "wait", d.Action)
	assert.Equal(t, "2026-12-25 17:30:52 +0000 UTC", d.RecheckAt.String())
}

func TestWorkersShrinkAndGrow(t *testing.T) {
	text := recording(t, "workers-shrink")
	d := answer(t, text).Decisions[1]
	assert.Equal(t, []string{"demo-md-0-c6jmb-2jdfl", "demo-md-0-c6jmb-fw47g", "demo-md-0-c6jmb-rf8xq"}, d.Machines)
	assert.Equal(t, "demo-md-0-c6jmb-nrxj2", d.Ranking[0], "it is deleting")

	d = answer(t, strings.ReplaceAll(text, "    replicas: 6\n", "    replicas: 12\n")).Decisions[1]
	assert.Equal(t, "create", d.Action)
	assert.Equal(t, 2, d.Count)
	assert.Empty(t, d.Domains)
}

func TestHealthCheck(t *testing.T) {
	objects, nodes := recording(t, "health-check"), recording(t, "health-check.nodes")
	c := answer(t, objects, "-", "testdata/health-check.nodes.yaml").Checks[0]
	assert.Len(t, c.Unhealthy, 5)
	assert.Empty(t, c.Remediate)
	assert.Contains(t, command(objects+"---\n"+nodes).stdout, "is deferred: breaker unhealthyLessThanOrEqualTo counts 5 machines")

	objects = strings.ReplaceAll(objects, "unhealthyLessThanOrEqualTo: 20%", "unhealthyLessThanOrEqualTo: 50%")
	assert.ElementsMatch(t, c.Unhealthy, answer(t, objects+"---\n"+nodes).Checks[0].Remediate)

	unlabelled := strings.ReplaceAll(nodes, "cluster.x-k8s.io/cluster-name", "x")
	assert.ElementsMatch(t, c.Unhealthy, answer(t, objects+"---\n"+unlabelled).Checks[0].Remediate, "Nodes that name no cluster")

	for story, input := range map[string]string{
		"no Nodes":               objects,
		"another cluster's ones": objects + "---\n" + strings.ReplaceAll(nodes, "cluster-name: demo", "cluster-name: other"),
	} {
		c := answer(t, input).Checks[0]
		assert.Empty(t, c.Unhealthy, story)
		assert.Len(t, c.Unobservable, 10, story)
		assert.Contains(t, command(input).stdout, "not judged\n  The check could not look", story)
	}
}

func TestNotesNameTheKindToAdd(t *testing.T) {
	text := recording(t, "workers-shrink")
	for kind, want := range map[string]string{
		"Cluster":             "Cluster/mdscale/demo is not in the input, so it is taken to be running, with no failure domains: add clusters.",
		"KubeadmControlPlane": "KubeadmControlPlane/mdscale/demo-cp owns Machines but is not in the input: add kubeadmcontrolplanes.",
		"MachineDeployment":   "MachineDeployment/mdscale/demo-md-0 is not in the input, so its sets repair one machine at a time: add machinedeployments.",
		"MachineSet":          "MachineSet/mdscale/demo-md-0-c6jmb owns Machines but is not in the input: add machinesets.",
		"Machine":             "No Machine is in the input: if there are any, add machines.",
	} {
		items, _ := itemsOf(t, text)
		without := strings.Join(slices.DeleteFunc(items, func(item string) bool { return strings.Contains(item, `"kind":"`+kind+`","metadata"`) }), "")
		assert.Equal(t, []string{want}, slices.DeleteFunc(answer(t, without).Notes, func(note string) bool { return note == membersNote }))
		assert.Contains(t, command(without).stdout, want)
	}
	assert.Equal(t, []string{membersNote}, answer(t, text).Notes)
	assert.Contains(t, command(strings.ReplaceAll(text, "KubeadmControlPlane", "TalosControlPlane")).stdout, "TalosControlPlane/mdscale/demo-cp owns Machines, but")
	assert.Contains(t, command(strings.ReplaceAll(text, "controller: true", "controller: false")).stdout, "Machine/mdscale/demo-md-0-c6jmb-2jdfl has no owner.")
	assert.Contains(t, command(`{"apiVersion": "v1", "kind": "List", "items": []}`).stdout, "There is nothing to decide")
}

func TestSkippedKindsAreNamed(t *testing.T) {
	text := recording(t, "broken-api-server")
	r := answer(t, text+"---\n{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, spec: 3}\n---\n{apiVersion: v1, kind: Secret}\n")
	assert.Equal(t, answer(t, text).Decisions, r.Decisions)
	assert.Equal(t, []string{"These kinds were skipped: Cluster.postgresql.cnpg.io, Secret.", membersNote}, r.Notes)
}

func TestAMissingNodeIsNoted(t *testing.T) {
	nodes := strings.Replace(recording(t, "health-check.nodes"), "    name: demo-md-0-9zxlp-57fkc\n", "    name: other\n", 1)
	assert.Equal(t, []string{
		"Machine/mhc/demo-md-0-9zxlp-57fkc has the Node demo-md-0-9zxlp-57fkc, which is not in the input. A health check takes that Node for deleted.",
		membersNote,
	}, answer(t, nodes, "-", "testdata/health-check.yaml").Notes)
}

func TestOtherProviders(t *testing.T) {
	for _, kind := range []string{"RKE2ControlPlane", "KThreesControlPlane"} {
		text := strings.NewReplacer("KubeadmControlPlane", kind, "APIServerPodHealthy", "AgentHealthy").Replace(recording(t, "broken-api-server"))
		r := answer(t, text)
		assert.Equal(t, kind == kindK3s, slices.Contains(r.Notes, k3sNote))
		d := r.Decisions[0]
		assert.Equal(t, kind+"/stuck/demo-cp", d.Owner)
		assert.Equal(t, []string{"demo-cp-f4d2t"}, d.Machines)
	}
}

func TestDeployments(t *testing.T) {
	text := recording(t, "workers-shrink")
	r := answer(t, text)
	require.Len(t, r.Deployments, 1)
	assert.Equal(t, "MachineDeployment/mdscale/demo-md-0", r.Deployments[0].Owner)
	assert.Equal(t, r.Decisions[1].Machines, r.Deployments[0].Machines)

	withoutSets := strings.ReplaceAll(text, "\n  kind: MachineSet\n", "\n  kind: Skipped\n")
	assert.Empty(t, answer(t, withoutSets).Deployments, "it would create every machine again")
}

func TestNamesStayText(t *testing.T) {
	text := strings.NewReplacer("name: demo-cp-f4d2t\n", `name: "a\e[2J\n\tb"`+"\n", "namespace: stuck", `namespace: "\e[31m"`).Replace(recording(t, "broken-api-server"))
	got := command(text, "-forecast")
	assert.Contains(t, got.stdout, `  1     a\x1b[2J\n\tb  fd-a`)
	got.stdout += command(strings.ReplaceAll(text, "    replicas: 3\n", "    replicas: -3\n")).stderr
	assert.NotContains(t, got.stdout, "\x1b")
}

func TestJSONEscapesWhatATerminalWouldObey(t *testing.T) {
	const name = "é\u009b\u007f\u202e\U000e0041"
	text := strings.ReplaceAll(recording(t, "broken-api-server"), "name: demo-cp-f4d2t\n", fmt.Sprintf("name: %q\n", name))
	got := command(text, "-o", "json").stdout
	assert.Contains(t, got, `"é\u009b\u007f\u202e\udb40\udc41"`)
	assert.False(t, strings.ContainsAny(got, name[len("é"):]))
	assert.Equal(t, []string{name}, answer(t, text).Decisions[0].Machines)
}

func TestUsage(t *testing.T) {
	for want, args := range map[string][]string{
		`invalid value "xml" for flag -o: want text or json`: {"-o", "xml"},
		`invalid value "today" for flag -now`:                {"-now", "today"},
	} {
		got := command("", args...)
		assert.Equal(t, 2, got.status)
		assert.Contains(t, got.stderr, want)
	}
	assert.Zero(t, command("", "-h").status)
}
