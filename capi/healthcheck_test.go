package capi_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/health"
)

type checkSpec = clusterv1.MachineHealthCheckSpec

// checkedFleet has a1 to a3 down for an hour.
func checkedFleet() (*fleet, *clusterv1.MachineHealthCheck) {
	f := newFleet()
	f.Nodes = []corev1.Node{newNode("a1", "False"), newNode("a2", "False"), newNode("a3", "False"), newNode("b1", "True")}
	return f, newHealthCheck()
}

func TestMachineHealthCheck(t *testing.T) {
	justNow := metav1.NewTime(now.Add(-time.Minute))
	unjoin := func(f *fleet) { f.Machines[3].Status.NodeRef.Name = "" }
	for _, tt := range []struct {
		story string
		edit  func(*fleet, *checkSpec)
		want  string // the first letter of each verdict's state (? for unobservable), and the repairs
	}{
		{"no limit", func(*fleet, *checkSpec) {}, "uuuh: a1 a2 a3"},
		{"maxInFlight and the set's order", func(f *fleet, _ *checkSpec) { f.maxInFlight("2"); f.a.Spec.Deletion.Order = "Newest" }, "uuuh: a3 a1"},
		{"oldest first", func(f *fleet, _ *checkSpec) { f.maxInFlight("1"); f.a.Spec.Deletion.Order = "Oldest" }, "uuuh: a2"},
		{"sets with different orders", func(f *fleet, _ *checkSpec) { f.Nodes, f.a.Spec.Deletion.Order = f.Nodes[:3], "Oldest" }, "uuuu: b1 a2 a1 a3"},
		{"an unselected machine holds a slot", func(f *fleet, _ *checkSpec) {
			f.maxInFlight("2")
			f.Machines[3].Labels, f.Machines[3].DeletionTimestamp = nil, &hourAgo
		}, "uuu: a1"},
		{"another deployment's limit does not apply", func(f *fleet, _ *checkSpec) {
			f.maxInFlight("1")
			f.Nodes, f.b.OwnerReferences = f.Nodes[:3], nil
		}, "uuuu: b1 a1"},
		{"the breaker", func(_ *fleet, s *checkSpec) {
			s.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo = new(intstr.Parse("74%"))
		}, "uuuh: "},
		{"a range overrides it", func(_ *fleet, s *checkSpec) {
			s.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo, s.Remediation.TriggerIf.UnhealthyInRange = new(intstr.Parse("1")), "[3-5]"
		}, "uuuh: a1 a2 a3"},
		{"a paused cluster is judged, not repaired", func(f *fleet, _ *checkSpec) { f.Cluster.Spec.Paused = new(true) }, "uuuh: "},
		{"other clusters and namespaces", func(f *fleet, _ *checkSpec) { f.Machines[0].Spec.ClusterName, f.Machines[1].Namespace = "x", "x" }, "uh: a3"},

		{"no Nodes", func(f *fleet, _ *checkSpec) { f.Nodes = nil }, "????: "},
		{"only other Nodes", func(f *fleet, _ *checkSpec) { f.Nodes = []corev1.Node{newNode("x", "True")} }, "uuuu: a1 a2 a3 b1"},
		{"no infrastructure", func(f *fleet, _ *checkSpec) { f.Cluster.Status.Conditions = nil }, "????: "},
		{"no control plane", func(f *fleet, _ *checkSpec) {
			f.Cluster.Status.Conditions, f.Machines[0].Labels[clusterv1.MachineControlPlaneLabel] = conditions("InfrastructureReady=True"), ""
		}, "u???: a1"},

		{"a machine condition, but no legacy one", func(f *fleet, s *checkSpec) {
			s.Checks = clusterv1.MachineHealthCheckChecks{UnhealthyMachineConditions: []clusterv1.UnhealthyMachineCondition{
				{Type: "DiskHealthy", Status: "False", TimeoutSeconds: new(int32(60))},
			}}
			f.report("DiskHealthy=False", 0)
			f.report("DiskHealthy=True", 2)
			f.Machines[1].SetV1Beta1Conditions(legacyConditions("DiskHealthy=False"))
			f.Machines[2].SetV1Beta1Conditions(legacyConditions("DiskHealthy=False"))
		}, "uhhh: a1"},
		{"the default startup timeout", func(f *fleet, _ *checkSpec) { unjoin(f) }, "uuuu: b1 a1 a2 a3"},
		{"switched off", func(f *fleet, s *checkSpec) { unjoin(f); s.Checks.NodeStartupTimeoutSeconds = new(int32(0)) }, "uuus: a1 a2 a3"},
		{"counted from the cluster's readiness", func(f *fleet, _ *checkSpec) {
			unjoin(f)
			f.Cluster.Status.Conditions[0].LastTransitionTime = justNow
		}, "uuus: a1 a2 a3"},
		{"or the machine's", func(f *fleet, _ *checkSpec) {
			unjoin(f)
			f.Machines[3].Status.Conditions = []metav1.Condition{{Type: "InfrastructureReady", Status: "True", LastTransitionTime: justNow}}
		}, "uuus: a1 a2 a3"},
	} {
		t.Run(tt.story, func(t *testing.T) {
			f, mhc := checkedFleet()
			tt.edit(f, &mhc.Spec)
			hc, err := f.MachineHealthCheck(mhc)
			require.NoError(t, err)
			report, err := hc.Check.Judge(hc.Machines, now)
			require.NoError(t, err)
			admission, err := hc.Repairs.Admit(report.Verdicts)
			require.NoError(t, err)

			var states strings.Builder
			for _, v := range report.Verdicts {
				states.WriteString(map[health.State]string{health.Unobservable: "?", health.Healthy: "h", health.Suspect: "s", health.Unhealthy: "u"}[v.State])
			}
			assert.Equal(t, tt.want, fmt.Sprintf("%s: %s", &states, names(admission.Started)))
		})
	}
}

