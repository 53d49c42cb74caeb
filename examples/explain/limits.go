package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// These keep a small input from taking much time or memory. docs/explain.md lists them.
const (
	maxInput     = 1 << 30
	maxAliased   = 4 << 20
	maxYAMLDepth = 1_000
	maxListDepth = 8
	maxServers   = 100     // replicas, in a forecast
	maxWorkers   = 100_000 // likewise
	maxQuoted    = 1_000   // characters of an error, or of a table's cell
)

// These are rough sizes in memory, in bytes, apart from names and text.
const (
	valueSize   = 32
	machineSize = 500
)

var (
	errTooLarge     = errors.New("the input is above the limit of 1 GiB; give fewer namespaces at a time")
	errAliases      = errors.New("YAML aliases add more than the limit of 4 MiB")
	errLargeAnswer  = errors.New("the answer is above the limit of about 500,000 machines, counted for each owner and check")
	errLongForecast = errors.New("the forecasts have reached their limit of work")
)

// An allowance is how many more bytes some part of a run may go through.
type allowance struct {
	left     int64
	exceeded error
}

func (a *allowance) spend(bytes int) error {
	if a.left -= int64(bytes); a.left < 0 {
		return a.exceeded
	}
	return nil
}

// limits holds the allowances of a run.
type limits struct{ aliases, answer, forecasts allowance }

// limitsFor lets the allowances grow with the input, so that a large fleet is no harder to explain than its parts.
func limitsFor(inputs []input) *limits {
	var size int64
	for _, in := range inputs {
		size += int64(len(in.data))
	}
	return &limits{
		aliases:   allowance{maxAliased, errAliases},
		answer:    allowance{500_000*machineSize + 4*size, errLargeAnswer},
		forecasts: allowance{2_000_000*machineSize + 100*size, errLongForecast},
	}
}

// sizeOf estimates what it takes to decide on machines and domains, and to print them.
func sizeOf(machines []*machine.Snapshot, domains []string) (bytes int) {
	for _, m := range machines {
		bytes += machineSize + 4*(len(m.Name)+len(m.FailureDomain)) + valueSize*(len(m.Conditions)+len(m.NodeConditions))
	}
	for _, domain := range domains {
		bytes += 2*valueSize + 4*len(domain)
	}
	return bytes
}

func (c *cluster) explain(p plan, now time.Time) (rollout.Explanation, error) {
	why, err := p.explain(now)
	if err != nil {
		return why, err
	}
	return why, c.limits.answer.spend(sizeOf(p.owned, why.Step.Domains) + sizeOf(p.unowned, p.domains))
}

func (c *cluster) healthCheck(mhc *anycapi.Object) (anycapi.HealthCheck, error) {
	hc, err := c.MachineHealthCheck(mhc)
	if err != nil {
		return hc, err
	}
	return hc, c.limits.answer.spend(sizeOf(slices.Concat(hc.Machines, hc.Repairs.Peers), nil))
}

func (l *limits) nextForServers(p rollout.ControlPlane, now time.Time) (rollout.Step, error) {
	if p.Replicas > maxServers {
		return rollout.Step{}, fmt.Errorf("%d servers are above a forecast's limit of %d", p.Replicas, maxServers)
	}
	return l.next(p.Next, now, sizeOf(p.Owned, p.Domains)+sizeOf(p.Unowned, nil))
}

func (l *limits) nextForWorkers(p rollout.Workers, now time.Time) (rollout.Step, error) {
	if p.Replicas > maxWorkers {
		return rollout.Step{}, fmt.Errorf("%d workers are above a forecast's limit of %d", p.Replicas, maxWorkers)
	}
	return l.next(p.Next, now, sizeOf(p.Owned, p.Domains))
}

// next takes one step of a forecast. A new machine costs five times as much, because the forecast keeps it.
func (l *limits) next(ask func(time.Time) (rollout.Step, error), now time.Time, size int) (rollout.Step, error) {
	if err := l.forecasts.spend(size); err != nil {
		return rollout.Step{}, err
	}
	step, err := ask(now)
	return step, cmp.Or(err, l.forecasts.spend(5*machineSize*len(step.Domains)))
}

// brief leaves out the middle of a long text. An error has its cause at the end.
func brief(text string) string {
	runes := []rune(text)
	if len(runes) <= maxQuoted {
		return text
	}
	return string(runes[:maxQuoted/2]) + " ... " + string(runes[len(runes)-maxQuoted/2:])
}
