package anycapi

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A version is a semantic version. Each of its three parts is a list of words.
type version struct{ numbers, prerelease, build []string }

// Cluster API also takes one or two numbers, if nothing follows them.
var versionText = regexp.MustCompile(`^v?(\d+)(?:\.(\d+)(?:\.(\d+)(?:-([0-9A-Za-z.-]+))?(?:\+([0-9A-Za-z.-]+))?)?)?$`)

func parseVersion(text string) (version, error) {
	parts := versionText.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return version{}, fmt.Errorf("version %q cannot be read", text)
	}
	words := func(part string) []string { return strings.FieldsFunc(part, func(r rune) bool { return r == '.' }) }
	return version{parts[1:4], words(parts[4]), words(parts[5])}, nil
}

// isUpgrade compares as Cluster API does. So v1.34.0-rc.1 is before v1.34.0, and that is before v1.34.0+rke2r1.
// Words in a build have no order: +rke2r1 is an upgrade from +rke2r2 too.
func isUpgrade(from, to string) (bool, error) {
	a, errFrom := parseVersion(from)
	b, errTo := parseVersion(to)
	if err := cmp.Or(errTo, errFrom); err != nil {
		return false, err
	}
	return cmp.Or(
		slices.CompareFunc(a.numbers, b.numbers, compareWords),
		cmp.Compare(min(len(b.prerelease), 1), min(len(a.prerelease), 1)),
		slices.CompareFunc(a.prerelease, b.prerelease, compareWords),
		slices.CompareFunc(a.build, b.build, func(x, y string) int {
			if x != y && !isNumber(x) && !isNumber(y) {
				return -1
			}
			return compareWords(x, y)
		}),
	) < 0, nil
}

// compareWords puts numbers in order, and before any other word.
func compareWords(a, b string) int {
	switch {
	case isNumber(a) && isNumber(b):
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	case isNumber(a):
		return -1
	case isNumber(b):
		return 1
	}
	return strings.Compare(a, b)
}

// isNumber takes a blank for zero.
func isNumber(word string) bool { return strings.Trim(word, "0123456789") == "" }
