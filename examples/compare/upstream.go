package main

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	kubeadm "sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg"
	"sigs.k8s.io/cluster-api/util/collections"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A controlPlane is one set of Cluster API objects, on which both sides decide.
type controlPlane struct {
	machines []clusterv1.Machine
	domains  []string
	upstream *kubeadm.ControlPlane
}

// quiet spares Cluster API the cost of logging.
var quiet = logr.NewContext(context.Background(), logr.Discard())

func newControlPlane(machines []clusterv1.Machine, domains []string) controlPlane {
	upstream := &kubeadm.ControlPlane{
		KCP: &controlplanev1.KubeadmControlPlane{}, Cluster: &clusterv1.Cluster{},
		Machines: collections.New(), MachinesNotUpToDate: collections.New(),
	}
	for _, name := range domains {
		upstream.Cluster.Status.FailureDomains = append(upstream.Cluster.Status.FailureDomains, clusterv1.FailureDomain{Name: name, ControlPlane: new(true)})
	}
	for i, s := range snapshotsOf(machines) {
		if upstream.Machines.Insert(&machines[i]); s.Outdated {
			upstream.MachinesNotUpToDate.Insert(&machines[i])
		}
	}
	return controlPlane{machines, domains, upstream}
}

// pool converts the objects for our side.
func (c controlPlane) pool() selection.Pool { return c.poolFrom(c.machines) }

func (c controlPlane) poolFrom(machines any) selection.Pool {
	owned := snapshotsOf(machines)
	return selection.Pool{Owned: owned, Candidates: selection.Eligible(owned), Domains: c.domains}
}

func snapshotsOf(machines any) []*machine.Snapshot {
	snapshots, err := anycapi.KubeadmConditions().Snapshots(machines, "")
	if err != nil {
		panic(err) // every typed Machine can be read
	}
	return snapshots
}

// theirVictim returns the name of the machine that Cluster API scales down, or "".
func (c controlPlane) theirVictim() string {
	return c.theirVictimAmong(c.upstream.Machines, c.upstream.MachinesNotUpToDate)
}

// theirVictimAmong makes the calls of Cluster API v1.14.2's selection, whose own
// entry point is not exported. The first group that has a machine is eligible.
func (c controlPlane) theirVictimAmong(all, outdated collections.Machines) string {
	u := c.upstream
	for _, group := range []func() collections.Machines{
		func() collections.Machines { return u.MachineWithDeleteAnnotation(outdated) },
		func() collections.Machines { return u.MachineWithDeleteAnnotation(all) },
		func() collections.Machines { return u.UnhealthyMachinesWithUnhealthyControlPlaneComponents(outdated) },
		func() collections.Machines { return outdated },
		func() collections.Machines { return all },
	} {
		if eligible := group(); len(eligible) > 0 {
			if victim, err := u.MachineInFailureDomainWithMostMachines(quiet, eligible); err == nil {
				return victim.Name
			}
			break
		}
	}
	return ""
}

// theirVictims returns every answer seen in so many calls. Ties follow Go's map
// order, in which the rarest answer comes one time in eight.
func (c controlPlane) theirVictims(calls int) map[string]bool {
	seen := map[string]bool{}
	for range calls {
		seen[c.theirVictim()] = true
	}
	return seen
}

// objects returns the Machines that the snapshots describe, as far as a Machine can.
func objects(snapshots []*machine.Snapshot) []clusterv1.Machine {
	machines := make([]clusterv1.Machine, len(snapshots))
	for i, s := range snapshots {
		m := &machines[i]
		m.Name, m.CreationTimestamp, m.Spec.FailureDomain = s.Name, metav1.NewTime(s.Created), s.FailureDomain
		if s.Joined {
			m.Status.NodeRef.Name = s.Name
		}
		if s.Deleting {
			m.DeletionTimestamp = new(metav1.NewTime(s.Created.Add(time.Second)))
		}
		if s.DeleteRequested {
			m.Annotations = map[string]string{clusterv1.DeleteMachineAnnotation: ""}
		}
		m.Labels, m.Status.Conditions = map[string]string{clusterv1.MachineControlPlaneLabel: ""}, conditions(s)
	}
	return machines
}

// conditions returns up to a dozen, in the order that a real Machine has them.
func conditions(s *machine.Snapshot) []metav1.Condition {
	upToDate := machine.Healthy
	if s.Outdated {
		upToDate = machine.Unhealthy
	}
	spelling := map[machine.Status]metav1.ConditionStatus{machine.Healthy: "True", machine.Unhealthy: "False", machine.Unknown: "Unknown"}
	var all []metav1.Condition
	for _, c := range []struct {
		conditionType string
		status        machine.Status
	}{
		{"Available", machine.Healthy}, {"Ready", machine.Healthy}, {"UpToDate", upToDate},
		{"BootstrapConfigReady", machine.Healthy}, {"InfrastructureReady", machine.Healthy},
		{"NodeHealthy", s.Node}, {"APIServerPodHealthy", s.APIServer},
		{"ControllerManagerPodHealthy", s.Components}, {"EtcdMemberHealthy", s.Etcd},
		{"EtcdPodHealthy", s.Etcd}, {"SchedulerPodHealthy", s.Components}, {"HealthCheckSucceeded", s.HealthCheck},
	} {
		if c.status != machine.Unreported {
			all = append(all, metav1.Condition{Type: c.conditionType, Status: spelling[c.status], Reason: "Observed", LastTransitionTime: metav1.NewTime(s.Created)})
		}
	}
	return all
}
