package rollout

// A gate is one rule that can keep a machine that is due. Each planner has one table of them, which is
// its third stage. The first gate that holds a machine gives its reason. A new rule is a new row.
type gate struct {
	name string // as in the doc comment of Next
	sees cause

	// rule is given the agenda as the gates before it have left it.
	rule func(agenda) test
}

// A test returns the hold for a machine that is due, or the zero hold. A nil test holds nothing.
type test func(due) hold

// each is the rule that looks at each machine by itself.
func each(t test) func(agenda) test { return func(agenda) test { return t } }

// eachIf is [each] for a rule that is often switched off. It then saves a pass over a large pool.
func eachIf(applies bool, t test) func(agenda) test {
	if !applies {
		return each(nil)
	}
	return each(t)
}

// all is the rule that puts h on every machine.
func all(h hold) func(agenda) test { return eachIf(!h.isZero(), func(due) hold { return h }) }

// pass puts what is due through the gates, in order.
func pass(list []due, gates []gate) agenda {
	a, entries := make(agenda, len(list)), make([]entry, len(list))
	var causes cause
	for i, d := range list {
		entries[i].due, a[i], causes = d, &entries[i], causes|d.cause
	}
	for _, g := range gates {
		if g.sees&causes == 0 {
			continue
		}
		if t := g.rule(a); t != nil {
			a.put(g.sees, t)
		}
	}
	return a
}

func (a agenda) put(sees cause, t test) {
	for _, e := range a {
		if e.isFree() && e.cause&sees != 0 {
			if h := t(e.due); !h.isZero() {
				e.hold = h
			}
		}
	}
}
