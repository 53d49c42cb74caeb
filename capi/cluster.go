package capi

import clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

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

func isTrue(b *bool) bool { return b != nil && *b }
