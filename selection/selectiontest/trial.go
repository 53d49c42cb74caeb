package selectiontest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A trial is one generated input. Each random choice about a machine is in its
// row, so that shrinking drops them together.
type trial struct {
	rows     []row
	domains  []string
	replicas int
	seed     string
}

type row struct {
	machine   *machine.Snapshot
	candidate bool
	position  int      // in the shuffled lists
	progress  progress // at the next reconcile, if it was picked
}

type progress int

const (
	unseen progress = iota
	seenDeleting
	seenGone
)

// pool returns a fresh copy, which the function under test cannot spoil for the next call.
func (t trial) pool() selection.Pool {
	pool := selection.Pool{Domains: slices.Clone(t.domains)}
	for _, r := range t.rows {
		m := *r.machine
		m.Labels, m.Annotations = maps.Clone(m.Labels), maps.Clone(m.Annotations)
		m.Conditions, m.NodeConditions = slices.Clone(m.Conditions), slices.Clone(m.NodeConditions)
		pool.Owned = append(pool.Owned, &m)
		if r.candidate {
			pool.Candidates = append(pool.Candidates, &m)
		}
	}
	return pool
}

func layoutOf(pool selection.Pool, seed string) failuredomain.Layout {
	return failuredomain.Layout{Owned: pool.Owned, Domains: pool.Domains, Seed: seed}
}

// edit returns a copy of t in which f has changed each row, or dropped it by returning false.
func (t trial) edit(f func(*row) bool) trial {
	rows := t.rows
	t.rows = nil
	for _, r := range rows {
		m := *r.machine
		if r.machine = &m; f(&r) {
			t.rows = append(t.rows, r)
		}
	}
	return t
}

// reorderings returns t as it is, reversed and shuffled.
func (t trial) reorderings() []trial {
	reversed, shuffled := t, t
	reversed.rows, reversed.domains = slices.Clone(t.rows), slices.Clone(t.domains)
	slices.Reverse(reversed.rows)
	slices.Reverse(reversed.domains)
	shuffled.rows = slices.SortedStableFunc(slices.Values(t.rows), func(a, b row) int { return cmp.Compare(a.position, b.position) })
	return []trial{t, reversed, shuffled}
}

// GoString keeps rapid's own log of the draw to one line.
func (t trial) GoString() string { return phrase.Count(len(t.rows), "machine") }

func (t trial) table() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, "NAME\tCANDIDATE\tDOMAIN\tCREATED\tSTATE")
	for _, r := range t.rows {
		m := r.machine
		_, _ = fmt.Fprintf(w, "%s\t%t\t%s\t%s\t%s\n", m.Name, r.candidate, cmp.Or(m.FailureDomain, "-"), m.Created.Format(time.DateTime), state(m))
	}
	_ = w.Flush()
	return fmt.Sprintf("%sdeclared domains: %v", &b, t.domains)
}

// state tells everything in which m differs from a plain machine.
func state(m *machine.Snapshot) string {
	var facts []string
	if summary := m.Summary(); summary != "" {
		facts = append(facts, summary)
	}
	parts := []string{"API server", "etcd member", "components", "node", "health check"}
	for i, s := range []machine.Status{m.APIServer, m.Etcd, m.Components, m.Node, m.HealthCheck} {
		if fact := parts[i] + " " + s.String(); s != machine.Healthy && !strings.Contains(m.Summary(), fact) {
			facts = append(facts, fact)
		}
	}
	if m.Cost != 0 {
		facts = append(facts, fmt.Sprint("cost ", m.Cost))
	}
	if m.Version != "" {
		facts = append(facts, "version "+phrase.Name(m.Version))
	}
	for _, entries := range []map[string]string{m.Labels, m.Annotations} {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			facts = append(facts, phrase.Name(key+"="+entries[key]))
		}
	}
	return cmp.Or(strings.Join(facts, ", "), "-")
}

func names(machines ...*machine.Snapshot) []string {
	var names []string
	for _, m := range machines {
		names = append(names, phrase.Machine(m))
	}
	return names
}
