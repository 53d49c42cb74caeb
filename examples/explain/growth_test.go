package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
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

// BenchmarkMemory gives the built command's peak memory, as a multiple of its JSON input. It needs Linux.
func BenchmarkMemory(b *testing.B) {
	program, file := filepath.Join(b.TempDir(), "explain"), filepath.Join(b.TempDir(), "fleet.json")
	require.NoError(b, exec.CommandContext(b.Context(), "go", "build", "-o", program).Run())
	indented, compact := []byte(jsonFleet(b, 1_000)), new(bytes.Buffer)
	require.NoError(b, json.Compact(compact, indented))
	for format, input := range map[string][]byte{"indented": indented, "compact": compact.Bytes()} {
		require.NoError(b, os.WriteFile(file, input, 0o600))
		for source, argument := range map[string]string{"file": file, "pipe": "-"} {
			b.Run("format="+format+"/from="+source, func(b *testing.B) {
				var peak float64
				for b.Loop() {
					command := exec.CommandContext(b.Context(), program, "-o", "json", argument)
					command.Stdin = bytes.NewReader(input)
					peak = max(peak, peakMemory(b, command))
				}
				b.ReportMetric(float64(len(input))/1e6, "input-MB")
				b.ReportMetric(peak/float64(len(input)), "times-input")
			})
		}
	}
}

// peakMemory looks while the command waits to write the rest of a long answer.
func peakMemory(b *testing.B, command *exec.Cmd) (size float64) {
	output, err := command.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, command.Start())
	_, err = output.Read(make([]byte, 1))
	require.NoError(b, err)
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
	_, err = io.Copy(io.Discard, output)
	require.NoError(b, errors.Join(err, command.Wait()))
	if statusErr != nil {
		b.Skip(statusErr)
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &size)
	require.NoError(b, err)
	return size * 1024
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
