package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// jsonOf returns a YAML document as JSON.
func jsonOf(text string) []byte {
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		panic(err)
	}
	return must(json.Marshal(value))
}

// itemsOf returns the items of a List, each as JSON and as YAML.
func itemsOf(t testing.TB, list string) (asJSON, asYAML []string) {
	var parsed struct{ Items []any }
	require.NoError(t, yaml.Unmarshal([]byte(list), &parsed))
	for _, item := range parsed.Items {
		asJSON, asYAML = append(asJSON, string(must(json.Marshal(item)))), append(asYAML, string(must(yaml.Marshal(item))))
	}
	return asJSON, asYAML
}

func TestEverySpellingGivesOneAnswer(t *testing.T) {
	text, old := recording(t, "broken-api-server"), recording(t, "broken-api-server.v1beta1")
	asJSON, asYAML := itemsOf(t, text)
	slices.Reverse(asJSON)
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	stale := strings.NewReplacer(`resourceVersion: "4016"`, `resourceVersion: "999"`, "    replicas: 3\n    rollout", "    replicas: 5\n    rollout").Replace(text)
	machines := strings.ReplaceAll(strings.Join(asJSON[:4], ","), `"kind":"Machine",`, "")
	// A mapping's own key wins over a merged one, and an earlier merge over a later.
	aliased := strings.NewReplacer("apiVersion: v1\nitems:", "items:", "kind: List\n", "",
		"\n  kind: Machine\n", "\n  <<: [*a, *b]\n", "\n  kind: Cluster\n", "\n  kind: Cluster\n  <<: *b\n").Replace(text)

	want := command(text)
	require.Contains(t, want.stdout, "Delete demo-cp-f4d2t")
	for name, input := range map[string]string{
		"CRLF":                    crlf,
		"byte-order mark":         "\ufeff" + text,
		"UTF-16LE":                must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"UTF-16BE":                must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)),
		"several documents":       "# saved\n---\n" + strings.Join(asYAML, "---\n") + "---\n",
		"JSON":                    "\ufeff" + string(jsonOf(text)),
		"a bare array":            "[\n" + strings.Join(asJSON, " ,\n") + "\n]",
		"a list in a list":        "[" + string(jsonOf(text)) + "]",
		"no UIDs":                 regexp.MustCompile(`(?m)^ +uid: .*\n`).ReplaceAllString(text, ""),
		"UIDs only in references": regexp.MustCompile(`(?m)^    uid: .*\n`).ReplaceAllString(text, ""),
		"a JSON stream":           strings.Join(asJSON, "\n"),
		"JSON and YAML":           strings.Join(asJSON[:4], "\n---\n") + "\n---\n" + strings.Join(asYAML[:2], "---\n"),
		"a typed list":            `{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"MachineList","items":[` + machines + "]}" + strings.Join(asJSON[4:], ""),
		"v1beta1":                 old,
		"aliases and merges":      "apiVersion: v1\nkind: List\nmine: [&a {kind: Machine}, &b {kind: Node}]\n" + aliased,
		"listed twice":            text + "---\n" + text,
		"in both versions":        old + "---\n" + text + "---\n" + old,
		"two revisions":           stale + "---\n" + text + "---\n" + stale,
	} {
		assert.Equal(t, want, command(input), name)
	}
}

