package capi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/capi"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// A fleet is a deployment of four: a1 to a3 in set a, and b1 in set b. The oldest is a2, the newest a3.
type fleet struct {
	capi.Objects
	md   *clusterv1.MachineDeployment
	a, b *clusterv1.MachineSet
}

func newFleet() *fleet {
	f := &fleet{Objects: capi.Objects{Cluster: newCluster(), MachineDeployments: []clusterv1.MachineDeployment{newDeployment("md", 4)}}}
	f.md = &f.MachineDeployments[0]
	f.MachineSets = []clusterv1.MachineSet{newSet(f.md, "a", 3), newSet(f.md, "b", 1)}
	f.a, f.b = &f.MachineSets[0], &f.MachineSets[1]
	f.Machines = []clusterv1.Machine{worker(f.a, "a1", ""), worker(f.a, "a2", ""), worker(f.a, "a3", ""), worker(f.b, "b1", "")}
	f.Machines[1].CreationTimestamp = metav1.NewTime(hourAgo.Add(-time.Minute))
	f.Machines[2].CreationTimestamp = metav1.NewTime(hourAgo.Add(time.Minute))
	return f
}

// report gives the conditions to the machines with those indexes.
func (f *fleet) report(conditionText string, indexes ...int) {
	for _, i := range indexes {
		f.Machines[i].Status.Conditions = conditions(conditionText)
	}
}

func (f *fleet) maxInFlight(limit string) {
	f.md.Spec.Remediation.MaxInFlight = new(intstr.Parse(limit))
}

type workerCase struct {
	story string
	edit  func(*fleet)
	want  string
}

func runWorkerCases(t *testing.T, plan func(*fleet) (rollout.Workers, error), cases []workerCase) {
	for _, tt := range cases {
		t.Run(tt.story, func(t *testing.T) {
			f := newFleet()
			tt.edit(f)
			workers, err := plan(f)
			if err != nil {
				require.EqualError(t, err, tt.want)
				return
			}
			step, err := workers.Next(now)
			require.NoError(t, err)
			got := string(step.Reason)
			if step.Action == rollout.Delete {
				got += " " + names(step.Machines)
			}
			for _, domain := range step.Domains {
				got += " +" + domain
			}
			assert.Equal(t, tt.want, got, step)
		})
	}
}

func TestMachineSet(t *testing.T) {
	shrink := func(order clusterv1.MachineSetDeletionOrder) func(*fleet) {
		return func(f *fleet) { *f.a.Spec.Replicas, f.a.Spec.Deletion.Order = 2, order }
	}
	runWorkerCases(t, func(f *fleet) (rollout.Workers, error) { return f.MachineSet(f.a) }, []workerCase{
		{"nothing is outdated", func(f *fleet) { f.report("UpToDate=False", 0, 1, 2) }, "Settled"},
		{"the default order", shrink(""), "ScaleDown a1"},
		{"Random", shrink("Random"), "ScaleDown a1"},
		{"Oldest", shrink("Oldest"), "ScaleDown a2"},
		{"Newest", shrink("Newest"), "ScaleDown a3"},
		{"a set with no domains keeps to none", func(f *fleet) { *f.a.Spec.Replicas = 4 }, "ScaleUp +"},
		{"the template's domain", func(f *fleet) { *f.a.Spec.Replicas, f.a.Spec.Template.Spec.FailureDomain = 5, "b" }, "ScaleUp +b +b"},
		{"a spread set stays spread", func(f *fleet) {
			*f.a.Spec.Replicas, f.Cluster.Status.FailureDomains = 4, f.Cluster.Status.FailureDomains[:4]
			for i, domain := range []string{"a", "b", "c"} {
				f.Machines[i].Spec.FailureDomain = domain
			}
		}, "ScaleUp +edge"},
		{"creation is disabled", func(f *fleet) {
			*f.a.Spec.Replicas, f.a.Annotations[clusterv1.DisableMachineCreateAnnotation] = 5, "true"
		}, "Settled"},
		{"a paused set", func(f *fleet) { *f.a.Spec.Replicas, f.a.Annotations[clusterv1.PausedAnnotation] = 0, "" }, "Paused"},

		{"no limit and no floor", func(f *fleet) { f.report(awaitingRepair, 0, 1, 2) }, "Repair a1 a2 a3"},
		{"a percentage of the deployment rounds up", func(f *fleet) { f.report(awaitingRepair, 0, 1, 2); f.maxInFlight("30%") }, "Repair a1 a2"},
		{"a sibling's deletion holds the slot", func(f *fleet) {
			f.report(awaitingRepair, 0)
			f.maxInFlight("1")
			f.Machines[3].DeletionTimestamp = &hourAgo
		}, "RepairDeferred"},
		{"an older sibling's repair comes first", func(f *fleet) { f.report(awaitingRepair, 2, 3); f.maxInFlight("1") }, "RepairDeferred"},
		{"unless that set is paused", func(f *fleet) {
			f.report(awaitingRepair, 2, 3)
			f.maxInFlight("1")
			f.b.Annotations[clusterv1.PausedAnnotation] = ""
		}, "Repair a3"},
		{"an unseen deployment", func(f *fleet) { f.report(awaitingRepair, 0, 1); f.MachineDeployments = nil }, "Repair a1"},
		{"no deployment", func(f *fleet) { f.report(awaitingRepair, 0, 1); f.maxInFlight("1"); f.a.OwnerReferences = nil }, "Repair a1 a2"},

		{"a bad order", shrink("abc"), `capi: MachineSet "default/a": spec.deletion.order: "abc" is not Random, Oldest or Newest`},
		{"no replicas", func(f *fleet) { f.a.Spec.Replicas = nil }, `capi: MachineSet "default/a": spec.replicas: not set`},
	})
}

