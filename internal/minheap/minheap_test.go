package minheap

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTopIsLeast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.IntRange(0, 20)).Draw(t, "items")
		h := New(slices.Clone(want), func(a, b *int) bool { return *a < *b })
		for len(want) > 0 {
			slices.Sort(want)
			require.Equal(t, want[0], *h.Top())
			if rapid.Bool().Draw(t, "raise") {
				want[0] += 7
				*h.Top() += 7
				h.Fix()
			} else {
				want = want[1:]
				h.Pop()
			}
		}
		require.Nil(t, h.Top())
	})
}
