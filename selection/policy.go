package selection

import (
	"fmt"
	"slices"
)

// A Policy is a list of rules that orders machines. It never changes.
//
// Say the rules are "outdated first" and "oldest first". A young outdated machine then goes
// before an old up-to-date one: the first rule that tells two machines apart decides.
// If none does, their names decide. The zero Policy has no rules.
type Policy struct {
	rules []Rule
	order order
}

// New returns the policy with the given rules. It is an error if a rule has a
// nil function, or a name that Kubernetes would refuse as a condition's reason.
func New(rules ...Rule) (Policy, error) {
	for _, r := range rules {
		if err := r.validate(); err != nil {
			return Policy{}, err
		}
	}
	return policyOf(slices.Clone(rules)...), nil
}

func policyOf(rules ...Rule) Policy { return Policy{rules: rules, order: compile(rules)} }

// Rules returns a copy of the policy's rules, in order.
func (p Policy) Rules() []Rule { return slices.Clone(p.rules) }

// IsZero reports whether the policy has no rules.
func (p Policy) IsZero() bool { return len(p.rules) == 0 }

// Before returns a copy of p with rules inserted before the first rule of the
// given name. It is an error if p has no such rule, or [New] would refuse one.
// Every policy ends in [ReasonName], so inserting before that appends.
func (p Policy) Before(name Reason, rules ...Rule) (Policy, error) {
	i := p.index(name)
	if i < 0 && name == ReasonName {
		i = len(p.rules)
	}
	return p.insert(name, i, 0, rules)
}

// After returns a copy of p with rules inserted after the first rule of the
// given name. It is an error if p has no such rule, or [New] would refuse one.
func (p Policy) After(name Reason, rules ...Rule) (Policy, error) {
	return p.insert(name, p.index(name), 1, rules)
}

func (p Policy) insert(name Reason, index, offset int, rules []Rule) (Policy, error) {
	if index < 0 {
		return Policy{}, fmt.Errorf("selection: the policy has no rule named %q", name)
	}
	return New(slices.Insert(p.Rules(), index+offset, rules...)...)
}

func (p Policy) index(name Reason) int {
	return slices.IndexFunc(p.rules, func(r Rule) bool { return r.name == name })
}
