package main

import (
	"time"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

func judge(key id, hc anycapi.HealthCheck, hasNodes bool, now time.Time) (check, error) {
	judged, err := hc.Check.Judge(hc.Machines, now)
	if err != nil {
		return check{}, err
	}
	admission, err := hc.Repairs.Admit(judged.Verdicts)
	if err != nil {
		return check{}, err
	}
	byState := map[health.State][]*machine.Snapshot{}
	for _, v := range judged.Verdicts {
		byState[v.State] = append(byState[v.State], v.Machine)
	}
	result := check{
		Check: key.String(), Remediate: names(admission.Started), Message: admission.String(), RecheckAt: judged.RecheckAt.UTC(),
		Unhealthy: names(byState[health.Unhealthy]), Suspect: names(byState[health.Suspect]), Unobservable: names(byState[health.Unobservable]),
		verdicts: judged.Verdicts, deferred: admission.Deferred,
	}
	switch blind := len(result.Unobservable) > 0; {
	case blind && !hasNodes:
		result.Message = "The check could not look: no Node of the cluster is in the input."
	case blind:
		result.Message += " The check could not look at every machine: the cluster is not ready, or cannot be reached."
	case hc.Paused:
		result.Message += " The check or its cluster is paused or being deleted."
	}
	return result, nil
}