func TestMachineHealthCheckErrors(t *testing.T) {
	for want, edit := range map[string]func(*fleet, *checkSpec){
		`unhealthyInRange: health: range "[5-3]"`: func(_ *fleet, s *checkSpec) { s.Remediation.TriggerIf.UnhealthyInRange = "[5-3]" },
		`unhealthyLessThanOrEqualTo: health: limit "abc"`: func(_ *fleet, s *checkSpec) {
			s.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo = new(intstr.Parse("abc"))
		},
		"unhealthyNodeConditions[0].timeoutSeconds: -1": func(_ *fleet, s *checkSpec) { *s.Checks.UnhealthyNodeConditions[0].TimeoutSeconds = -1 },
		`spec.selector: "Near"`: func(_ *fleet, s *checkSpec) {
			s.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "k", Operator: "Near"}}
		},
		`MachineSet "default/b": spec.deletion.order: "abc"`:           func(f *fleet, _ *checkSpec) { f.b.Spec.Deletion.Order = "abc" },
		`MachineDeployment "default/md": spec.remediation.maxInFlight`: func(f *fleet, _ *checkSpec) { f.maxInFlight("abc") },
	} {
		f, mhc := checkedFleet()
		edit(f, &mhc.Spec)
		hc, err := f.MachineHealthCheck(mhc)
		require.ErrorContains(t, err, want)
		assert.Empty(t, hc.Machines)
	}
}

func TestObjectsAreNotChanged(t *testing.T) {
	f, mhc := checkedFleet()
	f.report("UpToDate=False "+awaitingRepair, 0, 3)
	f.Cluster.Spec.Paused = new(true)
	want, wantCheck := checkedFleet()
	want.report("UpToDate=False "+awaitingRepair, 0, 3)
	want.Cluster.Spec.Paused = new(true)

	_, err := f.MachineHealthCheck(mhc)
	require.NoError(t, err)
	_, err = f.MachineSet(f.a)
	require.NoError(t, err)
	_, err = f.MachineDeployment(f.md)
	require.NoError(t, err)
	assert.Equal(t, want, f)
	assert.Equal(t, wantCheck, mhc)
}
