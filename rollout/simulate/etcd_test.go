package simulate

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEtcdAnswersAsTheRealOne(t *testing.T) {
	data, err := os.ReadFile("testdata/etcd-3.6.14.tsv")
	require.NoError(t, err)
	rows := strings.Split(strings.TrimSpace(string(data)), "\n")[1:]
	require.Len(t, rows, 124)

	kinds := map[byte]member{
		'V': {started: true, live: true}, 'D': {started: true}, 'U': {},
		'L': {learner: true, started: true, live: true}, 'X': {learner: true, started: true}, 'N': {learner: true},
	}
	write := func(e etcd) string { return map[bool]string{true: "ok", false: "no_answer"}[e.hasQuorum()] }
	for _, row := range rows {
		cells := strings.Fields(row)
		members, request := cells[0], cells[1]
		var before etcd
		for _, letter := range []byte(members) {
			before = append(before, kinds[letter])
		}

		after, err := append(slices.Clone(before), kinds['N']), before.addLearner()
		if request != "addL" {
			i := strings.IndexByte(members, request[2])
			after, err = slices.Delete(slices.Clone(before), i, i+1), before.remove(before[i])
		}
		answer := "ok"
		if err != nil {
			after, answer = before, strings.ReplaceAll(err.Error(), " ", "_")
		}
		got := []string{members, request, write(before), answer, write(after)}
		assert.Equal(t, cells, got)
	}
}
