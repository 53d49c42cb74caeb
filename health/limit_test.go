package health_test

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
)

func TestLimitOf(t *testing.T) {
	for _, c := range []struct {
		limit           health.Limit
		total, down, up int
	}{
		{health.Limit{}, 10, 0, 0},
		{health.Count(int32(3)), 1, 3, 3},
		{health.Percent(20), 10, 2, 2},
		{health.Percent(1), 1, 0, 1},
		{health.Percent(99), 1, 0, 1},
		{health.Percent(200), 3, 6, 6},
		{health.Percent(20), 0, 0, 0},
		{health.Percent(20).AtLeastOne(), 3, 1, 1},
		{health.Count(2).AtLeastOne(), 3, 2, 2},
		{health.Count(uint64(math.MaxUint64)), 1, math.MaxInt32, math.MaxInt32},
		{health.Percent(math.MaxInt), math.MaxInt, math.MaxInt32, math.MaxInt32},
	} {
		for rounding, want := range map[health.Rounding]int{health.RoundDown: c.down, health.RoundUp: c.up} {
			got, err := c.limit.Of(c.total, rounding)
			require.NoError(t, err)
			assert.Equal(t, want, got, "%v of %d", c.limit, c.total)
		}
	}
	_, err := health.Count(int64(math.MinInt64)).AtLeastOne().Of(1, health.RoundUp)
	assert.EqualError(t, err, "limit -2147483648 (at least 1) is negative")
	_, err = health.Count(1).Of(-1, health.RoundUp)
	assert.EqualError(t, err, "total -1 is negative")
	_, err = health.Percent(1).Of(1, 2)
	assert.EqualError(t, err, "rounding 2 is not known")
}

// numbers is the naive twin of the parsers.
func numbers(pattern *regexp.Regexp, s string) (values []int64, ok bool) {
	match := pattern.FindStringSubmatch(s)
	if match == nil {
		return nil, false
	}
	for _, digits := range match[1:] {
		n, err := strconv.ParseInt(digits, 10, 32)
		if err != nil {
			return nil, false
		}
		values = append(values, n)
	}
	return values, true
}

func FuzzParseLimit(f *testing.F) {
	for _, s := range []string{"3", "0", "007", "20%", "150%", "", "%", "abc", "-1", "+1", "-5%", "1.5", " 3", "3%%", "0x10", "1_0", "2147483647", "2147483648", "[3-5]"} {
		f.Add(s)
	}
	pattern := regexp.MustCompile(`^([0-9]+)%?$`)
	f.Fuzz(func(t *testing.T, s string) {
		limit, err := health.ParseLimit(s)
		want, ok := numbers(pattern, s)
		switch {
		case !ok:
			require.ErrorContains(t, err, fmt.Sprintf("%q", s))
			require.Zero(t, limit)
		case s[len(s)-1] == '%':
			require.NoError(t, err)
			require.Equal(t, health.Percent(want[0]), limit)
		default:
			require.NoError(t, err)
			require.Equal(t, health.Count(want[0]), limit)
		}
	})
}

func FuzzParseRange(f *testing.F) {
	for _, s := range []string{"[3-5]", "[0-0]", "[5-3]", "", "[", "[]", "[3]", "3-5", "[3-5", "3-5]", "[-3-5]", "[3--5]", "[a-5]", "[3-5%]", "[1-2-3]", "[0-4294967295]"} {
		f.Add(s)
	}
	pattern := regexp.MustCompile(`^\[([0-9]+)-([0-9]+)\]$`)
	f.Fuzz(func(t *testing.T, s string) {
		low, high, err := health.ParseRange(s)
		want, ok := numbers(pattern, s)
		if !ok || want[0] > want[1] {
			require.ErrorContains(t, err, fmt.Sprintf("%q", s))
			require.Zero(t, high)
			return
		}
		require.NoError(t, err)
		require.Equal(t, []health.Limit{health.Count(want[0]), health.Count(want[1])}, []health.Limit{low, high})
	})
}
