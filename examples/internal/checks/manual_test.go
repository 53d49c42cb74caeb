package checks

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// eachMatch calls f with the first group of every match in the manual.
func eachMatch(t *testing.T, pattern string, f func(page, match string)) {
	matches := 0
	for page, text := range files(t, ".md") {
		for _, groups := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			matches++
			f(page, groups[1])
		}
	}
	require.Positive(t, matches)
}

func allCode(t *testing.T) string {
	return strings.Join(slices.Collect(maps.Values(files(t, ".go"))), "")
}

func TestExcerptsAreFromTheCode(t *testing.T) {
	margin := regexp.MustCompile(`(?m)^\t*(// ?)?`)
	code := margin.ReplaceAllString(allCode(t), "")
	eachMatch(t, "(?s)```(?:go|text)\n(.*?)\n```", func(page, excerpt string) {
		if !strings.Contains(code, margin.ReplaceAllString(excerpt, "")) {
			t.Errorf("%s: no Go file has\n%s", page, excerpt)
		}
	})
}

func TestCommandsPrintWhatIsShown(t *testing.T) {
	eachMatch(t, "(?s)```console\n\\$ go (.*?)```", func(page, block string) {
		arguments, shown, _ := strings.Cut(block, "\n")
		command := exec.CommandContext(t.Context(), "go", strings.Fields(arguments)...)
		command.Dir, command.Stderr = root, t.Output()
		printed, err := command.Output()
		require.NoError(t, err, page)
		assert.Equal(t, shown, string(printed), page)
	})
}

func TestNamedTestsExist(t *testing.T) {
	code := allCode(t)
	eachMatch(t, "`((?:Test|Benchmark)\\w+)`", func(page, name string) {
		if !strings.Contains(code, "func "+name+"(") {
			t.Errorf("%s: there is no %s", page, name)
		}
	})
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	eachMatch(t, `\]\(([^):]+)\)`, func(page, link string) {
		file, anchor, _ := strings.Cut(link, "#")
		target := path.Join(path.Dir(page), cmp.Or(file, path.Base(page)))
		_, err := os.Stat(filepath.Join(root, target))
		assert.NoError(t, err, page)
		if anchor != "" {
			assert.Contains(t, anchors(pages[target]), anchor, "%s links to %s", page, link)
		}
	})
}

// anchors returns the names by which a link reaches the headings of a page.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(heading[1], "")), " ", "-"))
	}
	return names
}

func TestTheManualHasEveryBlockedReason(t *testing.T) {
	_, reasons, _ := strings.Cut(files(t, ".go")["rollout/reason.go"], "to be [Blocked]")
	reasons, _, _ = strings.Cut(reasons, "\n)")
	names := regexp.MustCompile(`"(\w+)"`).FindAllStringSubmatch(reasons, -1)
	require.NotEmpty(t, names)
	page := files(t, ".md")["docs/rollouts.md"]
	for _, name := range names {
		assert.Contains(t, page, "`"+name[1]+"`")
	}
}
