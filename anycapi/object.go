package anycapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// An Object is what this package reads of a Cluster API object or a Node, whatever its version.
//
// [Decode] makes one. Use its fields to sort the objects of many clusters, and then give each cluster's to [Read].
type Object struct {
	_ [0]func()

	Kind, Namespace, Name, UID string
	Labels, Annotations        map[string]string
	Deleted                    time.Time
	Controller                 Reference // the owner reference that controls it, if any

	// ClusterName is spec.clusterName. A control plane has its owning Cluster's name, and a Cluster its own.
	ClusterName string

	FailureDomain, NodeName string // only a Machine has these

	isDecoded bool
	isRecent  bool // it is known to come from Cluster API 1.11 or later
	created   time.Time

	// Of two conditions with the same type, the first counts, and a new-style one before a legacy one.
	// Up to Cluster API 1.10, a Machine's failureReason or failureMessage is a new-style one, as conditionFailure.
	conditions, legacy []condition

	// Only a Machine has these.
	version, providerID            string
	certificatesExpire, phaseSince time.Time
	minReadySeconds                int32
	readinessGates                 []readinessGate

	// Decode fills the one of these that fits the kind.
	cluster      *clusterFields
	controlPlane *controlPlaneFields
	pool         *poolFields
	check        *checkFields
}

// A Reference names the owner of an object, in the same namespace.
type Reference struct {
	_ [0]func()

	Kind, Name string

	uid string
}

// A condition is an entry of an object's status.
type condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Changed timestamp `json:"lastTransitionTime"`
}

func (c *condition) since() time.Time { return c.Changed.Time }

// The kinds that have one name for every provider.
const (
	kindCluster     = "Cluster"
	kindMachine     = "Machine"
	kindSet         = "MachineSet"
	kindDeployment  = "MachineDeployment"
	kindHealthCheck = "MachineHealthCheck"
	kindNode        = "Node"

	kindControlPlane = "ControlPlane" // stands for every provider's
)

func (o *Object) is(kind string) bool {
	return o.Kind == kind || kind == kindControlPlane && o.controlPlane != nil
}

// Cluster API's labels and annotations.
const (
	labelCluster      = "cluster.x-k8s.io/cluster-name"
	labelControlPlane = "cluster.x-k8s.io/control-plane"
	labelDeployment   = "cluster.x-k8s.io/deployment-name"

	annotationPaused          = "cluster.x-k8s.io/paused"
	annotationDelete          = "cluster.x-k8s.io/delete-machine"
	annotationRemediate       = "cluster.x-k8s.io/remediate-machine"
	annotationSkipRemediation = "cluster.x-k8s.io/skip-remediation"
	annotationDisableCreate   = "cluster.x-k8s.io/disable-machine-create"
	annotationRevision        = "machinedeployment.clusters.x-k8s.io/revision"
	annotationSkipPreflight   = "machineset.cluster.x-k8s.io/skip-preflight-checks"
	annotationUpgradeStep     = "topology.internal.cluster.x-k8s.io/upgrade-step"
	annotationConverted       = "cluster.x-k8s.io/conversion-data"
	annotationPendingHooks    = "runtime.cluster.x-k8s.io/pending-hooks"
	annotationUpdating        = "in-place-updates.internal.cluster.x-k8s.io/update-in-progress"
	annotationMoving          = "in-place-updates.internal.cluster.x-k8s.io/pending-acknowledge-move"
	annotationMoveTo          = "in-place-updates.internal.cluster.x-k8s.io/move-machines-to-machineset"
)

func byName(a, b *Object) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Kind, b.Kind))
}

func has(entries map[string]string, key string) bool {
	_, ok := entries[key]
	return ok
}

func isListed(item, commaSeparated string) bool {
	return slices.ContainsFunc(strings.Split(commaSeparated, ","), func(s string) bool { return strings.TrimSpace(s) == item })
}

func (o *Object) hasJoined() bool { return o.NodeName != "" }

// noCondition is what an object reports for a type that it lacks.
var noCondition condition

func (o *Object) condition(conditionType string) *condition {
	for i := range o.conditions {
		if o.conditions[i].Type == conditionType {
			return &o.conditions[i]
		}
	}
	for i := range o.legacy {
		if o.legacy[i].Type == conditionType {
			return &o.legacy[i]
		}
	}
	return &noCondition
}

func (o *Object) isTrue(conditionType string) bool {
	return o.condition(conditionType).Status == "True"
}

func (o *Object) isFalse(conditionType string) bool {
	return o.condition(conditionType).Status == "False"
}

// trueSince returns when the condition became True, and whether it is.
func (o *Object) trueSince(conditionType string) (time.Time, bool) {
	if c := o.condition(conditionType); c.Status == "True" {
		return c.since(), true
	}
	return time.Time{}, false
}

// Controls reports whether child's controller reference names o. The UID tells o from an
// earlier object of the same name. Where a dump has lost its UIDs, the kind must fit.
func (o *Object) Controls(child *Object) bool {
	switch ref := child.Controller; {
	case ref.Name != o.Name || child.Namespace != o.Namespace || ref.Name == "":
		return false
	case ref.uid != "" && o.UID != "":
		return ref.uid == o.UID
	case o.controlPlane != nil:
		return !strings.HasPrefix(ref.Kind, kindMachine) // a set, a deployment or a pool
	default:
		return ref.Kind == o.Kind || ref.Kind == ""
	}
}

// fail names the object in which err was found.
func (o *Object) fail(err error) error {
	return fmt.Errorf("anycapi: %w", fmt.Errorf("%s %q: %w", o.Kind, strings.TrimPrefix(o.Namespace+"/"+o.Name, "/"), err))
}

func failf(format string, args ...any) error {
	return fmt.Errorf("anycapi: %w", fmt.Errorf(format, args...))
}
