package health

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/exp/constraints"
)

// A Limit is a number of machines, as a count or as a percentage of some total.
// The zero Limit is a count of zero.
type Limit struct {
	value      int32
	percent    bool
	atLeastOne bool
}

const atLeastOneSuffix = " (at least 1)"

// A Rounding says what becomes of a fraction of a machine.
type Rounding uint8

// The roundings.
const (
	RoundDown Rounding = iota
	RoundUp
)

// Count returns the limit of n machines. A negative n is an error where the limit is used.
func Count[N constraints.Integer](n N) Limit {
	if n < 0 {
		return Limit{value: int32(max(int64(n), math.MinInt32))}
	}
	return Limit{value: int32(min(uint64(n), math.MaxInt32))}
}

// Percent returns the limit of n percent, which may be above 100.
// A negative n is an error where the limit is used.
func Percent[N constraints.Integer](n N) Limit {
	return Limit{value: Count(n).value, percent: true}
}

// ParseLimit reads a limit as Kubernetes spells it: "3" or "20%".
func ParseLimit(s string) (Limit, error) {
	digits, percent := strings.CutSuffix(s, "%")
	n, ok := parseCount(digits)
	if !ok {
		return Limit{}, fmt.Errorf(`health: limit %q is not a count or a percentage of zero or more, such as "3" or "20%%"`, s)
	}
	return Limit{value: n, percent: percent}, nil
}

// ParseRange reads the bounds of a [Breaker] as Cluster API spells them: "[3-5]".
func ParseRange(s string) (low, high Limit, err error) {
	inner, opens := strings.CutPrefix(s, "[")
	inner, closes := strings.CutSuffix(inner, "]")
	from, to, _ := strings.Cut(inner, "-")
	lo, loOK := parseCount(from)
	hi, hiOK := parseCount(to)
	switch {
	case !opens || !closes || !loOK || !hiOK:
		return Limit{}, Limit{}, fmt.Errorf(`health: range %q is not of the form "[3-5]"`, s)
	case lo > hi:
		return Limit{}, Limit{}, fmt.Errorf("health: range %q ends below its start", s)
	}
	return Count(lo), Count(hi), nil
}

func parseCount(digits string) (int32, bool) {
	n, err := strconv.ParseUint(digits, 10, 31)
	return int32(n), err == nil
}

// AtLeastOne returns l with a minimum of one, for a percentage that in a small
// pool would round down to nothing.
func (l Limit) AtLeastOne() Limit {
	l.atLeastOne = true
	return l
}

// Of returns the limit as a number of machines out of total.
// For example, 20% of 7 is 1 rounded down, and 2 rounded up.
// It is an error if the limit or total is negative, or the rounding is not known.
func (l Limit) Of(total int, r Rounding) (int, error) {
	switch {
	case l.value < 0:
		return 0, fmt.Errorf("limit %v is negative", l)
	case total < 0:
		return 0, fmt.Errorf("total %d is negative", total)
	case r > RoundUp:
		return 0, fmt.Errorf("rounding %d is not known", r)
	}
	n := int64(l.value)
	if l.percent {
		// Both factors and the result are held to 31 bits, so no platform overflows.
		if n *= int64(min(total, math.MaxInt32)); r == RoundUp {
			n += 99
		}
		n = min(n/100, math.MaxInt32)
	}
	if l.atLeastOne {
		n = max(n, 1)
	}
	return int(n), nil
}

// share is [Limit.Of] for a limit and a rounding that have been checked.
func (l Limit) share(r Rounding) func(total int) int {
	return func(total int) int {
		n, _ := l.Of(total, r)
		return n
	}
}

// String returns "3" or "20%", followed by " (at least 1)" if that applies.
func (l Limit) String() string {
	s := strconv.Itoa(int(l.value))
	if l.percent {
		s += "%"
	}
	if l.atLeastOne {
		s += atLeastOneSuffix
	}
	return s
}
