package anycapi

import "github.com/machinepolicy/machinepolicy/machine"

// Lookup leads from a decision back to your Machines. It returns a pointer to the item that
// each snapshot stands for, in the snapshots' order. The items may be typed, unstructured or bytes.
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
	if err != nil || len(decoded) != 1 {
		return "", err
	}
	return decoded[0].Name, nil
}
