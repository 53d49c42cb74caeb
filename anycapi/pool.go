package anycapi

import (
	"cmp"
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/selection"
)

// poolFields is the spec of a MachineSet or a MachineDeployment, and its count of Machines.
type poolFields struct {
	ClusterName string   `json:"clusterName"`
	Replicas    *int32   `json:"replicas"`
	Paused      bool     `json:"paused"`
	Selector    selector `json:"selector"`
	Template    struct {
		Spec machineSpec `json:"spec"`
	} `json:"template"`

	// V1beta2.
	Deletion struct {
		Order string `json:"order"`
	} `json:"deletion"`
	Remediation remediation `json:"remediation"`
	Rollout     struct {
		After    timestamp `json:"after"`
		Strategy strategy  `json:"strategy"`
	} `json:"rollout"`

	// V1beta1.
	MinReadySeconds int32     `json:"minReadySeconds"`
	DeletePolicy    string    `json:"deletePolicy"`
	RolloutAfter    timestamp `json:"rolloutAfter"`
	Strategy        strategy  `json:"strategy"`

	status struct {
		Replicas int32 `json:"replicas"`
	}
}

type strategy struct {
	Type          string `json:"type"`
	RollingUpdate struct {
		MaxSurge       intOrString `json:"maxSurge"`
		MaxUnavailable intOrString `json:"maxUnavailable"`
		DeletePolicy   string      `json:"deletePolicy"`
	} `json:"rollingUpdate"`
	Remediation remediation `json:"remediation"`
}

type remediation struct {
	MaxInFlight intOrString `json:"maxInFlight"`
}

// DeletionPolicy returns the policy for a deletion order: Oldest, Newest or Random. Random, which
// is also the default, becomes [selection.AnyAge], because generated names are random already.
func DeletionPolicy(order string) (selection.Policy, error) {
	age, err := ageOf(order)
	if err != nil {
		return selection.Policy{}, failf("deletion order %w", err)
	}
	return selection.Workers(age), nil
}

func ageOf(order string) (selection.Age, error) {
	switch order {
	case "Random", "":
		return selection.AnyAge, nil
	case "Oldest":
		return selection.Oldest, nil
	case "Newest":
		return selection.Newest, nil
	}
	return 0, fmt.Errorf("%q is not Random, Oldest or Newest", order)
}

func (r *specReader) age(spec *poolFields) selection.Age {
	type spelling struct{ field, order string }
	var read spelling
	for _, s := range []spelling{
		{"spec.deletePolicy", spec.DeletePolicy},
		{"spec.strategy.rollingUpdate.deletePolicy", spec.Strategy.RollingUpdate.DeletePolicy},
		{"spec.deletion.order", spec.Deletion.Order},
	} {
		if s.order != "" {
			read = s
		}
	}
	age, err := ageOf(read.order)
	r.fail(read.field, err)
	return age
}

// maxInFlight returns a deployment's budget, if it has one. Its scope is left open.
func maxInFlight(md *Object) ([]health.Budget, error) {
	var r specReader
	spec := md.pool
	if !spec.Remediation.MaxInFlight.isSet && !spec.Strategy.Remediation.MaxInFlight.isSet {
		return nil, nil
	}
	var limit health.Limit
	r.confine(health.KindRepair, func(r *specReader) {
		r.limit(&limit, "spec.strategy.remediation.maxInFlight", spec.Strategy.Remediation.MaxInFlight)
		r.limit(&limit, "spec.remediation.maxInFlight", spec.Remediation.MaxInFlight)
	})
	if len(r.freezes) > 0 {
		r.freezes[0].Name = budgetName(md.Name) + " " + r.freezes[0].Name
		return r.freezes, nil
	}
	// A percentage is of the replicas wanted, not of the machines there are.
	// Of can fail only on negative replicas, which r has then reported.
	slots, _ := limit.Of(r.replicas(spec.Replicas), health.RoundUp)
	if r.err != nil {
		return nil, md.fail(r.err)
	}
	return repairBudget(md.Name, slots), nil
}

func repairBudget(deployment string, slots int) []health.Budget {
	return []health.Budget{{Name: budgetName(deployment), Kinds: []health.Kind{health.KindRepair}, Max: health.Count(slots)}}
}

func (spec *poolFields) minReadySeconds() int32 {
	return cmp.Or(spec.Template.Spec.MinReadySeconds, spec.MinReadySeconds)
}

// minReady is zero for a recent deployment, whose Machines' Available condition waits for as long.
func (r *specReader) minReady(md *Object) (minReady time.Duration) {
	if seconds := md.pool.minReadySeconds(); !md.isRecent {
		r.seconds(&minReady, "spec.minReadySeconds", &seconds)
	}
	return minReady
}

func budgetName(deployment string) string { return kindDeployment + "/" + deployment }

// strategy returns a deployment's surge and floor, and whether it replaces outdated machines by itself.
func (r *specReader) strategy(spec *poolFields) (surge, unavailable health.Limit, rolls bool) {
	field, s := "spec.rollout.strategy", spec.Rollout.Strategy
	if s == (strategy{}) {
		field, s = "spec.strategy", spec.Strategy
	}
	surge = health.Count(1)
	r.confine(health.KindRollout, func(r *specReader) {
		r.limit(&surge, field+".rollingUpdate.maxSurge", s.RollingUpdate.MaxSurge)
		r.limit(&unavailable, field+".rollingUpdate.maxUnavailable", s.RollingUpdate.MaxUnavailable)
	})
	if kind := cmp.Or(s.Type, "RollingUpdate"); kind != "RollingUpdate" && kind != "OnDelete" {
		r.fail(field+".type", fmt.Errorf("%q is not RollingUpdate or OnDelete", kind))
	}
	return surge, unavailable, s.Type != "OnDelete"
}
