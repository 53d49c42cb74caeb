package anycapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// The annotations that hold [Records]. The first two are Cluster API's own, and have its format.
const (
	LastAttemptAnnotation = "controlplane.cluster.x-k8s.io/remediation-in-progress" // on the control plane
	HistoryAnnotation     = "controlplane.cluster.x-k8s.io/remediation-for"         // on a Machine
	SetbacksAnnotation    = "machinepolicy/setbacks"                                // on any owner: [rollout.Setbacks] as JSON
	InitializedAnnotation = "machinepolicy/initialized"                             // on the control plane: "true" once it has served
)

// Records is what a step leaves for later plans to read. They are annotations,
// because a move or a restore keeps those and drops every status.
type Records struct {
	_ [0]func()

	// Owner has the annotations to set on the owner, before the step is carried out.
	// It leaves out what is stored already. So if it is empty, there is nothing to write.
	Owner map[string]string

	// Machine has the annotations to set on each Machine that the step creates.
	Machine map[string]string
}

// Records returns what to store for a step of the owner's plan. Call it for every step,
// even one that waits. No annotation ever needs to be removed.
//
// The plans read all of it back: the record of a control plane's last repair, the setbacks of any
// pool, and that a control plane has served. It has served once one of its Machines has a node.
// From then on its plan creates no first machine, which would start a second, empty cluster.
//
// An owner that is paused or deleting gets no records.
//
// It is an error if the owner is not a control plane, a MachineSet or a MachineDeployment.
func (o *Objects) Records(owner any, step rollout.Step) (Records, error) {
	pool, err := o.one(owner, kindControlPlane, kindSet, kindDeployment)
	if err != nil {
		return Records{}, err
	}
	r := Records{Owner: map[string]string{}, Machine: map[string]string{}}
	if o.isPaused(pool) || o.isDeleting(pool) {
		return r, nil
	}
	if len(step.Setbacks) > 0 {
		text, err := json.Marshal(step.Setbacks)
		if err != nil {
			return Records{}, failf("Step.Setbacks: %w", err)
		}
		r.Owner[SetbacksAnnotation] = string(text)
	} else if has(pool.Annotations, SetbacksAnnotation) {
		r.Owner[SetbacksAnnotation] = "{}"
	}
	if pool.is(kindControlPlane) {
		if step.Repair {
			r.Owner[LastAttemptAnnotation] = formatAttempt(step.Attempt)
		}
		if last, ok := pool.Annotations[LastAttemptAnnotation]; ok && step.Action == rollout.Create {
			r.Machine[HistoryAnnotation] = last
		}
		if slices.ContainsFunc(o.controlledBy(pool, kindMachine), (*Object).hasJoined) {
			r.Owner[InitializedAnnotation] = "true"
		}
	}
	maps.DeleteFunc(r.Owner, func(annotation, value string) bool { return pool.Annotations[annotation] == value })
	return r, nil
}

// recall gives a control plane's plan what was stored for it.
func recall(plan *rollout.ControlPlane, cp *Object, owned []*Object) (err error) {
	plan.History = map[string]health.Attempt{}
	for _, m := range where(owned, func(m *Object) bool { return has(m.Annotations, HistoryAnnotation) }) {
		if plan.History[m.Name], err = readRecord(m, HistoryAnnotation, parseAttempt); err != nil {
			return m.fail(err)
		}
	}
	if plan.LastAttempt, err = readRecord(cp, LastAttemptAnnotation, parseAttempt); err != nil {
		return cp.fail(err)
	}
	if plan.Setbacks, err = readRecord(cp, SetbacksAnnotation, parseSetbacks); err != nil {
		return cp.fail(err)
	}
	if _, err = readRecord(cp, InitializedAnnotation, parseTrue); err != nil {
		return cp.fail(err)
	}
	return nil
}

// readRecord returns the zero value if the object lacks the annotation.
func readRecord[T any](o *Object, annotation string, parse func(string) (T, error)) (value T, err error) {
	if text, ok := o.Annotations[annotation]; ok {
		if value, err = parse(text); err != nil {
			err = fmt.Errorf("annotation %s: %w", annotation, err)
		}
	}
	return value, err
}

func parseSetbacks(text string) (setbacks rollout.Setbacks, err error) {
	err = setbacks.UnmarshalJSON([]byte(text))
	return setbacks, err
}

func parseTrue(text string) (bool, error) {
	if text != "true" {
		return false, fmt.Errorf(`%q is not "true"`, text)
	}
	return true, nil
}
