package anycapi

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Objects is what is known of one cluster. Get one from [Read].
//
// It indexes the objects by owner, so the plans for all of a cluster's pools take linear
// time together. Its methods may be called from several goroutines.
type Objects struct {
	_ [0]func()

	// Conditions says how to read the Machines. The default is the preset of the control plane's kind.
	Conditions Conditions

	cluster       *Object
	state         clusterState
	controlPlanes []*Object
	machines      []*Object
	nodes         map[string]*Object
	byName        map[key][]*Object // sets and deployments
	byController  map[key][]*Object // machines and sets
	byLabel       func() map[label][]*Object
	deployments   []*Object
	orphanSets    []*Object
	hasOrphans    bool // among the machines

	isOutdated func(*Object) bool // the caller's own comparison; only the copy that Decide makes has one
}

type (
	key   struct{ namespace, name string }
	label struct{ key, value string }
)

// Read takes the objects of one cluster, in any form that [Decode] takes.
//
//   - Every plan needs the Machines. The lists may have more than is needed.
//   - The Cluster gives the failure domains and the pause. Without it, the cluster is taken
//     to be running, with no failure domains.
//   - Worker plans and health checks need the MachineSets and MachineDeployments. With
//     the Cluster's control plane too, no worker is created or repaired while that upgrades.
//   - Health checks need every Node of the workload cluster. Give none if you could not list them.
//     So does a plan's own Check, if it has timeouts for conditions.
//
// It is an error if Decode returns one, or there is more than one Cluster.
func Read(objects ...any) (*Objects, error) {
	decoded, err := Decode(objects)
	if err != nil {
		return nil, err
	}
	o := &Objects{nodes: map[string]*Object{}, byName: map[key][]*Object{}, byController: map[key][]*Object{}}
	for _, object := range decoded {
		switch {
		case object.cluster != nil && o.cluster != nil:
			return nil, object.fail(errors.New("it is a second Cluster; read each cluster's objects apart"))
		case object.cluster != nil:
			o.cluster = object
		case object.controlPlane != nil:
			o.controlPlanes = append(o.controlPlanes, object)
		case object.pool != nil:
			name := key{object.Namespace, object.Name}
			o.byName[name] = append(o.byName[name], object)
			if object.Kind == kindDeployment {
				o.deployments = append(o.deployments, object)
			} else if object.Controller.Name == "" {
				o.orphanSets = append(o.orphanSets, object)
			}
		case object.Kind == kindNode:
			o.nodes[object.Name] = object
		case object.Kind == kindMachine:
			o.machines, o.hasOrphans = append(o.machines, object), o.hasOrphans || object.Controller.Name == ""
		}
		if owner := (key{object.Namespace, object.Controller.Name}); object.Kind == kindMachine || object.Kind == kindSet {
			o.byController[owner] = append(o.byController[owner], object)
		}
	}
	o.state, o.byLabel = stateOf(o.cluster), sync.OnceValue(o.indexLabels)
	return o, nil
}

func (o *Objects) indexLabels() map[label][]*Object {
	index := map[label][]*Object{}
	for _, m := range o.machines {
		for k, v := range m.Labels {
			index[label{k, v}] = append(index[label{k, v}], m)
		}
	}
	return index
}

// one decodes the object that a plan is for, which must be of one of the kinds.
func (o *Objects) one(object any, kinds ...string) (*Object, error) {
	decoded, err := Decode(object)
	kind := strings.Join(kinds, " or ")
	switch {
	case o == nil || o.byLabel == nil:
		return nil, failf("the Objects did not come from Read")
	case err != nil:
		return nil, err
	case len(decoded) == 0:
		return nil, failf("the owner is nil")
	case len(decoded) > 1:
		return nil, failf("want one %s, not a list of %d objects", kind, len(decoded))
	case !slices.ContainsFunc(kinds, decoded[0].is):
		return nil, decoded[0].fail(errors.New("kind: want a " + kind))
	case o.cluster != nil && o.cluster.Name != "" && decoded[0].ClusterName != "" && decoded[0].ClusterName != o.cluster.Name:
		return nil, decoded[0].fail(fmt.Errorf("it belongs to the Cluster %q, not to %q", decoded[0].ClusterName, o.cluster.Name))
	}
	return decoded[0], nil
}

// controlledBy returns the objects of one kind that the owner controls.
func (o *Objects) controlledBy(owner *Object, kind string) []*Object {
	return where(o.byController[key{owner.Namespace, owner.Name}], func(child *Object) bool { return child.Kind == kind && owner.Controls(child) })
}

// ownerOf returns the set or the deployment that controls child, or nil.
func (o *Objects) ownerOf(child *Object, kind string) *Object {
	owners := o.byName[key{child.Namespace, child.Controller.Name}]
	if i := slices.IndexFunc(owners, func(owner *Object) bool { return owner.Kind == kind && owner.Controls(child) }); i >= 0 {
		return owners[i]
	}
	return nil
}

func where(objects []*Object, match func(*Object) bool) (matched []*Object) {
	for _, object := range objects {
		if match(object) {
			matched = append(matched, object)
		}
	}
	return matched
}
