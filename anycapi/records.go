package anycapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// The annotations that hold [Records]. The first two have the format of Cluster API's retry record.
const (
	LastAttemptAnnotation = "machinepolicy/last-attempt"                    // on the control plane
	HistoryAnnotation     = "controlplane.cluster.x-k8s.io/remediation-for" // on a Machine
	SetbacksAnnotation    = "machinepolicy/setbacks"                        // on any owner: [rollout.Setbacks] as JSON
	InitializedAnnotation = "machinepolicy/initialized"                     // on the control plane: "true" once it has served
)

// A provider's own code keeps its last attempt here, and so did an earlier release. K3s repairs nothing while it is set.
const annotationInProgress = "controlplane.cluster.x-k8s.io/remediation-in-progress"

// Records is what a step leaves for later plans to read. They are annotations,
// because a move or a restore keeps those and drops every status.
type Records struct {
	_ [0]func()

	// Owner has the annotations to set on the owner, before the step is carried out.
	// It leaves out what is stored already.
	Owner map[string]string

	// Remove has the annotations to remove from the owner, in the same write.
	// If both are empty, there is nothing to write.
	Remove []string

	// Machine has the annotations to set on each Machine that the step creates. Keep them in any later server-side apply.
	Machine map[string]string
}

// Records returns what to store for a step of the owner's plan. Call it for every step, even one that waits.
//
// The plans read all of it back: the record of a control plane's last repair, the setbacks of any
// pool, and that a control plane has served. It has served once one of its Machines has a node.
// From then on its plan creates no first machine, which would start a second, empty cluster.
//
// A last repair under Cluster API's annotation remediation-in-progress is read too, and copied to ours. That annotation
// is to be removed unless its repair still waits for a replacement. So a provider can go back to its own code.
//
// For a status that shows the last repair, read [LastAttemptAnnotation]. An owner that is paused or deleting gets no records.
//
// It is an error if the owner is not a control plane, a MachineSet or a MachineDeployment,
// or if its last repair cannot be read.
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
		if err := r.addControlPlane(pool, o.controlledBy(pool, kindMachine), step); err != nil {
			return Records{}, pool.fail(err)
		}
	}
	maps.DeleteFunc(r.Owner, func(annotation, value string) bool { return pool.Annotations[annotation] == value })
	return r, nil
}

func (r *Records) addControlPlane(cp *Object, owned []*Object, step rollout.Step) error {
	last, err := lastAttempt(cp)
	if step.Repair {
		last = step.Attempt
	}
	if last.Machine != "" || !last.At.IsZero() {
		r.Owner[LastAttemptAnnotation] = formatAttempt(last)
		if step.Action == rollout.Create {
			r.Machine[HistoryAnnotation] = r.Owner[LastAttemptAnnotation]
		}
	}
	if has(cp.Annotations, annotationInProgress) && (step.Action == rollout.Create || !awaitsReplacement(cp, owned, last)) {
		r.Remove = []string{annotationInProgress}
	}
	if slices.ContainsFunc(owned, (*Object).hasJoined) {
		r.Owner[InitializedAnnotation] = "true"
	}
	return err
}

// awaitsReplacement reports whether a machine is going or missing, and none has been created since the repair.
func awaitsReplacement(cp *Object, owned []*Object, repair health.Attempt) bool {
	replicas := cp.controlPlane.spec.Replicas
	isShort := replicas != nil && len(owned) < int(*replicas) || slices.ContainsFunc(owned, func(m *Object) bool { return !m.Deleted.IsZero() })
	return isShort && !slices.ContainsFunc(owned, func(m *Object) bool { return m.created.After(repair.At) })
}

// lastAttempt returns the later of our record and the provider's own.
func lastAttempt(cp *Object) (health.Attempt, error) {
	ours, errOurs := readRecord(cp, LastAttemptAnnotation, parseAttempt)
	theirs, errTheirs := readRecord(cp, annotationInProgress, parseAttempt)
	if cmp.Or(theirs.At.Compare(ours.At), cmp.Compare(theirs.Retries, ours.Retries)) > 0 {
		ours = theirs
	}
	return ours, cmp.Or(errOurs, errTheirs)
}

// recall gives a control plane's plan what was stored for it.
func recall(plan *rollout.ControlPlane, cp *Object, owned []*Object) (err error) {
	plan.History = map[string]health.Attempt{}
	for _, m := range where(owned, func(m *Object) bool { return has(m.Annotations, HistoryAnnotation) }) {
		if plan.History[m.Name], err = readRecord(m, HistoryAnnotation, parseAttempt); err != nil {
			return m.fail(err)
		}
	}
	if plan.LastAttempt, err = lastAttempt(cp); err != nil {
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
