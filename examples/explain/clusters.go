package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/machinepolicy/machinepolicy/anycapi"
)

// A cluster is the objects of one cluster, in order of name.
type cluster struct {
	*anycapi.Objects // only while it is decided on, to save memory

	id     id
	all    []*anycapi.Object
	limits *limits

	machinesUnder map[string]int // by the name of their set's owner
}

func (c *cluster) ofKind(kinds ...string) []*anycapi.Object {
	return slices.DeleteFunc(slices.Clone(c.all), func(o *anycapi.Object) bool { return !slices.Contains(kinds, o.Kind) })
}

// clusters groups the objects, in order of namespace and name.
func (inv inventory) clusters() ([]*cluster, error) {
	keys := slices.SortedFunc(maps.Keys(inv.objects), byName)
	homes, err := inv.homes(keys)
	if err != nil {
		return nil, err
	}
	clusters := map[id]*cluster{}
	for _, key := range keys {
		home, o := id{kind: kindCluster, namespace: key.namespace, name: homes[key]}, inv.objects[key].Object
		if clusters[home] == nil {
			clusters[home] = &cluster{id: home, limits: inv.limits, machinesUnder: map[string]int{}}
		}
		c := clusters[home]
		c.all = append(c.all, o)
		if set, listed := inv.owner(o); listed && set.kind == kindSet {
			c.machinesUnder[inv.objects[set].Controller.Name]++
		}
		// A Node that does not name its cluster belongs where a Machine names it.
		if node, ok := inv.objects[id{kind: kindNode, name: o.NodeName}]; ok {
			c.all = append(c.all, node.Object)
		}
	}
	return slices.SortedFunc(maps.Values(clusters), func(a, b *cluster) int { return byName(a.id, b.id) }), nil
}

func byName(a, b id) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.kind, b.kind), cmp.Compare(a.cluster, b.cluster))
}

// homes returns the name of each object's cluster. An object and its owner must
// agree, or the owner would be decided on without it.
func (inv inventory) homes(keys []id) (map[id]string, error) {
	homes := make(map[id]string, len(keys))
	for _, key := range keys {
		o := inv.objects[key].Object
		if homes[key] = cmp.Or(key.cluster, o.ClusterName); homes[key] == "" && !isControlPlane(o.Kind) && o.Kind != kindNode {
			return nil, inv.fail(o, errors.New("spec.clusterName is missing, so the file may be cut off"))
		}
	}
	for _, key := range keys {
		o := inv.objects[key].Object
		if owner, listed := inv.owner(o); listed {
			if homes[owner] = cmp.Or(homes[owner], homes[key]); homes[owner] != homes[key] {
				return nil, inv.fail(o, fmt.Errorf("spec.clusterName is %q, but its owner is in cluster %q", homes[key], homes[owner]))
			}
		}
	}
	return homes, nil
}
