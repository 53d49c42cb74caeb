package anycapi

import (
	"fmt"
	"slices"
	"strings"
)

// This file has the reasons for which Cluster API's controllers create no machine. Each function returns one, or "".

func (o *Objects) pendingUpgrade(cp *Object) string {
	if o.cluster == nil {
		return ""
	}
	current, wanted := cp.controlPlane.spec.Version, o.cluster.cluster.spec.Topology.Version
	// An upgrade over several minor versions goes in steps.
	if wanted == "" || current == "" || current == wanted || current == o.cluster.Annotations[annotationUpgradeStep] {
		return ""
	}
	return "the cluster's upgrade to " + wanted + " has not reached the control plane"
}

func missingCertificates(cp *Object) string {
	if status := cp.condition("CertificatesAvailable").Status; status != "" && status != "True" {
		return "the control plane's certificates are not available"
	}
	return ""
}

func (o *Objects) unstableControlPlane(pool *Object) string {
	for _, check := range strings.Split(pool.Annotations[annotationSkipPreflight], ",") {
		if check = strings.TrimSpace(check); check == "All" || check == "ControlPlaneIsStable" {
			return ""
		}
	}
	for _, cp := range o.controlPlanes {
		if cp.Namespace != pool.Namespace || cp.ClusterName != "" && cp.ClusterName != pool.ClusterName {
			continue
		}
		if why := o.pendingUpgrade(cp); why != "" {
			return why
		}
		if cp.controlPlane.isUpgrading() {
			return "the control plane is upgrading to " + cp.controlPlane.spec.Version
		}
	}
	return ""
}

func (f *controlPlaneFields) isUpgrading() bool {
	for _, running := range f.status.Versions {
		if isUpgrade(running.Version, f.spec.Version) {
			return true
		}
	}
	return len(f.status.Versions) == 0 && isUpgrade(f.status.Version, f.spec.Version)
}

// isUpgrade compares the numbers of two versions, then their builds if both have one,
// as v1.34.1+rke2r1 does. A version that cannot be read delays nothing.
func isUpgrade(from, to string) bool {
	var numbers [2][3]int
	for i, version := range []string{from, to} {
		n := &numbers[i]
		if _, err := fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d.%d", &n[0], &n[1], &n[2]); err != nil {
			return false
		}
	}
	_, oldBuild, _ := strings.Cut(from, "+")
	_, newBuild, _ := strings.Cut(to, "+")
	order := slices.Compare(numbers[0][:], numbers[1][:])
	return order < 0 || order == 0 && oldBuild != "" && newBuild != "" && oldBuild != newBuild
}
