package selection

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Rule is one named criterion of a [Policy].
//
// The function behind a rule is never passed nil. It must give the same result
// for the same snapshot, and must not change it.
type Rule struct {
	name Reason

	// Exactly one is set.
	first   filters.Func
	compare func(a, b *machine.Snapshot) int
	spread  bool
}

// Name returns the rule's name, which is the reason given when it decides.
func (r Rule) Name() Reason { return r.name }

// First returns a rule that puts machines that match ahead of those that do not.
func First(name Reason, match filters.Func) Rule {
	return Rule{name: name, first: match}
}

// Last returns a rule that puts machines that match behind those that do not.
func Last(name Reason, match filters.Func) Rule {
	if match == nil {
		return Rule{name: name}
	}
	return First(name, filters.Not(match))
}

// Lowest returns a rule that puts the machine with the lower key first.
func Lowest[K cmp.Ordered](name Reason, key func(*machine.Snapshot) K) Rule {
	if key == nil {
		return Rule{name: name}
	}
	return Compare(name, func(a, b *machine.Snapshot) int { return cmp.Compare(key(a), key(b)) })
}

// Highest returns a rule that puts the machine with the higher key first.
func Highest[K cmp.Ordered](name Reason, key func(*machine.Snapshot) K) Rule {
	if key == nil {
		return Rule{name: name}
	}
	return Compare(name, func(a, b *machine.Snapshot) int { return cmp.Compare(key(b), key(a)) })
}

// Compare returns a rule that puts a first when compare(a, b) is negative, and
// b first when it is positive. As for [slices.SortFunc], compare must be a
// strict weak ordering; package selectiontest can check that.
func Compare(name Reason, compare func(a, b *machine.Snapshot) int) Rule {
	return Rule{name: name, compare: compare}
}

// Spread returns the rule, named [ReasonSpread], that evens out failure domains.
//
// Say domain a has three machines, and b has two. A machine in a goes first. The counts
// are of owned machines that are not deleting.
//
// Machines outside the declared domains go before all of those, and tie with each other.
// With no domain declared, the domains in use count, the blank one among them.
func Spread() Rule { return Rule{name: ReasonSpread, spread: true} }

// conditionReason is what Kubernetes accepts as the reason of a condition.
var conditionReason = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$`)

const maxReasonLength = 1024

func (r Rule) validate() error {
	if len(r.name) > maxReasonLength || !conditionReason.MatchString(string(r.name)) {
		return fmt.Errorf("selection: rule name %q is not a valid condition reason, such as \"SpotInstance\"", r.name)
	}
	if r.first == nil && r.compare == nil && !r.spread {
		return fmt.Errorf("selection: rule %q has a nil function", r.name)
	}
	return nil
}
