package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/machinepolicy/machinepolicy/anycapi"
)

const (
	membersNote = "The input has no list of etcd's members, so each server is taken for a voter. A controller needs that list."
	k3sNote     = "K3s does not say which Machines are outdated, so only another version or rolloutAfter shows as a rollout."
)

// notes says what the input lacks, and which kind to add to kubectl get.
func (inv inventory) notes(clusters []*cluster) []string {
	notes, hasSubject, hasMachine := []string{}, false, false
	for _, e := range inv.objects {
		hasSubject, hasMachine = hasSubject || isSubject(e.Object), hasMachine || e.Kind == kindMachine
		if note := inv.ownerNote(e.Object); note != "" {
			notes = append(notes, note)
		}
		if e.Kind == kindK3s {
			notes = append(notes, k3sNote)
		}
	}
	for _, c := range clusters {
		if len(c.ofKind(kindCluster)) == 0 && c.id.name != "" && slices.ContainsFunc(c.all, isSubject) {
			notes = append(notes, fmt.Sprintf("%v is not in the input, so it is taken to be running, with no failure domains: add clusters.", c.id))
		}
		notes = append(notes, c.nodeNotes()...)
	}
	switch {
	case hasSubject && !hasMachine:
		notes = append(notes, "No Machine is in the input: if there are any, add machines.")
	case !hasSubject && len(notes) == 0:
		notes = append(notes, "There is nothing to decide: add control planes, machinedeployments, machinesets or machinehealthchecks.")
	}
	if len(inv.skipped) > 0 {
		notes = append(notes, "These kinds were skipped: "+strings.Join(slices.Sorted(maps.Keys(inv.skipped)), ", ")+".")
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

func isSubject(o *anycapi.Object) bool {
	return o.Kind != kindCluster && o.Kind != kindMachine && o.Kind != kindNode
}

func (inv inventory) ownerNote(o *anycapi.Object) string {
	owner, listed := inv.owner(o)
	add := "add " + strings.ToLower(owner.kind) + "s."
	switch {
	case listed:
		return ""
	case o.Kind == kindSet && owner.kind == kindDeployment:
		return fmt.Sprintf("%v is not in the input, so its sets repair one machine at a time: %s", owner, add)
	case o.Kind != kindMachine:
		return ""
	case owner == id{}:
		return fmt.Sprintf("%v has no owner.", idOf(o))
	case owner.kind == kindSet || isControlPlane(owner.kind):
		return fmt.Sprintf("%v owns Machines but is not in the input: %s", owner, add)
	}
	return fmt.Sprintf("%v owns Machines, but explain does not know its kind.", owner)
}

// nodeNotes matters because a partial list of Nodes makes working machines look lost.
// With no Node at all, a health check says that it could not look.
func (c *cluster) nodeNotes() (notes []string) {
	listed := map[string]bool{}
	for _, node := range c.ofKind(kindNode) {
		listed[node.Name] = true
	}
	for _, m := range c.ofKind(kindMachine) {
		if len(listed) > 0 && m.NodeName != "" && m.Deleted.IsZero() && !listed[m.NodeName] {
			notes = append(notes, fmt.Sprintf("%v has the Node %s, which is not in the input. A health check takes that Node for deleted.", idOf(m), m.NodeName))
		}
	}
	return notes
}
