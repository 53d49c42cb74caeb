package rollout

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDocCommentsListTheGates(t *testing.T) {
	for file, gates := range map[string][]gate{"workers.go": (&workerGates{workerPlanner: new(workerPlanner)}).table(), "controlplane.go": new(controlPlanePlanner).gates()} {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		_, section, _ := strings.Cut(string(source), "// # The gates\n")
		section, _, _ = strings.Cut(section, "// # ")

		var inTable, inDoc []string
		for _, g := range gates {
			inTable = append(inTable, g.name)
		}
		for _, item := range regexp.MustCompile(`(?m)^// +\d+\. ([^:\n]*)`).FindAllStringSubmatch(section, -1) {
			inDoc = append(inDoc, item[1])
		}
		assert.Equal(t, inTable, inDoc, file)
	}
}
