package main

import (
	"path"
	"slices"
	"strings"
)

const (
	kindCluster     = "Cluster"
	kindDeployment  = "MachineDeployment"
	kindSet         = "MachineSet"
	kindHealthCheck = "MachineHealthCheck"
	kindMachine     = "Machine"
	kindNode        = "Node"
	kindK3s         = "KThreesControlPlane"
)

var controlPlaneKinds = []string{"KubeadmControlPlane", "RKE2ControlPlane", kindK3s}

// kindsRead lists them by API group, because other projects have a Cluster or a Machine too.
var kindsRead = map[string][]string{
	"":                              {kindNode},
	"cluster.x-k8s.io":              {kindCluster, kindDeployment, kindSet, kindHealthCheck, kindMachine},
	"controlplane.cluster.x-k8s.io": controlPlaneKinds,
}

func isControlPlane(kind string) bool { return slices.Contains(controlPlaneKinds, kind) }

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

func (t typeMeta) group() string {
	group, _ := path.Split(t.APIVersion)
	return strings.TrimSuffix(group, "/")
}

func (t typeMeta) isRead() bool { return slices.Contains(kindsRead[t.group()], t.Kind) }

// String spells the kind as kubectl does, such as "Cluster.postgresql.cnpg.io".
func (t typeMeta) String() string { return strings.TrimSuffix(t.Kind+"."+t.group(), ".") }
