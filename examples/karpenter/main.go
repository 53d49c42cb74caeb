// Karpenter asks disruption budgets as a Karpenter-like controller would, with no plan:
// budgets by reason, a weekday window from a cron schedule, and percentages that round up.
package main

import (
	"fmt"
	"log"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// The reasons for which Karpenter disrupts a node.
const (
	drifted       health.Kind = "Drifted"
	empty         health.Kind = "Empty"
	underutilized health.Kind = "Underutilized"
)

// A budgetSpec is an entry of a NodePool's spec.disruption.budgets.
type budgetSpec struct {
	nodes    string        // "5" or "10%"
	reasons  []health.Kind // none means all
	schedule string        // none means always
	duration time.Duration
}

func (spec budgetSpec) budget(name string) (health.Budget, error) {
	nodes, err := health.ParseLimit(spec.nodes)
	if err != nil {
		return health.Budget{}, err
	}
	budget := health.Budget{
		Name: name, Kinds: spec.reasons, Max: nodes, Rounding: health.RoundUp,
		Scope:            filters.Joined, // only initialized nodes count
		CountUnavailable: true,           // a node that is not ready uses up room
	}
	if spec.schedule != "" {
		schedule, err := cron.ParseStandard(spec.schedule)
		if err != nil {
			return health.Budget{}, err
		}
		budget.Window = health.Window{Next: schedule.Next, Duration: spec.duration}
	}
	return budget, nil
}

// admit says which of the candidates may be disrupted now.
func admit(specs []budgetSpec, nodes, candidates []*machine.Snapshot, reason health.Kind, now time.Time) (health.Admission, error) {
	ledger := health.Ledger{Machines: nodes}
	for i, spec := range specs {
		budget, err := spec.budget(fmt.Sprintf("budgets[%d]", i))
		if err != nil {
			return health.Admission{}, fmt.Errorf("budgets[%d]: %w", i, err)
		}
		ledger.Budgets = append(ledger.Budgets, budget)
	}
	var wanted []health.Disruption
	for _, m := range candidates {
		wanted = append(wanted, health.Disruption{Machine: m, Kind: reason})
	}
	return ledger.Admit(wanted, now)
}

func readyNodes(n int) (nodes []*machine.Snapshot) {
	for i := range n {
		nodes = append(nodes, &machine.Snapshot{Name: fmt.Sprintf("n%02d", i+1), Joined: true, Node: machine.Healthy})
	}
	return nodes
}

func main() {
	specs := []budgetSpec{
		{nodes: "10%"},
		{nodes: "0", reasons: []health.Kind{drifted}, schedule: "0 9 * * MON-FRI", duration: 8 * time.Hour},
	}
	nodes := readyNodes(25)
	monday, saturday := time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC), time.Date(2026, time.June, 6, 12, 0, 0, 0, time.UTC)

	for _, ask := range []struct {
		reason health.Kind
		at     time.Time
	}{{drifted, monday}, {empty, monday}, {drifted, saturday}} {
		admission, err := admit(specs, nodes, nodes[:4], ask.reason, ask.at)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s, %s: %v\n  %v\n", ask.at.Weekday(), ask.reason, admission, admission.Deferred[0])
	}
}
