package anycapi

import "github.com/machinepolicy/machinepolicy/machine"

// Lookup finds your Machine for each snapshot of a decision. It returns pointers to the items, in
// the snapshots' order, and skips a nil snapshot. Each item is one Machine: typed, unstructured,
// an [Object] or a [encoding/json.RawMessage].
//
// It is an error if no item has a snapshot's name, or several do, as they may in a list that
// spans namespaces.
func Lookup[T any](machines []T, snapshots ...*machine.Snapshot) ([]*T, error) {
	byName := map[string][]*T{}
	for i := range machines {
		name, err := nameOf(&machines[i])
		if err != nil {
			return nil, err
		}
		byName[name] = append(byName[name], &machines[i])
	}
	var found []*T
	for _, s := range snapshots {
		if s == nil {
			continue
		}
		if n := len(byName[s.Name]); n != 1 {
			return nil, failf("%d Machines are named %q", n, s.Name)
		}
		found = append(found, byName[s.Name][0])
	}
	return found, nil
}

func nameOf(item any) (string, error) {
	if named, ok := item.(interface{ GetName() string }); ok {
		return named.GetName(), nil
	}
	decoded, err := Decode(item)
	switch {
	case err != nil || len(decoded) == 0:
		return "", err
	case len(decoded) > 1:
		return "", failf("an item is a list of %d objects; want one Machine in each", len(decoded))
	}
	return decoded[0].Name, nil
}
