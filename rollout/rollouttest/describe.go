package rollouttest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// This file says what a timeline does not show.

func describeControlPlane(c rollout.ControlPlane) (always string, extras map[string]bool) {
	return fmt.Sprint("Replicas ", c.Replicas), map[string]bool{
		"DeleteFirst": c.DeleteFirst, "external etcd": c.Topology == machine.ExternalEtcd, "a member list": len(c.Members) > 0,
		"Live members": slices.ContainsFunc(c.Members, isLive),
	}
}

func describeWorkers(w rollout.Workers) (always string, extras map[string]bool) {
	protected := filters.Select(w.Owned, w.Protected)
	return fmt.Sprintf("Replicas %d, MaxSurge %v, MaxUnavailable %v", w.Replicas, w.MaxSurge, w.MaxUnavailable), map[string]bool{
		"OneDomainAtATime": w.OneDomainAtATime, "CreateWhileDeleting": w.CreateWhileDeleting, "a breaker": len(w.Breakers) > 0, "its own Policy": !w.Policy.IsZero(),
		"SlowStart": w.SlowStart, "protection on " + phrase.List(protected, phrase.Machine): len(protected) > 0,
	}
}

func (s suite[P]) describe(world simulate.World, plan P) string {
	always, extras := s.describeOwn(plan)
	f := s.fieldsOf(&plan)
	named := filters.Select(*f.owned, filters.DeleteRequested)
	updatable := filters.Select(*f.owned, f.updatable())
	maps.Copy(extras, map[string]bool{
		"its own Check": *f.check != nil, "Rebalance": *f.rebalance, "Fixed": *f.fixed, "SpecChanged": !f.specChanged.IsZero(),
		"InPlace for " + phrase.List(updatable, phrase.Machine): len(updatable) > 0,
		fmt.Sprint("MinReady ", *f.minReady):                    *f.minReady > 0, fmt.Sprint("JoinTimeout ", f.joinTimeout): f.joinTimeout > 0,
		fmt.Sprint("Capacity ", *f.capacity): len(*f.capacity) > 0, fmt.Sprint("Avoid ", f.avoid): len(f.avoid) > 0,
		"a delete mark on " + phrase.List(named, phrase.Machine): len(named) > 0, "a health check beside it": world.Check != nil,
	})
	for _, b := range *f.budgets {
		extras[describeBudget(b)] = true
	}
	return "The plan: " + strings.Join(append([]string{always}, trueOnes(extras)...), ", ") + ".\n" +
		fmt.Sprintf("A machine boots in %v. If your function has other settings, such as a shorter JoinTimeout, pass them in Like.", world.BootTime)
}

func describeBudget(b health.Budget) string {
	return fmt.Sprintf("budget %s (%s)", phrase.Name(b.Name), strings.Join(append([]string{"Max " + b.Max.String()}, trueOnes(map[string]bool{
		fmt.Sprint("Kinds ", b.Kinds): len(b.Kinds) > 0, "Scope": b.Scope != nil, "Per": b.Per != nil, "Window": b.Window.Next != nil, "Outside": b.Window.Outside,
		"CountNotJoined": b.CountNotJoined, "CountUnavailable": b.CountUnavailable,
	})...), ", "))
}

func trueOnes(facts map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(facts)), func(fact string) bool { return !facts[fact] })
}
