package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/rollout"
)

func writeText(w io.Writer, r report) error {
	var sections []string
	for _, d := range slices.Concat(r.Decisions, r.Deployments) {
		sections = append(sections, d.text())
	}
	for _, c := range r.Checks {
		sections = append(sections, c.text())
	}
	if len(r.Notes) > 0 {
		sections = append(sections, "Notes\n"+indented(r.Notes...))
	}
	_, err := io.WriteString(w, strings.Join(sections, "\n"))
	return err
}

func (d decision) text() string {
	text := fmt.Sprintf("%s: %s (%s)\n", phrase.Text(d.Owner), d.Action, d.Reason) + indented(d.Message)
	if d.Remedy != "" {
		text += indented("To free it: " + d.Remedy)
	}
	if len(d.ranks) > 0 {
		text += "\n" + rankingText(d.ranks)
	}
	if d.forecast != nil {
		text += "\n" + indented("Forecast. "+d.forecast.repairs) + "\n" + indented(strings.Split(strings.TrimSuffix(d.forecast.trace.String(), "\n"), "\n")...)
	}
	return text
}

// rankingText ends with a sentence on the first machine that the step deletes, or else the first that is held back.
func rankingText(ranks []rollout.Rank) string {
	rows := [][]string{{"RANK", "MACHINE", "DOMAIN", "STATE", "FATE", "AHEAD BY"}}
	for i, r := range ranks {
		fate := "stays: " + string(r.Reason)
		if r.Machine.Deleting {
			fate = "going"
		} else if r.Goes {
			fate = "goes"
		}
		m := r.Machine
		rows = append(rows, []string{strconv.Itoa(i + 1), m.Name, cmp.Or(m.FailureDomain, "-"), cmp.Or(m.Summary(), "-"), fate, cmp.Or(string(r.AheadBy), "-")})
	}
	text := table(rows)
	if i := slices.IndexFunc(ranks, func(r rollout.Rank) bool { return !r.Machine.Deleting && r.Reason != rollout.ReasonNotDue }); i >= 0 {
		text += indented(ranks[i].String())
	}
	return text
}

func (c check) text() string {
	text := fmt.Sprintf("%s: %d of %d unhealthy\n", phrase.Text(c.Check), len(c.Unhealthy), len(c.verdicts))
	if len(c.verdicts) > 0 && len(c.Unobservable) == len(c.verdicts) {
		return phrase.Text(c.Check) + ": not judged\n" + indented(c.Message)
	}
	var details []string
	for _, v := range c.verdicts {
		if v.State != health.Healthy {
			details = append(details, v.String())
		}
	}
	for _, d := range c.deferred {
		details = append(details, d.String())
	}
	if text += indented(c.Message); len(details) > 0 {
		text += "\n" + indented(details...)
	}
	return text
}

func table(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = phrase.Text(brief(cell))
		}
		_, _ = fmt.Fprintln(w, "  "+strings.Join(cells, "\t")) // a Builder never fails
	}
	_ = w.Flush()
	return text.String()
}

func indented(lines ...string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.TrimRight("  "+phrase.Text(line), " ") + "\n")
	}
	return text.String()
}
