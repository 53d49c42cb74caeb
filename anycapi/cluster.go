package anycapi

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/transcode"
	"github.com/machinepolicy/machinepolicy/machine"
)

type clusterFields struct {
	spec struct {
		Paused          bool      `json:"paused"`
		ControlPlaneRef reference `json:"controlPlaneRef"`
		Topology        struct {
			Version string `json:"version"`
		} `json:"topology"`
	}
	status struct {
		Initialization initialization `json:"initialization"`

		InfrastructureReady bool `json:"infrastructureReady"` // v1beta1
		ControlPlaneReady   bool `json:"controlPlaneReady"`   // v1beta1
	}
	domains []failureDomain
}

type initialization struct {
	InfrastructureProvisioned bool `json:"infrastructureProvisioned"`
	ControlPlaneInitialized   bool `json:"controlPlaneInitialized"`
}

type failureDomain struct {
	Name         string `json:"name"`
	ControlPlane bool   `json:"controlPlane"`
}

// readDomains takes a list in v1beta2, and a map by name in v1beta1.
func readDomains(r *decoder, source transcode.Value) (domains []failureDomain, err error) {
	const field = "status.failureDomains"
	list, err := transcode.Read[[]failureDomain](&r.reader, source)
	if !gotJSON("object", err) {
		return *list, inField(field, err)
	}
	var byName map[string]failureDomain
	err = decodePart(r, field, source, &byName)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		domains = append(domains, failureDomain{name, byName[name].ControlPlane})
	}
	return domains, err
}

func (f *clusterFields) decode(r *decoder, d *document) (err error) {
	var lazy struct {
		FailureDomains transcode.Value `json:"failureDomains"`
	}
	if err := cmp.Or(decodePart(r, "spec", d.Spec, &f.spec), decodePart(r, "status", d.Status, &f.status), decodePart(r, "status", d.Status, &lazy)); err != nil {
		return err
	}
	f.domains, err = readDomains(r, lazy.FailureDomains)
	return err
}

// Domains returns the failure domains that the Cluster declares.
func (o *Objects) Domains() []string { return o.domains(false) }

// ControlPlaneDomains returns those of [Objects.Domains] that are marked for the control plane.
func (o *Objects) ControlPlaneDomains() []string { return o.domains(true) }

func (o *Objects) domains(forControlPlane bool) (names []string) {
	if o.cluster == nil {
		return nil
	}
	for _, d := range o.cluster.cluster.domains {
		if d.ControlPlane || !forControlPlane {
			names = append(names, d.Name)
		}
	}
	return names
}

// A clusterState is how far a cluster has come, and whether Cluster API can reach it.
type clusterState struct {
	hasInfrastructure, hasControlPlane bool
	provisionedAt, initializedAt       time.Time // of those two, as far as known

	// A health check goes by the conditions alone. Unlike a flag, the first may stop being True.
	infrastructure, controlPlane machine.Status

	isCutOff       bool
	connectedSince time.Time
}

// stateOf takes a nil cluster for a running one. Either a flag or a condition is proof.
func stateOf(cluster *Object) clusterState {
	if cluster == nil {
		return clusterState{hasInfrastructure: true, hasControlPlane: true, infrastructure: machine.Healthy, controlPlane: machine.Healthy}
	}
	status := &cluster.cluster.status
	provisionedAt, provisioned := cluster.trueSince(conditionInfrastructure)
	initializedAt, initialized := cluster.trueSince(conditionInitialized)
	connectedAt, _ := cluster.trueSince(conditionConnection)
	return clusterState{
		hasInfrastructure: provisioned || status.Initialization.InfrastructureProvisioned || status.InfrastructureReady,
		hasControlPlane:   initialized || status.Initialization.ControlPlaneInitialized || status.ControlPlaneReady,
		provisionedAt:     provisionedAt,
		initializedAt:     initializedAt,

		infrastructure: machine.ParseStatus(cluster.condition(conditionInfrastructure).Status),
		controlPlane:   machine.ParseStatus(cluster.condition(conditionInitialized).Status),

		// The probe fails minutes before the Machines' conditions admit that they are stale.
		isCutOff:       cluster.isFalse(conditionConnection),
		connectedSince: connectedAt,
	}
}

// observedSince returns when the connection came back or the control plane came up, whichever is later.
// No node could report before then, so no timeout starts earlier.
func (o *Objects) observedSince() time.Time {
	return clock.Latest(o.state.connectedSince, o.state.initializedAt)
}

func (o *Objects) isPaused(owner *Object) bool {
	return has(owner.Annotations, annotationPaused) || o.cluster != nil && (o.cluster.cluster.spec.Paused || has(o.cluster.Annotations, annotationPaused))
}

func (o *Objects) isDeleting(owner *Object) bool {
	return !owner.Deleted.IsZero() || o.cluster != nil && !o.cluster.Deleted.IsZero()
}
