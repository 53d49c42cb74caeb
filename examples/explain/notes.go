package main

import (
	"fmt"
	"slices"
	"strings"
)

// notes says what the input lacks, and which kind to add to kubectl get.
func (inv inventory) notes(clusters []*cluster) []string {
	notes, kinds := []string{}, map[string]bool{}
	for key := range inv {
		kinds[key.kind] = true
		if note := inv.ownerNote(key); note != "" {
			notes = append(notes, note)
		}
	}
	for _, c := range clusters {
		if c.Cluster == nil && c.id.name != "" && len(c.controlPlanes)+len(c.MachineSets)+len(c.healthChecks) > 0 {
			notes = append(notes, fmt.Sprintf("%v is not in the input, so it is taken to be running, with no failure domains: add clusters.", c.id))
		}
	}
	switch hasSubject := kinds[kindControlPlane] || kinds[kindSet] || kinds[kindHealthCheck]; {
	case hasSubject && !kinds[kindMachine]:
		notes = append(notes, "No Machine is in the input: if there are any, add machines.")
	case !hasSubject && len(notes) == 0:
		notes = append(notes, "There is nothing to decide: add kubeadmcontrolplanes, machinesets or machinehealthchecks.")
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

func (inv inventory) ownerNote(key id) string {
	owner, listed := inv.owner(key)
	add := "add " + strings.ToLower(owner.kind) + "s."
	switch {
	case listed:
		return ""
	case key.kind == kindSet && owner.kind == kindDeployment:
		return fmt.Sprintf("%v is not in the input, so its sets repair one machine at a time: %s", owner, add)
	case key.kind != kindMachine:
		return ""
	case owner == id{}:
		return fmt.Sprintf("%v has no owner.", key)
	case owner.kind == kindSet || owner.kind == kindControlPlane:
		return fmt.Sprintf("%v owns Machines but is not in the input: %s", owner, add)
	}
	return fmt.Sprintf("%v owns Machines, but explain decides only for a %s or a %s.", owner, kindControlPlane, kindSet)
}
