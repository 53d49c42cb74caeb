package rollouttest

import (
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
	"github.com/machinepolicy/machinepolicy/selection"
)

// This file has what only [Strict] draws.

// Each pair is worst when the second fault strikes before the first is dealt with.
var pairs = [][]simulate.FaultKind{
	nil,
	{simulate.SpecChange, simulate.SpecChange},
	{simulate.SpecCrashes, simulate.SpecChange},
	{simulate.RepairRequest, simulate.HostDown},
	{simulate.APIServerDown, simulate.HostDown},
	{simulate.ComponentDown, simulate.Wipe},
	{simulate.Freeze, simulate.Scale},
	{simulate.NeverReady, simulate.Blip},
}

// drawPair returns those faults of a pair that are among the kinds. A machine that they strike does not recover.
func (p pool) drawPair(t *rapid.T, kinds []simulate.FaultKind) (faults []simulate.Fault) {
	at := minutes(t, "at", 0, 20)
	for _, kind := range evenly(t, "pair", pairs) {
		if slices.Contains(kinds, kind) {
			f := p.drawFault(t, kind, p.names())
			if f.At = at; f.Machine != "" {
				f.For = 0
			}
			faults, at = append(faults, f), at+minutes(t, "gap", 1, 6, 13)
		}
	}
	return faults
}

// sometimes is true about one time in three, so that most scenarios have a few options and not all.
func sometimes(t *rapid.T, label string) bool { return rapid.IntRange(0, 2).Draw(t, label) == 2 }

// drawSome returns a filter for one or two of the machines, or nil.
func drawSome(t *rapid.T, label string, owned []*machine.Snapshot) filters.Func {
	if !sometimes(t, label) {
		return nil
	}
	some := rapid.SliceOfN(rapid.SampledFrom(owned), 1, 2).Draw(t, label)
	return func(m *machine.Snapshot) bool {
		return slices.ContainsFunc(some, func(o *machine.Snapshot) bool { return o.Name == m.Name })
	}
}

func drawWorkerOptions(t *rapid.T, w *rollout.Workers) {
	fieldsOfWorkers(w).drawOptions(t)
	w.Protected = drawSome(t, "protected", w.Owned)
	w.OneDomainAtATime, w.CreateWhileDeleting = sometimes(t, "one domain"), sometimes(t, "create while deleting")
	w.SlowStart = sometimes(t, "slow start")
	if sometimes(t, "newest first") {
		w.Policy = selection.Workers(selection.Newest)
	}
}

func (f fields) drawOptions(t *rapid.T) {
	owned, places := *f.owned, *f.domains
	if len(places) == 0 {
		places = []string{""}
	}
	for _, m := range filters.Select(owned, drawSome(t, "delete marks", owned)) {
		m.DeleteRequested = true
	}
	for _, m := range filters.Select(owned, drawSome(t, "on another spec", owned)) {
		m.Outdated = !m.Outdated
	}
	for _, m := range filters.Select(owned, drawSome(t, "in the first domain", owned)) {
		m.FailureDomain = places[0]
	}
	for _, m := range filters.Select(owned, drawSome(t, "with no domain reported", owned[:1])) {
		m.FailureDomain = ""
	}
	if sometimes(t, "capacity") {
		*f.capacity = rapid.MapOf(rapid.SampledFrom(places), rapid.IntRange(0, 3)).Draw(t, "capacity")
	}
	if sometimes(t, "in place") {
		*f.inPlace = filters.Outdated
		if replaced := drawSome(t, "not in place", owned); replaced != nil {
			*f.inPlace = filters.Not(replaced)
		}
	}
	if *f.inPlace != nil {
		*f.fixed = sometimes(t, "fixed")
	}
	if sometimes(t, "knows when the spec changed") {
		*f.specChanged = epoch
	}
	if sometimes(t, "own check") {
		*f.check = &health.Check{FailingFor: 5 * time.Minute}
	}
	*f.rebalance = sometimes(t, "rebalance")
	if *f.minReady == 0 {
		*f.minReady = minutes(t, "warm-up", 0, 3, 30)
	}
	if rapid.Bool().Draw(t, "one slot") {
		*f.budgets = append(*f.budgets, health.Budget{Name: "one", Max: health.Count(1), Kinds: everyKind})
	}
	for i := range evenly(t, "budgets", []int{0, 0, 1, 2}) {
		*f.budgets = append(*f.budgets, drawBudget(t, fmt.Sprint("b", i+1), places[0]))
	}
}

var everyKind = []health.Kind{health.KindRepair, health.KindRollout, health.KindScaleDown}

func drawBudget(t *rapid.T, name, domain string) health.Budget {
	b := health.Budget{
		Name: name, Max: rapid.SampledFrom([]health.Limit{health.Count(1), health.Count(0), health.Count(2), health.Percent(50)}).Draw(t, "slots"),
		CountNotJoined: sometimes(t, "until joined"), CountUnavailable: sometimes(t, "count unavailable"),
	}
	for _, kind := range everyKind {
		if rapid.Bool().Draw(t, string(kind)) {
			b.Kinds = append(b.Kinds, kind)
		}
	}
	switch rapid.IntRange(0, 4).Draw(t, "reach") {
	case 2:
		b.Per = func(m *machine.Snapshot) string { return m.FailureDomain }
	case 3:
		b.Scope = filters.InDomain(domain)
	case 4:
		b.Window = health.Window{Duration: 30 * time.Minute, Next: func(t time.Time) time.Time { return t.Truncate(time.Hour).Add(time.Hour) }}
		if sometimes(t, "outside") { // the same half hours, so that two windows still leave a gap
			b.Window.Outside, b.Window.Next = true, func(t time.Time) time.Time { return t.Round(time.Hour).Add(30 * time.Minute) }
		}
	}
	return b
}
