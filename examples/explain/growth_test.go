package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// fleet returns one List, as kubectl writes it, of n copies of a recorded cluster, all in one namespace.
func fleet(t testing.TB, n int) string {
	head, rest, _ := strings.Cut(recording(t, "broken-api-server"), "items:\n")
	items, tail, _ := strings.Cut(rest, "kind: List\n")
	var list strings.Builder
	list.WriteString(head + "items:\n")
	for i := range n {
		list.WriteString(strings.ReplaceAll(items, "demo", fmt.Sprint("c", i)))
	}
	return list.String() + "kind: List\n" + tail
}

// jsonFleet is fleet as kubectl writes it in JSON.
func jsonFleet(t testing.TB, n int) string {
	var cluster struct{ Items []json.RawMessage }
	require.NoError(t, json.Unmarshal(jsonOf(recording(t, "broken-api-server")), &cluster))
	items, err := json.MarshalIndent(cluster.Items, "    ", "    ")
	require.NoError(t, err)
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(strings.Trim(string(items), "[]"), "demo", fmt.Sprint("c", i))
	}
	return `{"apiVersion": "v1", "items": [` + strings.Join(copies, ",") + `], "kind": "List"}`
}

var fleets = map[string]func(testing.TB, int) string{"yaml": fleet, "json": jsonFleet}

func TestClustersAreDecidedApart(t *testing.T) {
	for format, fleet := range fleets {
		decisions := answer(t, fleet(t, 3)).Decisions
		require.Len(t, decisions, 3, format)
		for i, d := range decisions {
			require.Equal(t, []string{fmt.Sprintf("c%d-cp-f4d2t", i)}, d.Machines, format)
		}
	}
}

func BenchmarkExplain(b *testing.B) {
	for format, fleet := range fleets {
		for _, n := range []int{1_000, 10_000} {
			b.Run(fmt.Sprintf("format=%s/clusters=%d", format, n), func(b *testing.B) {
				input := fleet(b, n)
				b.SetBytes(int64(len(input)))
				for b.Loop() {
					require.Empty(b, command(input).stderr)
				}
			})
		}
	}
}

// BenchmarkPools has one cluster, with a deployment, a set, a health check and ten Machines in each pool.
func BenchmarkPools(b *testing.B) {
	items, _ := itemsOf(b, recording(b, "health-check"))
	nodes, _ := itemsOf(b, recording(b, "health-check.nodes"))
	ofThePool := regexp.MustCompile(`"name":"demo-(md-0|workers)[^"]*","(namespace|resourceVersion)"`)
	for _, n := range []int{100, 1_000} {
		var copies []string
		for _, item := range slices.Concat(items, nodes) {
			if !ofThePool.MatchString(item) {
				copies = append(copies, item)
				continue
			}
			for i := range n {
				copies = append(copies, strings.NewReplacer("md-0", fmt.Sprint("md-", i), "workers", fmt.Sprint("workers-", i)).Replace(item))
			}
		}
		b.Run(fmt.Sprint("pools=", n), func(b *testing.B) {
			input := "[" + strings.Join(copies, ",") + "]"
			for b.Loop() {
				require.Equal(b, n, strings.Count(command(input).stdout, "5 of 10 unhealthy"))
			}
		})
	}
}
