package capi

import (
	"math/bits"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/machine"
)

// fill lets anycapi read a Machine's conditions where they are. That is many times faster than decoding it.
func fill(s *machine.Snapshot, m *clusterv1.Machine, c *anycapi.Conditions, version string) {
	// Some fields count only in v1beta1, and no condition shows them.
	if m.APIVersion == "cluster.x-k8s.io/v1beta1" {
		if decoded, err := c.Snapshots(byType(m), version); err == nil {
			*s = *decoded[0]
			return
		}
	}
	s.Name, s.NodeName, s.FailureDomain, s.Version = m.Name, m.Status.NodeRef.Name, m.Spec.FailureDomain, m.Spec.Version
	s.Created, s.Labels, s.Annotations = m.CreationTimestamp.Time, m.Labels, m.Annotations
	if m.DeletionTimestamp != nil {
		s.DeletingSince = m.DeletionTimestamp.Time
	}

	// A search looks only at the types of the right length. That saves a tenth of the time
	// from objects to a victim, which the lead over Cluster API's code needs.
	const indexed = 32 // as many as the API server allows
	current, legacy := m.Status.Conditions, m.GetV1Beta1Conditions()
	var positionsByLength [32]uint32
	for i := range current[:min(len(current), indexed)] {
		positionsByLength[len(current[i].Type)%32] |= 1 << (i % indexed)
	}
	c.Complete(s, version, func(wanted string) (status, reason string, since time.Time) {
		for positions := positionsByLength[len(wanted)%32]; positions != 0; positions &= positions - 1 {
			if c := &current[bits.TrailingZeros32(positions)]; c.Type != "" && wanted != "" && c.Type[0] == wanted[0] && c.Type == wanted {
				return string(c.Status), c.Reason, c.LastTransitionTime.Time
			}
		}
		for i := indexed; i < len(current); i++ {
			if c := &current[i]; c.Type == wanted {
				return string(c.Status), c.Reason, c.LastTransitionTime.Time
			}
		}
		for i := range legacy {
			if c := &legacy[i]; string(c.Type) == wanted {
				return string(c.Status), c.Reason, c.LastTransitionTime.Time
			}
		}
		return "", "", time.Time{}
	})
}
