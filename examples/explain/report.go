package main

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// A report is the whole answer. Its exported fields are the JSON format, in which no list is null.
type report struct {
	Decisions   []decision `json:"decisions"`
	Deployments []decision `json:"deployments"`
	Checks      []check    `json:"checks"`
	Notes       []string   `json:"notes"`
}

type decision struct {
	Owner string `json:"owner"`
	step
	Ranking   []string          `json:"ranking"`
	Reasons   map[string]string `json:"reasons"`
	Remedy    string            `json:"remedy,omitzero"`
	RecheckAt time.Time         `json:"recheckAt,omitzero"`
	Forecast  []moment          `json:"forecast,omitzero"`

	lacksMembers bool
	ranks        []rollout.Rank
	forecast     *forecast
}

type step struct {
	Action   string   `json:"action"`
	Count    int      `json:"count"`
	Machines []string `json:"machines"`
	Domains  []string `json:"domains"`
	Reason   string   `json:"reason"`
	Message  string   `json:"message"`
}

type moment struct {
	At time.Time `json:"at"`
	step
}

type check struct {
	Check        string    `json:"check"`
	Unhealthy    []string  `json:"unhealthy"`
	Suspect      []string  `json:"suspect"`
	Unobservable []string  `json:"unobservable"`
	Remediate    []string  `json:"remediate"`
	Message      string    `json:"message"`
	RecheckAt    time.Time `json:"recheckAt,omitzero"`

	verdicts []health.Verdict
	deferred []health.Deferral
}

func stepOf(s rollout.Step) step {
	return step{
		Action: s.Action.String(), Count: len(s.Machines) + len(s.Domains), Machines: names(s.Machines),
		Domains: slices.DeleteFunc(append([]string{}, s.Domains...), func(domain string) bool { return domain == "" }),
		Reason:  string(s.Reason), Message: s.String(),
	}
}

func names(machines []*machine.Snapshot) []string {
	names := make([]string, len(machines))
	for i, m := range machines {
		names[i] = m.Name
	}
	return names
}
