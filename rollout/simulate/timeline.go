package simulate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// A long run is shown by its beginning and its end.
const (
	maxRows    = 40
	maxColumns = 20
	maxLines   = 60
)

var legend = []struct {
	symbol  string
	meaning string
}{{"o", "outdated"}, {".", "not joined"}, {"#", "up to date"}, {"u", "updating"}, {"x", "deleting"}, {"!", "broken"}, {"?", "works, but does not look so"}}

// String draws the run as a timeline. Each machine has a row, grouped by failure domain,
// and each column is a moment at which one of them changed. The steps and faults follow.
// In a large pool, machines with the same story share a row. The layout may change.
func (t Trace) String() string {
	if len(t.columns) == 0 {
		return ""
	}
	return t.grid() + "\n" + t.story()
}

func (t Trace) grid() string {
	columns := ends(len(t.columns), maxColumns)
	header := []string{"DOMAIN", "MACHINE"}
	for _, c := range columns {
		if c < 0 {
			header = append(header, "~")
		} else {
			header = append(header, short(t.columns[c].Sub(t.start)))
		}
	}

	type entry struct {
		domain, states string
		names          []string
	}
	var entries []*entry
	alike, used := map[[2]string]*entry{}, ""
	for _, r := range slices.SortedStableFunc(slices.Values(t.rows), func(a, b *row) int { return cmp.Compare(a.domain, b.domain) }) {
		states := r.states(columns)
		key := [2]string{r.domain, states}
		if alike[key] == nil || len(t.rows) <= maxRows {
			alike[key], used = &entry{domain: r.domain, states: states}, used+states
			entries = append(entries, alike[key])
		}
		alike[key].names = append(alike[key].names, r.name)
	}

	table, domain := []string{strings.Join(header, "\t")}, ""
	for _, i := range ends(len(entries), maxRows) {
		if i < 0 {
			table = append(table, "\t~"+strings.Repeat("\t", len(columns)))
			continue
		}
		e, label := entries[i], ""
		if e.domain != domain {
			domain, label = e.domain, phrase.Name(e.domain)
		}
		name := phrase.Name(e.names[0])
		if len(e.names) > 1 {
			name += fmt.Sprintf(" and %d more", len(e.names)-1)
		}
		table = append(table, label+"\t"+name+"\t"+e.states)
	}

	var key []string
	for _, l := range legend {
		if strings.Contains(used, l.symbol) {
			key = append(key, l.symbol+" "+l.meaning)
		}
	}
	return aligned(table) + "(" + cmp.Or(strings.Join(key, ", "), "no machines") + ")\n"
}

// states returns the row's symbol in each of the columns, with tabs between.
func (r *row) states(columns []int) string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		for _, c := range r.changes {
			if c.column <= column && (r.goneColumn == 0 || column < r.goneColumn) {
				cells[i] = string(c.symbol)
			}
		}
	}
	return strings.Join(cells, "\t")
}

func (t Trace) story() string {
	// That a machine boots, drains or updates is plain from the grid.
	lines := slices.DeleteFunc(slices.Clone(t.lines), func(l line) bool {
		return l.fault == nil && l.step < len(t.Steps)-1 &&
			slices.Contains([]rollout.Reason{rollout.ReasonJoining, rollout.ReasonDeleting, rollout.ReasonUpdating}, t.Steps[l.step].Step.Reason)
	})
	var table []string
	for _, i := range ends(len(lines), maxLines) {
		if i < 0 {
			table = append(table, fmt.Sprintf("~\t%d more lines", len(lines)-maxLines))
		} else {
			table = append(table, short(lines[i].at.Sub(t.start))+"\t"+t.words(lines[i]))
		}
	}
	return aligned(table)
}

func (t Trace) words(l line) string {
	switch {
	case l.ends:
		return "end of " + strings.TrimSuffix(l.fault.String(), " for "+short(l.fault.For))
	case l.fault != nil:
		return "fault: " + l.fault.String()
	}
	moment := t.Steps[l.step]
	step, words := moment.Step, moment.Step.Action.String()
	if len(moment.Created) > 0 {
		words += " " + phrase.List(moment.Created, phrase.Name)
	}
	if domains := slices.Compact(slices.Sorted(slices.Values(step.Domains))); len(domains) > 0 && domains[0] != "" {
		words += " in " + phrase.List(domains, phrase.Name)
	}
	if named := slices.Concat(step.Machines, updated(step)); len(named) > 0 {
		words += " " + phrase.List(named, phrase.Machine)
	}
	why := phrase.Text(string(step.Reason))
	if !acts(step) && len(step.Subjects) > 0 {
		why += ": " + phrase.List(step.Subjects, phrase.Machine)
	}
	if why != "" {
		words += " (" + why + ")"
	}
	return words
}

// ends returns 0 to n-1. If those are more than most, it leaves out the middle, and puts -1 there.
func ends(n, most int) (indexes []int) {
	for i := 0; i < n; i++ {
		if n > most && i == most/2 {
			indexes, i = append(indexes, -1), n-most/2
		}
		indexes = append(indexes, i)
	}
	return indexes
}

// aligned lays out lines whose cells have tabs between them.
func aligned(lines []string) string {
	var table, trimmed strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, strings.Join(lines, "\n")) // a Builder never fails
	_ = w.Flush()
	for _, line := range strings.Split(strings.TrimSuffix(table.String(), "\n"), "\n") {
		trimmed.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return trimmed.String()
}

// short returns a duration with no zero units at its end, such as "0m", "1m30s" or "2h".
func short(d time.Duration) string {
	text := d.String()
	if d%time.Minute == 0 {
		text = cmp.Or(strings.TrimSuffix(text, "0s"), "0m")
	}
	if d%time.Hour == 0 && d != 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
