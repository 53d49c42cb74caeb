package capi

import (
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Domains returns the failure domains that a cluster declares. A nil cluster has none.
func Domains(cluster *clusterv1.Cluster) []string {
	return domains(cluster, func(clusterv1.FailureDomain) bool { return true })
}

// ControlPlaneDomains returns those of [Domains] that are marked for the control plane.
func ControlPlaneDomains(cluster *clusterv1.Cluster) []string {
	return domains(cluster, func(d clusterv1.FailureDomain) bool { return isTrue(d.ControlPlane) })
}

func domains(cluster *clusterv1.Cluster, wanted func(clusterv1.FailureDomain) bool) []string {
	if cluster == nil {
		return nil
	}
	names := make([]string, 0, len(cluster.Status.FailureDomains))
	for _, d := range cluster.Status.FailureDomains {
		if wanted(d) {
			names = append(names, d.Name)
		}
	}
	return names
}

// readiness is how far a cluster has come. Either a flag or a condition is proof.
type readiness struct {
	infrastructure, controlPlane bool
	since                        time.Time // the later of the two, as far as known
}

// readinessOf takes a nil cluster for a running one.
func readinessOf(cluster *clusterv1.Cluster) readiness {
	if cluster == nil {
		return readiness{infrastructure: true, controlPlane: true}
	}
	r, flags := clusterConditions(cluster), cluster.Status.Initialization
	provisionedAt, provisioned := r.trueSince(clusterv1.ClusterInfrastructureReadyCondition)
	since, initialized := r.trueSince(clusterv1.ClusterControlPlaneInitializedCondition)
	if provisionedAt.After(since) {
		since = provisionedAt
	}
	return readiness{provisioned || isTrue(flags.InfrastructureProvisioned), initialized || isTrue(flags.ControlPlaneInitialized), since}
}

func isTrue(b *bool) bool { return b != nil && *b }
