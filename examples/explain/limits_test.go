package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// repeat joins n copies of the format, in which %[1]d counts from 1 and %[2]d from 0.
func repeat(format string, n int) string {
	var text strings.Builder
	for i := range n {
		_, _ = fmt.Fprintf(&text, format, i+1, i)
	}
	return text.String()
}

func nestedLists(depth int) string {
	return strings.Repeat(`{"apiVersion": "v1", "kind": "List", "items": [`, depth) + strings.Repeat("]}", depth)
}

func servers(t *testing.T, n int) string {
	return strings.Replace(recording(t, "broken-api-server"), "    replicas: 3\n    rollout", fmt.Sprintf("    replicas: %d\n    rollout", n), 1)
}

func workers(t *testing.T, n int) string {
	return strings.ReplaceAll(recording(t, "workers-shrink"), "    replicas: 6\n", fmt.Sprintf("    replicas: %d\n", n))
}

// objects returns n objects of one cluster. The spec is in YAML's flow style, without the braces.
func objects(kind string, n int, spec string) string {
	return repeat(`---
apiVersion: cluster.x-k8s.io/v1beta2
kind: `+kind+`
metadata: {name: o%[1]d, creationTimestamp: "2026-01-01T00:00:00Z", labels: {cluster.x-k8s.io/cluster-name: demo}}
spec: {clusterName: demo, `+spec+`}
`, n)
}

// ownedBy gives each of the objects the same controller.
func ownedBy(kind, name, objects string) string {
	return strings.ReplaceAll(objects, "metadata: {", "metadata: {ownerReferences: [{kind: "+kind+", name: "+name+", controller: true}], ")
}

func TestALimitRefusesInOneLine(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	siblings := ownedBy("MachineDeployment", "md", objects("MachineSet", 800, "replicas: 0")) + ownedBy("MachineSet", "o1", objects("Machine", 800, ""))
	for name, tt := range map[string]struct{ input, want string }{
		"one alias, repeated":       {"a: &a " + long + "\nb: [" + strings.Repeat("*a,", 43_000) + "]", errAliases.Error()},
		"aliases of aliases":        {"a0: &a0 x\n" + repeat("a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n", 60), errAliases.Error()},
		"aliases in many documents": {"a: &a " + long + strings.Repeat("\n---\nb: *a", 100), errAliases.Error()},
		"merges within merges":      {"a: " + strings.Repeat("{<<: ", 100) + "{" + repeat("k%[1]d: 1,", 5_000) + strings.Repeat("}", 101), errAliases.Error()},
		"an alias of itself":        {"a: &a [*a]", "nested deeper than the limit of 1000 levels"},
		"a repeated key":            {strings.Repeat("a: 1\n", 3_000), `line 2: mapping key "a" already defined`},
		"a long repeated key":       {strings.Repeat("? "+long+"\n: 1\n", 2), `xxx" already defined`},
		"Lists one too deep":        {nestedLists(maxListDepth + 1), "nested deeper than the limit of 8"},
		"Lists 3,000 deep":          {nestedLists(3_000), "nested deeper than the limit of 8"},
		"10,000 servers":            {servers(t, 10_000), "10000 servers are above a forecast's limit of 100"},
		"a million workers":         {workers(t, 1_000_000), "1000000 workers are above a forecast's limit of 100000"},
		"a long name many times":    {objects("MachineSet", 1, "replicas: 100000, template: {spec: {failureDomain: "+long+"}}"), errLargeAnswer.Error()},
		"sets times machines":       {siblings, errLargeAnswer.Error()},
		"checks times machines":     {objects("MachineHealthCheck", 800, "selector: {}") + objects("Machine", 800, ""), errLargeAnswer.Error()},
	} {
		got := command(tt.input, "-forecast")
		assert.Equal(t, 1, got.status, name)
		assert.Empty(t, got.stdout, name)
		require.Less(t, len(got.stderr), maxQuoted+20, name)
		assert.Contains(t, got.stderr, tt.want, name)
		assert.Equal(t, 1, strings.Count(got.stderr, "\n"), name)
	}
}

func TestLargeInputWithinTheLimitsIsAnswered(t *testing.T) {
	assert.Contains(t, answer(t, "apiVersion: v1\nkind: ConfigMap\n"+repeat("k%[1]d: 1\n", 50_000)).Notes, "These kinds were skipped: ConfigMap.")
	assert.Empty(t, answer(t, nestedLists(maxListDepth)).Decisions)
	assert.Regexp(t, " Settled$", story(t, answer(t, servers(t, maxServers), "-forecast").Decisions[0]))
	assert.Regexp(t, " Settled$", story(t, answer(t, workers(t, 5_000), "-forecast").Deployments[0]))
	assert.Equal(t, "create", answer(t, workers(t, maxWorkers+1)).Deployments[0].Action, "only a forecast has that limit")
}

func TestALongForecastStopsEarly(t *testing.T) {
	forecastOf := func(text string, work int64) report {
		in := input{"-", []byte(text)}
		inv := inventory{objects: map[id]entry{}, skipped: map[string]bool{}, limits: limitsFor([]input{in})}
		inv.limits.forecasts.left = work
		require.NoError(t, inv.read(in))
		return must(question{now: must(time.Parse(time.RFC3339, recordedAt)), forecast: true}.answer(inv))
	}
	r := forecastOf(servers(t, 3), 20*machineSize)
	assert.Regexp(t, "^-f4d2t ", story(t, r.Decisions[0]))
	assert.NotContains(t, story(t, r.Decisions[0]), "Settled")
	assert.Contains(t, r.Notes, "KubeadmControlPlane/stuck/demo-cp: the forecast stops early: the forecasts have reached their limit of work.")

	// That is enough to look at 100 machines in a few steps, but not to keep them too.
	r = forecastOf(objects("MachineSet", 1, "replicas: 100"), 450*machineSize)
	assert.Contains(t, r.Notes, "MachineSet//o1: the forecast stops early: the forecasts have reached their limit of work.")
}

func TestALongNameDoesNotWidenEveryRow(t *testing.T) {
	got := command(strings.ReplaceAll(recording(t, "broken-api-server"), "demo-cp-9hfgq", strings.Repeat("x", 100_000)))
	require.Contains(t, got.stdout, "xxx ... xxx")
	assert.Less(t, len(got.stdout), 10*maxQuoted)
}

func TestTooMuchInputIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "huge.yaml")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	require.NoError(t, os.Truncate(file, maxInput+1))
	assert.Equal(t, result{1, "", fmt.Sprintf("explain: %s: %v\n", file, errTooLarge)}, command("", file))

	require.NoError(t, os.Truncate(file, 6))
	_, err := load([]string{file, "-"}, strings.NewReader("four"), 10)
	require.NoError(t, err)
	_, err = load([]string{file, "-"}, strings.NewReader("five!"), 10)
	require.ErrorIs(t, err, errTooLarge, "the limit is on all the input")
}
