package anycapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// ControlPlane returns the plan for a control plane, which is any one object that [Decode] takes.
//
// The plan has the owner's replicas and Machines, their [Records], and the cluster's
// control-plane domains. Any other control-plane Machine of the cluster blocks it. So does an
// etcd alarm that a Machine reports. It creates no further machine while a topology upgrade is
// pending, or certificates are missing. It creates no first machine while the owner's status counts
// some, or once it has served. It has no member list: add that yourself.
//
// For kubeadm, RKE2 and k3s it also has the surge, the retry limits and whether etcd is external.
// A surge above one counts as one. A Machine with no UpToDate condition is also outdated once
// rolloutAfter has passed. Only that is compared with now, and a zero now leaves it out.
//
// For any other provider, set [Objects.Conditions] first. The plan then has stacked etcd and a surge.
//
// It is an error if a field that is read is invalid, replicas is not set, or a record
// cannot be read.
func (o *Objects) ControlPlane(owner any, now time.Time) (rollout.ControlPlane, error) {
	cp, err := o.one(owner, kindControlPlane)
	if err != nil {
		return rollout.ControlPlane{}, err
	}
	owned, fields, conditions := o.controlledBy(cp, kindMachine), cp.controlPlane, o.Conditions
	cluster := o.clusterOf(cp, owned)
	plan := rollout.ControlPlane{
		Domains: o.ControlPlaneDomains(), Seed: cluster, Policy: selection.ControlPlane(), EtcdAlarm: alarmOn(owned),
		NeverInitialized: o.neverInitialized(cp, cluster, owned), Paused: o.isPaused(cp), Deleting: o.isDeleting(cp),
	}
	if len(owned) > 0 {
		plan.CannotCreate = cmp.Or(o.pendingUpgrade(cp), missingCertificates(cp))
	} else if n := fields.status.Replicas; n > 0 {
		// A first machine would start a second cluster.
		plan.CannotCreate = fmt.Sprintf("the control plane's status.replicas is %d, but none of its Machines is among the objects", n)
	}

	var r specReader
	plan.Replicas = r.replicas(fields.spec.Replicas)
	preset, isPreset := providers[cp.Kind]
	switch {
	case isPreset:
		plan.DeleteFirst, plan.RetryLimits = r.deleteFirst(&fields.preset, preset.maxSurge), r.retryLimits(&fields.preset)
		if conditions.isZero() {
			conditions = preset.conditions()
		}
		if preset.hasExternalEtcd(&fields.preset, owned) {
			plan.Topology, conditions.Etcd = machine.ExternalEtcd, nil
			conditions.Components = slices.DeleteFunc(slices.Clone(conditions.Components), func(c string) bool { return c == conditionEtcdPod })
		}
	case conditions.isZero():
		r.fail("kind", errors.New("not kubeadm's, RKE2's or k3s's control plane; for another provider's, set Objects.Conditions"))
	default:
		preset.wantedVersion = asWritten
	}
	if r.err != nil {
		return rollout.ControlPlane{}, cp.fail(r.err)
	}
	if err := recall(&plan, cp, owned); err != nil {
		return rollout.ControlPlane{}, err
	}

	snapshots := func(machines []*Object) (all []*machine.Snapshot) {
		for _, m := range machines {
			s := o.snapshot(conditions, m, preset.wantedVersion(fields.spec.Version, m.Version))
			s.Outdated = s.Outdated || !reportsUpToDate(m) && fields.preset.wantsRolled(m.Created, now)
			all = append(all, s)
		}
		return all
	}
	plan.Owned, plan.Unowned = snapshots(owned), snapshots(where(o.machines, func(m *Object) bool {
		return m.Namespace == cp.Namespace && m.ClusterName == cluster && has(m.Labels, labelControlPlane) && !cp.Controls(m)
	}))
	return plan, nil
}

func (o *Objects) clusterOf(cp *Object, owned []*Object) string {
	switch {
	case o.cluster != nil:
		return o.cluster.Name
	case len(owned) > 0:
		return owned[0].ClusterName
	}
	return cp.ClusterName
}

// neverInitialized wants more than missing flags, because a move or a restore drops every status.
func (o *Objects) neverInitialized(cp *Object, cluster string, owned []*Object) bool {
	status := &cp.controlPlane.status
	if o.state.hasControlPlane || status.Initialization.ControlPlaneInitialized || status.Initialized {
		return false
	}
	// A second host is launched only once the first has served, and a provider ID survives a move.
	launched := where(o.machines, func(m *Object) bool {
		return m.Namespace == cp.Namespace && m.ClusterName == cluster && m.ProviderID != ""
	})
	return len(launched) < 2 && !slices.ContainsFunc(owned, func(m *Object) bool { return len(m.Conditions) == 0 })
}

// alarmOn returns the alarms that a member's condition lists. Only its message tells them from other failures.
func alarmOn(machines []*Object) (alarms string) {
	for _, m := range machines {
		if c := m.condition(conditionEtcdMember); c.Status == "False" {
			_, listed, _ := strings.Cut(c.Message, "reports alarms: ")
			alarms = max(alarms, listed)
		}
	}
	return alarms
}
