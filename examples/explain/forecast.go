package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

const (
	bootTime  = 5 * time.Minute
	drainTime = 2 * time.Minute
)

// assumptions says what holds for every owner.
func (q question) assumptions() (notes []string) {
	for _, domain := range q.lost {
		notes = append(notes, fmt.Sprintf("The failure domain %s is taken to have been down for a day. It stays down, and nobody tells the controller.", domain))
	}
	if q.forecast {
		notes = append(notes, fmt.Sprintf("A forecast assumes that a new machine works after %.0f minutes, and that a deletion takes %.0f. "+
			"A machine that is still starting or updating comes up, one that has failed stays so, and nothing else fails. "+
			"No further machine is updated in place. Each owner is taken alone, with its spec as it is.", bootTime.Minutes(), drainTime.Minutes()))
	}
	return notes
}

// A watcher is a health check that can run beside a forecast.
type watcher struct {
	id id
	anycapi.HealthCheck
}

// watch records the first health check that selects each machine.
func watch(watchers map[string]*watcher, key id, hc anycapi.HealthCheck) {
	w := &watcher{key, hc}
	for _, m := range hc.Machines {
		if watchers[m.Name] == nil && !hc.Paused {
			watchers[m.Name] = w
		}
	}
}

// watcherOf returns the health check that all the machines have, or nil.
func watcherOf(watchers map[string]*watcher, owned []*machine.Snapshot) *watcher {
	if len(owned) == 0 || slices.ContainsFunc(owned, func(m *machine.Snapshot) bool { return watchers[m.Name] != watchers[owned[0].Name] }) {
		return nil
	}
	return watchers[owned[0].Name]
}

type forecast struct {
	trace   simulate.Trace
	repairs string // what it assumes of health checks
	problem string // why it is not the whole story, if so
}

func (q question) addForecast(d *decision, p plan, w *watcher) error {
	world := simulate.World{Start: q.now, BootTime: bootTime, DrainTime: drainTime}
	for _, domain := range q.lost {
		if slices.Contains(p.domains, domain) || slices.ContainsFunc(p.owned, func(m *machine.Snapshot) bool { return m.FailureDomain == domain }) {
			world.Faults = append(world.Faults, simulate.Fault{Kind: simulate.DomainDown, Domain: domain})
		}
	}
	f, err := simulateWith(p, world, w)
	if violation, ok := errors.AsType[*simulate.Violation](err); ok {
		f.problem = "the forecast stops early: " + violation.Error()
	} else if errors.Is(err, errLongForecast) {
		f.problem = "the forecast stops early: " + errLongForecast.Error() + "."
	} else if err != nil {
		return err
	}
	d.forecast = &f
	for _, m := range f.trace.Steps {
		d.Forecast = append(d.Forecast, moment{m.At.UTC(), stepOf(m.Step)})
	}
	return nil
}

func simulateWith(p plan, world simulate.World, w *watcher) (f forecast, err error) {
	if w != nil {
		watched := world
		watched.Check, watched.Breakers = &w.Check, w.Repairs.Breakers
		if f.trace, err = p.run(watched); err == nil || errors.Is(err, errLongForecast) {
			f.repairs = fmt.Sprintf("%v marks machines for repair. Here it reads only Ready, and counts only these machines.", w.id)
			return f, err
		}
		f.problem = fmt.Sprintf("the forecast leaves out %v, because its repairs would not bring the pool to rest.", w.id)
	}
	f.repairs = "No health check marks a machine for repair."
	f.trace, err = p.run(world)
	return f, err
}
