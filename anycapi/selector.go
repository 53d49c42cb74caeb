package anycapi

import (
	"fmt"
	"slices"
)

// A selector is a Kubernetes label selector.
type selector struct {
	MatchLabels      map[string]string `json:"matchLabels"`
	MatchExpressions []requirement     `json:"matchExpressions"`
}

type requirement struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values"`
}

func (s selector) validate() error {
	for _, r := range s.MatchExpressions {
		switch takesValues := r.Operator == "In" || r.Operator == "NotIn"; {
		case !takesValues && r.Operator != "Exists" && r.Operator != "DoesNotExist":
			return fmt.Errorf("%q is not In, NotIn, Exists or DoesNotExist", r.Operator)
		case takesValues != (len(r.Values) > 0):
			return fmt.Errorf("%q does not go with the values %q", r.Operator, r.Values)
		}
	}
	return nil
}

// adopts is false for an empty selector, which would take everything.
func (s selector) adopts(o *Object) bool {
	return o.Controller.Name == "" && len(s.MatchLabels)+len(s.MatchExpressions) > 0 && s.matches(o.Labels)
}

func (s selector) matches(labels map[string]string) bool {
	for key, value := range s.MatchLabels {
		if !has(labels, key) || labels[key] != value {
			return false
		}
	}
	return !slices.ContainsFunc(s.MatchExpressions, func(r requirement) bool {
		found := has(labels, r.Key) && (len(r.Values) == 0 || slices.Contains(r.Values, labels[r.Key]))
		return found != (r.Operator == "In" || r.Operator == "Exists")
	})
}

// selectedBy returns the Machines of the owner's cluster that match. It starts from the
// rarest label, so that each of many pools does not go through all the Machines.
func (o *Objects) selectedBy(owner *Object, s selector) []*Object {
	candidates := o.machines
	for key, value := range s.MatchLabels {
		if labelled := o.byLabel()[label{key, value}]; len(labelled) < len(candidates) {
			candidates = labelled
		}
	}
	for _, r := range s.MatchExpressions {
		if r.Operator == "In" && len(r.Values) == 1 {
			if labelled := o.byLabel()[label{r.Key, r.Values[0]}]; len(labelled) < len(candidates) {
				candidates = labelled
			}
		}
	}
	return where(candidates, func(m *Object) bool {
		return m.Namespace == owner.Namespace && m.ClusterName == owner.ClusterName && s.matches(m.Labels)
	})
}
