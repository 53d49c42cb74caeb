package anycapi

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// ControlPlane returns the plan for a control plane, which is any one object that [Decode] takes.
//
// The plan has the owner's replicas and Machines, their [Records], and the cluster's
// control-plane domains. Any other control-plane Machine of the cluster blocks it. So does an
// etcd alarm that a Machine reports. With stacked etcd it has RequireMembers, so give it the member list.
//
// It is NeverInitialized only if no record and no status says that the control plane has served. If it
// has a Machine, that also needs the Cluster, and no sign of a restore.
//
// It creates and deletes nothing while the cluster's infrastructure or certificates are missing.
// Nor does kubeadm's plan while a topology upgrade is pending, if the owner is from Cluster API
// 1.11 or later. CannotCreate then has the cause, and so has the name of a budget with no slot.
// So append to Budgets, and do not replace them.
//
// For kubeadm, RKE2 and k3s it also has the surge, the retry limits and whether etcd is external.
// Any surge but zero counts as one. Whatever its UpToDate condition says, a Machine is outdated if its
// version differs, rolloutAfter has passed, or its certificates expire within rolloutBefore. No update meets
// the last two, so such a Machine is also ReplaceOnly. K3s writes no UpToDate, so set Outdated yourself there.
//
// For any other provider, set [Objects.Conditions] first. The plan then has stacked etcd and a surge.
//
// A surge that kubeadm refuses stops only the rollout, and a negative retry limit only repairs. It is an
// error if now is zero, a field that is read is otherwise invalid, replicas is not set, or a record cannot be read.
func (o *Objects) ControlPlane(owner any, now time.Time) (rollout.ControlPlane, error) {
	if now.IsZero() {
		return rollout.ControlPlane{}, failf("now is the zero time")
	}
	cp, err := o.one(owner, kindControlPlane)
	if err != nil {
		return rollout.ControlPlane{}, err
	}
	owned, fields, conditions := o.controlledBy(cp, kindMachine), cp.controlPlane, o.Conditions
	cluster := o.clusterOf(cp, owned)
	served := o.signOfService(cp, cluster, owned)
	plan := rollout.ControlPlane{
		Domains: o.ControlPlaneDomains(), Seed: cluster, EtcdAlarm: alarmOn(owned), ObservedSince: o.observedSince(),
		NeverInitialized: served == "" && !o.mayHaveLostStatus(owned), Paused: o.isPaused(cp), Deleting: o.isDeleting(cp),
	}

	var r specReader
	plan.Replicas = r.replicas(fields.spec.Replicas)
	preset, isPreset := providers[cp.Kind]
	switch {
	case isPreset:
		r.confine(health.KindRollout, func(r *specReader) { plan.DeleteFirst = r.deleteFirst(&fields.preset, preset) })
		r.confine(health.KindRepair, func(r *specReader) {
			if limits := r.retryLimits(&fields.preset); r.err == nil {
				plan.RetryLimits = limits
			}
		})
		if conditions.isZero() {
			conditions = preset.conditions()
		}
		if preset.hasExternalEtcd(&fields.preset) {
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

	snapshots := func(machines []*Object) (all []*machine.Snapshot) {
		for _, m := range machines {
			wanted := preset.wantedVersion(fields.spec.Version, m.version)
			s := o.forPlan(conditions, m, wanted)
			// The controller that wrote UpToDate may be gone. But only a preset's versions can be compared.
			s.Outdated = s.Outdated || isPreset && differs(m.version, wanted)
			if expiry := fields.preset.expiryOf(m); !expiry.IsZero() && now.After(expiry) {
				s.Outdated, s.ReplaceOnly = true, true
			}
			all = append(all, s)
		}
		return all
	}
	plan.Owned, plan.Unowned = snapshots(owned), snapshots(where(o.machines, func(m *Object) bool {
		return m.Namespace == cp.Namespace && m.ClusterName == cluster && has(m.Labels, labelControlPlane) && !cp.Controls(m)
	}))
	plan.SpecChanged = specChanged(owned, plan.Owned)
	plan.Budgets, plan.RequireMembers = r.freezes, plan.Topology == machine.StackedEtcd
	o.preflightControlPlane(&plan, cp, served)
	if err := cmp.Or(requireCreated(owned), recall(&plan, cp, owned)); err != nil {
		return rollout.ControlPlane{}, err
	}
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

// An alarm is listed by itself, or among a member's errors as in "memberID:123 alarm:NOSPACE".
var alarmText = regexp.MustCompile(`(?:reports alarms: |\balarm: ?)(\w+(?:, [A-Z]+\b)*)`)

// alarmOn returns the alarms that a member's condition lists. Only its message tells them from other failures.
func alarmOn(machines []*Object) (alarms string) {
	for _, m := range machines {
		if c := m.condition(conditionEtcdMember); c.Status == "False" {
			if found := alarmText.FindStringSubmatch(c.Message); found != nil {
				alarms = max(alarms, found[1])
			}
		}
	}
	return alarms
}