func TestMachineDeployment(t *testing.T) {
	outdated := func(edit func(*clusterv1.MachineDeploymentSpec)) func(*fleet) {
		return func(f *fleet) { f.report("UpToDate=False", 0, 1, 2); edit(&f.md.Spec) }
	}
	type spec = clusterv1.MachineDeploymentSpec
	const deployment = clusterv1.MachineDeploymentNameLabel
	runWorkerCases(t, func(f *fleet) (rollout.Workers, error) { return f.MachineDeployment(f.md) }, []workerCase{
		{"every set counts", func(*fleet) {}, "Settled"},
		{"but no other deployment's", func(f *fleet) { f.b.OwnerReferences[0].Name = "other" }, "ScaleUp +"},
		{"a set that it would adopt", func(f *fleet) {
			f.b.OwnerReferences, f.b.Labels["pool"], f.md.Spec.Selector.MatchLabels = nil, "x", map[string]string{"pool": "x"}
		}, "Settled"},
		{"a set that was not listed", func(f *fleet) { f.Machines[3].Labels[deployment], f.MachineSets = "md", f.MachineSets[:1] },
			`capi: MachineDeployment "default/md": its MachineSet "b" is not among the objects`},
		{"another deployment's need not be", func(f *fleet) { f.Machines[3].Labels[deployment], f.MachineSets = "other", f.MachineSets[:1] }, "ScaleUp +"},
		{"nor one that is going", func(f *fleet) {
			f.Machines[3].Labels[deployment], f.Machines[3].DeletionTimestamp, f.MachineSets = "md", &hourAgo, f.MachineSets[:1]
		}, "ScaleUp +"},
		{"a labelled machine of a listed set", func(f *fleet) { f.Machines[3].Labels[deployment] = "md" }, "Settled"},
		{"a surge of one by default", outdated(func(*spec) {}), "Replacement +"},
		{"a new version", func(f *fleet) { f.md.Spec.Template.Spec.Version = "v1.35.0" }, "Replacement +"},
		{"a floor and no surge", outdated(func(s *spec) {
			s.Rollout.Strategy.RollingUpdate.MaxSurge, s.Rollout.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(0)), new(intstr.Parse("50%"))
		}), "Outdated a1 a2"},
		{"OnDelete", outdated(func(s *spec) { s.Rollout.Strategy.Type = "OnDelete" }), "Settled"},
		{"paused, it does not roll", outdated(func(s *spec) { s.Paused = new(true) }), "Settled"},
		{"but it scales", outdated(func(s *spec) { s.Paused, s.Replicas = new(true), new(int32(5)) }), "ScaleUp +"},
		{"a stale TypeMeta", func(f *fleet) { f.md.APIVersion, f.a.Kind = "cluster.x-k8s.io/v1alpha4", "Set" }, "Settled"},
		{"an upgrading control plane", func(f *fleet) {
			*f.md.Spec.Replicas, f.KubeadmControlPlanes = 5, []kubeadm{*newControlPlane(3)}
			f.KubeadmControlPlanes[0].Status.Versions = []clusterv1.StatusVersion{{Version: "v1.33.0"}}
		}, "CannotCreate"},
		{"maxInFlight", func(f *fleet) { f.report(awaitingRepair, 0, 3); f.maxInFlight("1") }, "Repair a1"},
		{"a bad strategy", outdated(func(s *spec) { s.Rollout.Strategy.Type = "abc" }),
			`capi: MachineDeployment "default/md": spec.rollout.strategy.type: "abc" is not RollingUpdate or OnDelete`},
	})
}

func TestAChangeAfterIndexedIsSeen(t *testing.T) {
	for want, edit := range map[rollout.Reason]func(*fleet){
		rollout.ReasonScaleDown: func(*fleet) {},
		rollout.ReasonPaused:    func(f *fleet) { f.Cluster.Spec.Paused = new(true) },
		rollout.ReasonSettled:   func(f *fleet) { f.Machines = f.Machines[1:] },
		rollout.ReasonDeleting:  func(f *fleet) { f.Machines[2].DeletionTimestamp = new(metav1.NewTime(now)) },
	} {
		f := newFleet()
		*f.md.Spec.Replicas = 3
		var err error
		f.Objects, err = f.Indexed()
		require.NoError(t, err)
		edit(f)
		plan, err := f.MachineDeployment(f.md)
		require.NoError(t, err)
		step, err := plan.Next(now)
		require.NoError(t, err)
		assert.Equal(t, want, step.Reason)
	}
}

func TestDeletionPolicyRejectsUnknownOrders(t *testing.T) {
	_, err := capi.DeletionPolicy("oldest")
	require.EqualError(t, err, `capi: deletion order "oldest" is not Random, Oldest or Newest`)
}
