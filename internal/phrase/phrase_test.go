package phrase

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/machine"
)

func TestNamesStayText(t *testing.T) {
	for name, want := range map[string]string{
		"m1": "m1", "zoné 100%s": "zoné 100%s", "": `""`, "a\nb": `"a\nb"`, "\x1b[2J": `"\x1b[2J"`,
	} {
		assert.Equal(t, want, Machine(&machine.Snapshot{Name: name}))
	}
	assert.Equal(t, "no machine", Machine(nil))
}

func TestList(t *testing.T) {
	for letters, want := range map[string]string{
		"": "", "a": "a", "ab": "a and b", "abcde": "a, b, c, d and e", "abcdef": "a, b, c, d, e and 1 more",
	} {
		assert.Equal(t, want, List(strings.Split(letters, ""), Name))
	}
}

func TestCount(t *testing.T) {
	assert.Equal(t, "1 voter", Count(1, "voter"))
	assert.Equal(t, "0 voters", Count(0, "voter"))
}

func TestTimeIsInUTC(t *testing.T) {
	assert.Equal(t, "2026-06-01T10:00:00Z", Time(time.Date(2026, time.June, 1, 12, 0, 0, 0, time.FixedZone("", 2*60*60))))
}

func TestIs(t *testing.T) {
	assert.Equal(t, []string{"are", "is", "are"}, []string{Is(0), Is(1), Is(2)})
}

func TestText(t *testing.T) {
	assert.Equal(t, `quota "é"\n\x1b[2J`, Text("quota \"é\"\n\x1b[2J"))
}
