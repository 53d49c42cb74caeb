package capi_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/capi"
	"github.com/machinepolicy/machinepolicy/machine"
)

func TestSnapshotOfConditions(t *testing.T) {
	for _, tt := range []struct{ story, conditions, version, want string }{
		{"a sound machine", "UpToDate=True", "v1.34.1", ""},
		{"a new configuration leaves the versions equal", "UpToDate=False", "v1.34.1", "outdated"},
		{"an update in place is not outdated", "UpToDate=False/Updating Updating=True", "v1.35.0", "updating in place"},
		{"a kubelet version with a suffix is neither", "UpToDate=False/Updating Updating=False", "v1.34.1", ""},
		{"only workers have a readiness", "Available=False", "", ""},
		{"a lost connection", "NodeHealthy=Unknown/ConnectionDown", "", "cannot be seen, node unknown"},
		{"the condition outranks the version", "UpToDate=True", "v1.35.0", ""},
		{"with no condition the version decides", "", "v1.35.0", "outdated"},
		{"and so with an unknown one", "UpToDate=Unknown", "v1.35.0", "outdated"},
		{"no version is wanted", "", "", ""},
		{"Ready says nothing of the API server", "Ready=True APIServerPodHealthy=False", "", "API server unhealthy"},
		{"a starting pod has not failed", "APIServerPodHealthy=False/Provisioning", "", "API server unknown"},
		{"a listed member on a host that is off", "EtcdPodHealthy=Unknown", "", "etcd member unknown"},
		{"the worst component wins", "SchedulerPodHealthy=Unknown ControllerManagerPodHealthy=False", "", "components unhealthy"},
		{"the member and the node", "EtcdMemberHealthy=False NodeHealthy=Unknown", "", "etcd member unhealthy, node unknown"},
		{"awaiting repair", awaitingRepair, "", "awaiting repair, health check unhealthy"},
		{"OwnerRemediated alone is a leftover", "HealthCheckSucceeded=True OwnerRemediated=False", "", ""},
		{"a failed check alone asks for nothing", "HealthCheckSucceeded=False", "", "health check unhealthy"},
		{"an external repair", "HealthCheckSucceeded=False ExternallyRemediated=False/WaitingForRemediation", "", "under repair, health check unhealthy"},
		{"one that could not start", "HealthCheckSucceeded=False ExternallyRemediated=False/RemediationTemplateNotFound", "", "health check unhealthy"},
	} {
		t.Run(tt.story, func(t *testing.T) {
			current, legacy := newMachine("m", tt.conditions+kubeadmSound), newMachine("m", "")
			legacy.SetV1Beta1Conditions(legacyConditions(tt.conditions + kubeadmSound))
			for _, s := range (capi.Conditions{}).Snapshots([]clusterv1.Machine{current, legacy}, tt.version) {
				assert.Equal(t, tt.want, s.Summary())
			}
		})
	}
}

func TestAWorkersReadiness(t *testing.T) {
	assert.Equal(t, "not ready", capi.Conditions{}.Snapshot(new(newMachine("m", "Available=False")), "").Summary())
}

func TestAConditionIsFoundAtAnyPosition(t *testing.T) {
	for before := range 40 {
		m := newMachine("m", "=True "+strings.Repeat("NodeHealthX=True ", before)+"NodeHealthy=False NodeHealthy=True")
		assert.Equal(t, machine.Unhealthy, capi.Conditions{}.Snapshot(&m, "").Node, before)
	}
}

func TestLegacyConditionsOnlyFillGaps(t *testing.T) {
	m := newMachine("m", "APIServerPodHealthy=True")
	m.SetV1Beta1Conditions(legacyConditions("APIServerPodHealthy=False EtcdMemberHealthy=False/PodProvisioning"))
	s := capi.Conditions{}.Snapshot(&m, "")
	assert.Equal(t, []machine.Status{machine.Healthy, machine.Unknown, machine.Unreported}, []machine.Status{s.APIServer, s.Etcd, s.Node})
}

func TestAnnotationsCountByPresence(t *testing.T) {
	for annotation, want := range map[string]string{
		clusterv1.DeleteMachineAnnotation:          "delete requested",
		clusterv1.RemediateMachineAnnotation:       "repair requested",
		clusterv1.UpdateInProgressAnnotation:       "updating in place",
		clusterv1.PausedAnnotation:                 "exempt from repair",
		clusterv1.MachineSkipRemediationAnnotation: "exempt from repair",
	} {
		m := newMachine("m", "")
		m.Annotations[annotation] = ""
		assert.Equal(t, want, capi.Conditions{}.Snapshot(&m, "").Summary(), annotation)
	}
}

func TestSnapshotOfMetadata(t *testing.T) {
	m := newMachine("m", "")
	m.Spec.FailureDomain, m.Status.FailureDomain, m.Status.NodeRef.Name, m.DeletionTimestamp = "a", "b", "node", &hourAgo
	m.Labels["k"], m.Annotations["k"] = "label", "annotation"
	assert.Equal(t, &machine.Snapshot{
		Name: "m", NodeName: "node", FailureDomain: "a", Version: "v1.34.1", Created: hourAgo.Time,
		Labels: m.Labels, Annotations: m.Annotations, Joined: true, Deleting: true, DeletingSince: hourAgo.Time,
	}, capi.Conditions{}.Snapshot(&m, ""))

	assert.Equal(t, "not joined", capi.Conditions{}.Snapshot(&clusterv1.Machine{}, "v1.34.1").Summary())
	assert.Nil(t, capi.Conditions{}.Snapshot(nil, ""))
}

func TestAgentConditions(t *testing.T) {
	up, down := newMachine("up", "AgentHealthy=True EtcdMemberHealthy=True"), newMachine("down", "AgentHealthy=False EtcdMemberHealthy=True")
	assert.Equal(t, machine.Sound, capi.AgentConditions().Snapshot(&up, "").Grade(machine.StackedEtcd))
	assert.Equal(t, "API server unhealthy, etcd member unhealthy", capi.AgentConditions().Snapshot(&down, "").Summary())
	assert.Equal(t, machine.Down, capi.KubeadmConditions().Snapshot(&up, "").Grade(machine.StackedEtcd))
}

func TestLookup(t *testing.T) {
	machines := []clusterv1.Machine{newMachine("m1", ""), newMachine("m2", ""), newMachine("twin", ""), newMachine("twin", "")}
	found, err := capi.Lookup(machines, &machine.Snapshot{Name: "m2"}, nil, &machine.Snapshot{Name: "m1"})
	require.NoError(t, err)
	require.Len(t, found, 2)
	assert.Same(t, &machines[1], found[0])
	assert.Same(t, &machines[0], found[1])

	_, err = capi.Lookup(machines, &machine.Snapshot{Name: "twin"})
	require.EqualError(t, err, `capi: 2 Machines are named "twin"`)
	_, err = capi.Lookup(machines, &machine.Snapshot{Name: "gone"})
	require.EqualError(t, err, `capi: 0 Machines are named "gone"`)
}

func TestDomains(t *testing.T) {
	assert.Equal(t, []string{"a", "b", "c", "edge", "spare"}, capi.Domains(newCluster()))
	assert.Equal(t, []string{"a", "b", "c"}, capi.ControlPlaneDomains(newCluster()))
	assert.Empty(t, capi.Domains(nil))
}