func TestBadInputDecidesNothing(t *testing.T) {
	text, check := recording(t, "broken-api-server"), recording(t, "health-check")
	edit := func(text, old, replacement string) string {
		require.Contains(t, text, old)
		return strings.Replace(text, old, replacement, 1)
	}
	cutOff, _, _ := strings.Cut(text, "    clusterName: demo\n")
	for _, tt := range []struct{ input, want string }{
		{"", "it is empty"},
		{"# nothing\n---\n", "it is empty"},
		{"NAME      CLUSTER   PHASE\ndemo-cp   demo      Running\n", `"NAME      CLUSTER   PHASE demo-cp   dem is not an object, and may be a table`},
		{"\x00\x01\x02", "control characters are not allowed"},
		{cutOff, "may be cut off"},
		{`{"kind": "List", "items": []} {"apiVersion": "v1", "ite`, "document 2: unexpected EOF"},
		{"# a stream\n{} {}", "did not find expected <document start>"},
		{`{"kind": "List", "items": [], "items": []}`, `the key "items" appears twice`},
		{`{"kind": "List", "items": 3}`, "items: json: cannot unmarshal number"},
		{"[3]", "items[0]: 3 is not an object"},
		{"metadata:\n  name: {{ .Name }}\n", "line 2: a mapping key is a list or a mapping"},
		{text + text, `mapping key "apiVersion" already defined`},
		{edit(text, "  resourceVersion: \"\"\n", "  continue: abc\n"), "one page of a longer list"},
		{edit(text, "    replicas: 3\n    rollout", "    replicas: -3\n    rollout"), "spec.replicas: -3 is negative"},
		{edit(text, "    replicas: 3\n    rollout", "    replicas: abc\n    rollout"), `KubeadmControlPlane "stuck/demo-cp": spec.replicas: got string, want integer`},
		{edit(text, "maxSurge: 1", "maxSurge: abc"), `maxSurge: health: limit "abc"`},
		{edit(check, "unhealthyLessThanOrEqualTo: 20%", `unhealthyInRange: "[5-3]"`), `unhealthyInRange: health: range "[5-3]"`},
		{edit(text, "\n    name: demo-cp-9hfgq\n", "\n    name: demo-cp-f4d2t\n"), `Machine "demo-cp-f4d2t": metadata.name appears twice`},
		{text + "---\n" + edit(text, "failureDomain: fd-c", "failureDomain: fd-b"), "metadata.name appears twice"},
		{edit(text, "\n    name: demo-cp-9hfgq\n", "\n"), "items[2]: Machine: metadata.name is missing"},
		{edit(text, "    clusterName: demo\n", ""), "Machine/stuck/demo-cp-9hfgq: spec.clusterName is missing"},
		{edit(text, "    clusterName: demo\n", "    clusterName: other\n"), `spec.clusterName is "other", but its owner is in cluster "demo"`},
		{edit(text, "cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1alpha4"), `apiVersion "cluster.x-k8s.io/v1alpha4" is not supported`},
	} {
		file := filepath.Join(t.TempDir(), "saved.yaml")
		require.NoError(t, os.WriteFile(file, []byte(tt.input), 0o600))
		got := command("", "testdata/workers-shrink.yaml", file)
		assert.Equal(t, 1, got.status, tt.want)
		assert.Empty(t, got.stdout, tt.want)
		assert.Contains(t, got.stderr, "explain: "+file+": ")
		assert.Contains(t, got.stderr, tt.want)
	}
	assert.Contains(t, command("", "missing.yaml").stderr, "open missing.yaml")
}

func TestACutListIsAnErrorOrWhole(t *testing.T) {
	text := recording(t, "broken-api-server")
	want := command(text)
	asJSON, _ := itemsOf(t, text)
	for _, whole := range []string{text, string(jsonOf(text)), "[" + strings.Join(asJSON, ",") + "]"} {
		for cut := range len(whole) {
			if cut > 40 && cut < len(whole)-60 && cut%211 != 0 {
				continue
			}
			if got := command(whole[:cut]); got.status == 0 || got.stdout != "" {
				require.Equal(t, want, got, "cut after %q", whole[max(0, cut-40):cut])
			}
		}
	}
}

// bundled does to a List what Rancher's support-bundle-kit does.
func bundled(list string) string {
	text := strings.NewReplacer(`""`, `"null"`, `:null,`, `:"null",`).Replace(string(jsonOf(list)))
	var value map[string]any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		panic(err)
	}
	value["metadata"] = map[string]string{"continue": "null"}
	return string(must(yaml.Marshal(value)))
}

func TestASupportBundleIsAWholeList(t *testing.T) {
	text := recording(t, "broken-api-server")
	for name, edit := range map[string]*strings.Replacer{
		"as recorded":         strings.NewReplacer(),
		"an empty annotation": strings.NewReplacer("\n    annotations:\n", "\n    annotations:\n      cluster.x-k8s.io/paused: \"\"\n"),
		"an empty domain":     strings.NewReplacer("failureDomain: fd-b", `failureDomain: ""`),
		"a null time":         strings.NewReplacer("\n    generation:", "\n    deletionTimestamp: null\n    generation:"),
		"null as a key":       strings.NewReplacer("\n    labels:\n", "\n    labels:\n      \"null\": a\n"),
		"a quote at the end":  strings.NewReplacer(`message: ""`, `message: 'see "a"'`),
	} {
		edited := edit.Replace(text)
		require.Equal(t, name == "as recorded", edited == text, name)
		want := command(edited)
		require.Zero(t, want.status, want.stderr)
		assert.Equal(t, want, command(bundled(edited)), name)
	}
	assert.Contains(t, command(strings.ReplaceAll(text, "failureDomain: fd-b", `failureDomain: "null"`)).stdout, "demo-cp-xpv6v  null", "outside a bundle it is a name")
}
