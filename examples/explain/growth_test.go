package main

import (
	"fmt"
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

func TestClustersAreDecidedApart(t *testing.T) {
	decisions := answer(t, fleet(t, 3)).Decisions
	require.Len(t, decisions, 3)
	for i, d := range decisions {
		require.Equal(t, []string{fmt.Sprintf("c%d-cp-f4d2t", i)}, d.Machines)
	}
}

func BenchmarkExplain(b *testing.B) {
	for _, n := range []int{1_000, 10_000} {
		b.Run(fmt.Sprint("clusters=", n), func(b *testing.B) {
			input := fleet(b, n)
			b.SetBytes(int64(len(input)))
			b.ReportAllocs()
			for b.Loop() {
				require.Empty(b, command(input).stderr)
			}
		})
	}
}
