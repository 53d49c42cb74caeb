package failuredomain_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The digest is of the first release's answers. A change would move machines in every cluster that upgrades.
func TestPlacementKeepsItsReleasedAnswers(t *testing.T) {
	words, answers := []string{"", "a", "b", "c", "ao", "bo", "cx", "z", "-"}, sha256.New()
	for _, domains := range []string{"", "a", "a b", "a b c", "a b c d"} {
		for i := range len(words) * len(words) * len(words) * len(words) {
			var machines string
			for rest := i; rest > 0; rest /= len(words) {
				machines += words[rest%len(words)] + " "
			}
			l := layout(machines, domains)
			l.Seed = fmt.Sprint("cluster-", i%7)
			batch, err := l.PlaceN(5)
			require.NoError(t, err)
			excess, err := l.Excess(i % 6)
			require.NoError(t, err)
			_, _ = fmt.Fprintln(answers, l.Place().Domain, l.Place().Reason, batch, excess)
		}
	}
	assert.Equal(t, "269c5497758a2a94", fmt.Sprintf("%.8x", answers.Sum(nil)))
}
