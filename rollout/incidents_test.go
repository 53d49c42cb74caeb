package rollout_test

import (
	"testing"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/selection"
)

// These scenarios are faults that hand-written controllers have had.
// The expected steps are model-labelled.

func TestControlPlaneIncidents(t *testing.T) {
	runControlPlane(t, []controlPlaneCase{
		{"the only candidate is outside the fullest domain, and still goes",
			controlPlane{Replicas: 2, Domains: abc[:2]},
			"m1 in=a outdated; m2 in=b; m3 in=b",
			"delete Outdated m1"},
		{"the broken API server goes, not the oldest",
			controlPlane{Replicas: 3, Domains: abc},
			"m1 in=a outdated; m2 in=b outdated; m3 in=c outdated; m4 in=a outdated api-down age=1h",
			"delete Outdated m4"},
		{"with one replica too, the broken API server goes",
			controlPlane{Replicas: 1},
			"m1 outdated; m2 outdated api-down age=1h",
			"delete Outdated m2"},
		{"the third machine takes the empty domain",
			controlPlane{Replicas: 3, Domains: abc},
			"m1 in=a; m2 in=c",
			"create ScaleUp b"},
		{"with no domains a machine is still created",
			controlPlane{Replicas: 3},
			"m1",
			"create ScaleUp -"},
		{"a rollout ends one per zone",
			controlPlane{Replicas: 3, Domains: abc},
			"m1 in=a age=40m; m2 in=b age=25m; m3 in=c outdated",
			"create Replacement c"},
		{"the zone to shrink is found by counting every machine",
			controlPlane{Replicas: 3, Domains: abc},
			"m1 in=a outdated; m2 in=b outdated; m3 in=c outdated; m4 in=c age=25m",
			"delete Outdated m3"},
		{"the operator picks who leaves, one at a time",
			controlPlane{Replicas: 1},
			"m1; m2 delete-requested; m3 delete-requested",
			"delete ScaleDown m2"},
		{"no repair while a newcomer boots",
			controlPlane{Replicas: 3},
			"m1 outdated dead check-failed awaiting; m2 outdated; m3 outdated; m4 nodeless age=3m",
			"wait Joining m4 +17m0s"},
		{"a machine that never joined is safe to remove",
			controlPlane{Replicas: 3},
			"m1; m2; m3 nodeless check-failed awaiting age=150m",
			"delete Repair m3"},
		{"the second of two lost members does not block its own repair",
			controlPlane{Replicas: 5},
			"m1; m2; m3; m4 dead check-failed awaiting",
			"delete Repair m4"},
		{"a machine that recovered is left alone",
			controlPlane{Replicas: 1},
			"m1 age=90m",
			"none Settled"},
		{"no second voter goes before the replacement votes",
			controlPlane{Replicas: 3, DeleteFirst: true},
			"m2 outdated; m3 outdated; m4 etcd-down age=4m",
			"wait Joining m4 +16m0s"},
		{"a corrected spec drops the failed surge machine",
			controlPlane{Replicas: 3},
			"m1 outdated; m2 outdated; m3 outdated; m4 outdated nodeless age=3h",
			"delete Outdated m4"},
		{"a quick rollback spares a machine that may be joining a single member",
			controlPlane{Replicas: 1},
			"m1; m2 outdated nodeless age=1m",
			"wait Joining m2 +19m0s"},
		{"a site with no spare host deletes first",
			controlPlane{Replicas: 3, Domains: abc, DeleteFirst: true},
			"m1 in=a age=90m; m2 in=b age=45m; m3 in=c outdated",
			"delete Outdated m3"},
		{"a repair asked for by hand still respects quorum",
			controlPlane{Replicas: 3},
			"m1 repair-requested check-failed awaiting; m2 etcd-down; m3",
			"blocked BrokenMachine m2"},
	})
}

func TestWorkerIncidents(t *testing.T) {
	noFloor := health.Percent(100)
	runWorkers(t, []workersCase{
		{"machines of the same age give the same victims",
			workers{Replicas: 3, MaxUnavailable: noFloor},
			"m4 age=10h; m2 age=10h; m5 age=10h; m1 age=10h deleting; m3 age=10h",
			"delete ScaleDown m2"},
		{"a flapping peer is not a second victim",
			workers{Replicas: 2, MaxUnavailable: noFloor},
			"m3 deleting; m2; m1 node-down",
			"wait Deleting m3"},
		{"a request outranks ill health under every order",
			workers{Replicas: 2, MaxUnavailable: noFloor, Policy: selection.Workers(selection.AnyAge)},
			"m1 node-down; m2; m3 delete-requested",
			"delete ScaleDown m3"},
		{"the oldest of very old machines goes",
			workers{Replicas: 2, MaxUnavailable: noFloor},
			"m1 age=9600h; m2 age=21600h; m3 age=12000h",
			"delete ScaleDown m2"},
	})
}
