package rollouttest_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/rollouttest"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// Each of these steps is wrong only where options meet.

func takesAReplacementForSurplus(plan rollout.Workers, now time.Time) (rollout.Step, error) {
	step, err := plan.Next(now)
	newest := plan.Owned[max(0, len(plan.Owned)-1):]
	if step.Repair && len(plan.Budgets) > 0 && len(plan.Owned) > plan.Replicas && step.Machines[0].Available() && filters.Count(plan.Owned, filters.Outdated) == 0 {
		return deleting(newest...)
	}
	return step, err
}

func endsTheWarmUpOfTheOutdated(owned []*machine.Snapshot) {
	for _, m := range filters.Select(owned, filters.And(filters.Outdated, filters.Joined)) {
		m.Created, m.UpdatedAt = m.Created.Add(-time.Hour), time.Time{}
	}
}

func keepsTheSlotForALiveVoter(plan rollout.ControlPlane, now time.Time) (rollout.Step, error) {
	step, err := plan.Next(now)
	isLiveButBroken := func(m *machine.Snapshot) bool { return m.Etcd == machine.Healthy && m.APIServer == machine.Unhealthy }
	if step.Repair && len(plan.Budgets) > 0 && step.Machines[0].Etcd.Failing() && slices.ContainsFunc(plan.Owned, isLiveButBroken) {
		return rollout.Step{Action: rollout.Blocked, Reason: "SlotTaken", Setbacks: plan.Setbacks}, err
	}
	return step, err
}

func skipsTheSurgeForADegradedServer(plan rollout.ControlPlane, now time.Time) (rollout.Step, error) {
	step, err := plan.Next(now)
	for _, m := range step.Subjects {
		if step.Action == rollout.Create && plan.Replicas > 1 && m.Components == machine.Unhealthy && now.Sub(m.Since) >= 5*time.Minute {
			return deleting(m)
		}
	}
	return step, err
}

func degradeAServer(_ *rapid.T, plan *rollout.ControlPlane) {
	if len(plan.Owned) > 0 {
		plan.Owned[0].Components, plan.Owned[0].Since = machine.Unhealthy, plan.Owned[0].Created.Add(time.Hour)
	}
}

func callsLostQuorumNothingToDo(plan rollout.ControlPlane, now time.Time) (rollout.Step, error) {
	step, err := plan.Next(now)
	isDown := step.Reason == rollout.ReasonQuorumLost || step.Reason == rollout.ReasonNothingServing
	if isDown && !slices.ContainsFunc(plan.Owned, filters.Or(filters.AwaitingRepair, filters.Outdated)) && plan.Check == nil {
		step.Action, step.Reason = rollout.None, rollout.ReasonDegraded
	}
	return step, err
}

func blamesAnyProtection(plan rollout.Workers, now time.Time) (rollout.Step, error) {
	step, err := plan.Next(now)
	if step.Reason == rollout.ReasonBudgetFull && plan.Protected != nil {
		step.Reason = rollout.ReasonProtected
	}
	return step, err
}

func createsInTheFirstDomain(plan rollout.Workers, now time.Time) (rollout.Step, error) {
	if len(plan.Domains) > 0 && !plan.Rebalance {
		plan.Avoid = plan.Domains[1:]
	}
	return plan.Next(now)
}

func TestStrictCatchesOptionsThatAreWrongTogether(t *testing.T) {
	strict, noFallback := rollouttest.Strict(), rollouttest.Without(simulate.UpdateFallsBack)
	for _, c := range []struct {
		name  string
		check func(testing.TB)
		want  string
	}{
		{"takes a replacement for surplus", workers(takesAReplacementForSurplus, strict), "law Churn .* goes in the place of a machine that awaits repair"},
		{"ends a worker's warm-up", workers(ignoring(func(w *rollout.Workers) { endsTheWarmUpOfTheOutdated(w.Owned) }), strict, noFallback), "law WarmUp"},
		{"ends a server's warm-up", controlPlane(ignoring(func(c *rollout.ControlPlane) { endsTheWarmUpOfTheOutdated(c.Owned) }), strict, noFallback), "law WarmUp"},
		{"keeps the slot for a live voter", controlPlane(keepsTheSlotForALiveVoter, strict), "law Progress .* (a safe step would move it on|nothing is in the way)"},
		{"skips the surge for a degraded server", controlPlane(skipsTheSurgeForADegradedServer, strict, rollouttest.Vary(degradeAServer)), "law Floor .* its replacement could have come first"},
		{"calls lost quorum nothing to do", controlPlane(callsLostQuorumNothingToDo, strict), "law Blocked .* is down for good"},
		{"blames any protection", workers(blamesAnyProtection, strict), `law Progress .* blocked \(Protected\), which is not true`},
		{"ignores budgets", workers(ignoring(func(w *rollout.Workers) { w.Budgets = nil }), strict, rollouttest.Without(simulate.Freeze)), "law Budget"},
		{"creates in the first domain", workers(createsInTheFirstDomain, strict, rollouttest.Without(simulate.DomainDown, simulate.DomainFull, simulate.DomainReclaims, simulate.NeverReady, simulate.SpecNeverJoins, simulate.SpecJoinsBroken, simulate.SpecCrashes)), "law Spread"},
	} {
		t.Run(c.name, func(t *testing.T) { assert.Regexp(t, c.want, report(t, c.check)) })
	}
}
