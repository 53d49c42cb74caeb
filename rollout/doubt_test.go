package rollout_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// In these scenarios the picture of the machines is wrong, missing or about to change.
// The expected steps are model-labelled.

func TestWorkersInDoubt(t *testing.T) {
	const (
		lookDead = "m1 outdated node-unknown; m2 outdated node-unknown; m3 outdated node-unknown; "
		unseen   = " unobservable node-unknown"
		marked   = " awaiting check-failed"
	)
	untilJoined := func(w workers, slots int) workers {
		w.Budgets = []health.Budget{{Name: "pool", Max: health.Count(slots), CountNotJoined: true}}
		return w
	}
	runWorkers(t, []workersCase{
		{"an outage does not empty a rolling pool", rolling(3, 1, 0), lookDead + "new nodeless age=1m", "wait Joining new +19m0s"},
		{"old machines that look dead go one for one", rolling(3, 1, 0), lookDead + "new", "delete Outdated m1"},
		{"wiped machines are not free to delete either", rolling(2, 1, 0), "m1 outdated nodeless; m2 outdated nodeless; new nodeless", "blocked BrokenMachine new"},
		{"a failed surge of the last spec does go", rolling(1, 1, 0), "m1 outdated; m2 outdated nodeless", "delete Outdated m2"},
		{"a repair is not held to that count", rolling(3, 1, 0), lookDead + "new outdated node-down awaiting; m5 outdated node-down awaiting", "delete Repair m5 new"},

		{"an unobservable machine is not rolled", rolling(1, 0, 1), "m1 outdated" + unseen, "blocked Unobservable m1"},
		{"nor given a replacement", rolling(1, 1, 0), "m1 outdated" + unseen, "blocked Unobservable m1"},
		{"nor repaired", rolling(1, 0, 1), "m1" + marked + unseen, "blocked Unobservable m1"},
		{"nor is its replacement taken for surplus", rolling(1, 1, 0), "m1 awaiting" + unseen + "; new nodeless age=1m", "blocked Unobservable m1 +19m0s"},
		{"it does not count toward the floor", rolling(2, 0, 1), "m1 outdated; m2 unobservable", "blocked Unobservable m2"},
		{"nor does one that reboots", rolling(2, 0, 1), "m1 outdated; m2 repairing", "wait Repairing m2"},
		{"nor one that updates", rolling(2, 0, 1), "m1 outdated; m2 updating", "wait Updating m2"},
		{"nor one that fails its readiness gate", rolling(1, 1, 0), "m1 outdated; new not-ready", "blocked BrokenMachine new"},

		{"a scale-down takes unreachable machines first", rolling(2, 0, 2), "a1; a2; b1 node-unknown; b2 not-ready", "delete ScaleDown b1 b2"},
		{"a named machine goes in mid-rollout", rolling(2, 1, 0), "m1 outdated; m2 outdated; m3 outdated; new nodeless delete-requested", "delete ScaleDown new"},
		{"though another is down", rolling(2, 1, 0), "m1; m2 node-down; m3 delete-requested", "delete ScaleDown m3"},
		{"and before that one's repair", rolling(2, 1, 0), "m1; m2 node-down awaiting; m3 delete-requested", "delete ScaleDown m3"},
		{"along with the rest of the surplus", rolling(1, 1, 0), "m1; m2; m3 delete-requested", "delete ScaleDown m3 m1"},
		{"no more go than are surplus", rolling(1, 1, 0), "m1 delete-requested; m2 delete-requested", "delete ScaleDown m1"},
		{"within the ceiling the floor keeps it", rolling(2, 1, 0), "m1 outdated delete-requested; m2 outdated; new nodeless age=1m", "wait Joining new +19m0s"},
		{"also beside the replacement of a repair", rolling(2, 1, 0), "m1 delete-requested; m2 awaiting; new nodeless age=1m", "wait Joining new +19m0s"},
		{"or if it cannot be seen", rolling(1, 1, 0), "m1 outdated; new delete-requested" + unseen, "blocked Unobservable new"},
		{"and then it leads the rollout", rolling(2, 1, 0), "m1 outdated node-down; m2 outdated delete-requested; new; new2", "delete ScaleDown m2"},
		{"as a part of it", rolling(2, 1, 0), "m1 outdated; m2 outdated delete-requested; new", "delete Outdated m2"},

		{"two failed launches do not hold each other's slot", untilJoined(rolling(2, 0, 0), 1), "m1 nodeless" + marked + "; m2 nodeless", "delete Repair m1"},
		{"a repair lasts until its replacement exists", untilJoined(rolling(4, 0, 0), 1), "m1" + marked + "; m2" + marked + "; m3", "create ScaleUp -"},
		{"and has joined", untilJoined(rolling(2, 0, 0), 1), "m1" + marked + "; new nodeless age=1m", "wait Joining new +19m0s"},
		{"a missing machine uses one slot, not all", untilJoined(rolling(4, 0, 0), 2), "m1" + marked + "; m2" + marked + "; m3", "delete Repair m1"},
	})
}

func TestControlPlanesInDoubt(t *testing.T) {
	const old = "m2 outdated; m3 outdated; "
	alarmed := with(listed("m1 m2 m3"), func(c *controlPlane) { c.Members[1].Alarm = "NOSPACE" })
	requireMembers := func(c *controlPlane) { c.RequireMembers = true }
	runControlPlane(t, []controlPlaneCase{
		{"a blip does not shrink a stuck control plane", listed("m1 m2 m3"), "m1 outdated api-down; " + old + "new nodeless", "blocked BrokenMachine new"},
		{"nor does a lasting failure", listed("m1 m2 m3 new"), "m1 outdated dead; " + old + "new api-down", "blocked BrokenMachine new"},
		{"unless a repair of the new machine is coming", listed("m1 m2 m3 new"), "m1 outdated dead since=1h; " + old + "new api-down awaiting", "delete Outdated m1"},
		{"a fresh failure gets its grace", three, "m1 outdated etcd-down since=1m; " + old, "wait Grace m1 +4m0s"},
		{"which ends on time", three, "m1 outdated etcd-down since=5m; " + old, "delete Outdated m1"},
		{"and can be set", controlPlane{Replicas: 3, Grace: time.Hour}, "m1 outdated etcd-down since=5m; " + old, "wait Grace m1 +55m0s"},
		{"a surplus machine needs none", three, "m1 outdated; " + old + "m4 outdated api-down since=5s", "delete Outdated m4"},
		{"unless it is the only one that was sound", one, "m1 outdated node-down since=5s; new degraded", "blocked BrokenMachine new"},
		{"a machine that awaits repair needs none", three, "m1 etcd-down awaiting since=5s; m2; m3", "delete Repair m1"},
		{"a machine that has not joined gets the join timeout", three, "m1 outdated nodeless age=1m; " + old, "wait Joining m1 +19m0s"},
		{"and its grace, in case its status was lost", three, "m1 outdated nodeless since=1m; " + old, "wait Grace m1 +4m0s"},

		{"the replacement comes before the second repair", three, "m1 api-down awaiting; m2", "create ScaleUp -"},
		{"nothing goes that cannot be replaced", with(listed("m1 m2 m3 x?"), func(c *controlPlane) { c.DeleteFirst = true }), "m1 outdated; " + old, "blocked EtcdMembership"},
		{"nor if another machine would take the replacement's place", listed("m1 m2 m3"), "m1 outdated api-down awaiting; " + old + "new nodeless", "blocked BrokenMachine new"},
		{"a surplus machine needs no replacement", listed("m1 m2 m3 m4 x?"), "m1; m2; m3; m4", "delete ScaleDown m1"},
		{"with external etcd, it is servers that count", with(external, func(c *controlPlane) { c.Replicas = 4 }), "m1 degraded awaiting; m2; m3", "create ScaleUp -"},

		{"no voter goes beside a reboot", deleteFirst, "m1 outdated repairing; " + old, "wait Repairing m1"},
		{"not even for a repair", controlPlane{Replicas: 5}, "m1 awaiting; m2; m3; m4; m5 updating", "wait Updating m5"},
		{"nor one that looks dead, since it may still vote", three, "m1 dead awaiting; m2; m3 repairing", "wait Repairing m3"},
		{"a wait for a restart says when time would end it", retried(3, 1, 15*time.Minute), "m1 dead awaiting; m2; m3 updating", "wait Updating m3 +5m0s"},

		{"a new machine that failed its check keeps the old ones", three, "m1 outdated; " + old + "new check-failed", "blocked BrokenMachine new"},
		{"and stops the surge", three, old + "new check-failed", "blocked BrokenMachine new"},
		{"unless it is exempt", three, "m1 outdated; " + old + "new check-failed exempt", "delete Outdated m1"},

		{"a moved machine is not a failed first one", neverServed, "m1 outdated nodeless age=10s", "wait Joining m1 +19m50s"},
		{"nor are several", neverServed, "m1 outdated nodeless; m2 outdated nodeless", "blocked NothingServing m1 m2"},
		{"nor one beside a running etcd", with(listed("m1"), func(c *controlPlane) { c.NeverInitialized = true }), "m1 nodeless awaiting", "blocked NothingServing m1"},

		{"an unobservable machine blocks even a repair", three, "m1 dead awaiting; m2; m3 unobservable", "blocked Unobservable m3"},
		{"an alarm blocks a rollout", alarmed, "m1 outdated; m2 outdated etcd-down; m3", "blocked EtcdAlarm"},
		{"also without a member list", controlPlane{Replicas: 1, EtcdAlarm: "CORRUPT"}, "m1 outdated", "blocked EtcdAlarm"},
		{"but not with external etcd", with(alarmed, func(c *controlPlane) { c.Topology = machine.ExternalEtcd }), "m1; m2; m3", "none Settled"},
		{"a failed fetch of the member list blocks", with(three, requireMembers), "m1; m2; m3; m4", "blocked NoMemberList"},
		{"but there is none before the first machine", with(neverServed, requireMembers), "", "create FirstMachine -"},
		{"nor while that starts", with(neverServed, requireMembers), "m1 nodeless age=1m", "wait Joining m1 +19m0s"},
		{"a stray member is not settled", listed("m1 m2 m3 x"), "m1; m2; m3", "none Degraded"},
		{"nor is a machine without a vote", listed("m1 m2 m3?"), "m1; m2; m3", "none Degraded m3"},
	})
}

func TestRestoreIsAdvisedOnlyForKnownFailures(t *testing.T) {
	for machines, advised := range map[string]bool{
		"m1 outdated; m2 dead; m3 dead":                            false,
		"m1 outdated dead; m2 dead; m3 dead":                       false,
		"m1 outdated nodeless; m2 nodeless; m3 nodeless":           false,
		"m1 outdated; m2 dead; m3 etcd-down":                       false,
		"m1 outdated; m2 etcd-down; m3 etcd-down":                  true,
		"m1 outdated etcd-down; m2 etcd-down; m3 api-down no-etcd": true,
	} {
		step := explained(t, three, machines).Step
		require.Equal(t, rollout.Blocked, step.Action, machines)
		if advised {
			assert.Contains(t, step.Remedy(), "restore", machines)
		} else {
			assert.NotContains(t, step.Remedy(), "restore", machines)
		}
	}
}

// Someone asks for the repair of m1, and then m2 dies. The floor keeps m1 until m2 is replaced.
func TestRequestedRepairDoesNotStarveADeadWorker(t *testing.T) {
	plan := budgeted(rolling(3, 0, 0), 1)
	plan.Owned = sketch.Machines("m1 repair-requested awaiting; m2 node-down node-deleted; m3")
	report, err := health.Check{}.Judge(plan.Owned, now)
	require.NoError(t, err)
	admission, err := health.Repairs{Budgets: plan.Budgets}.Admit(report.Verdicts)
	require.NoError(t, err)
	for _, m := range admission.Started {
		m.AwaitingRepair = true
	}
	step, err := plan.Next(now)
	require.NoError(t, err)
	assert.Equal(t, "delete Repair m2", outcome(step))
}

// Every new machine works for a minute and is then marked for repair.
func TestRepairsNeverExceedTheRetryLimit(t *testing.T) {
	for _, c := range []struct {
		replicas int
		machines string
		fault    func(*machine.Snapshot)
		want     int // repairs, with two retries allowed
	}{
		{1, "m1 awaiting", func(*machine.Snapshot) {}, 3},
		{5, "m1; m2; m3; m4 dead awaiting; m5 dead awaiting", func(m *machine.Snapshot) { m.Etcd = machine.Unhealthy }, 6},
	} {
		for _, copyToEach := range []bool{true, false} {
			plan := retried(c.replicas, 0, 0)
			plan.Owned, plan.History = sketch.Machines(c.machines), map[string]health.Attempt{}
			repairs, copied := 0, false
			for at := now; at.Before(now.Add(50 * time.Minute)); at = at.Add(time.Minute) {
				step, err := plan.Next(at)
				require.NoError(t, err)
				switch step.Action {
				case rollout.Delete:
					repairs, copied, plan.LastAttempt = repairs+1, false, step.Attempt
					delete(plan.History, step.Machines[0].Name)
					plan.Owned = slices.DeleteFunc(plan.Owned, func(m *machine.Snapshot) bool { return m == step.Machines[0] })
				case rollout.Create:
					m := sketch.Machines(fmt.Sprint("new", at.Unix()))[0]
					if m.Created, plan.Owned = at, append(plan.Owned, m); copyToEach || !copied {
						plan.History[m.Name], copied = plan.LastAttempt, true
					}
				case rollout.None:
					for _, m := range filters.Select(plan.Owned, filters.YoungerThan(time.Hour, at)) {
						m.AwaitingRepair = true
						c.fault(m)
					}
				default:
				}
			}
			assert.Equal(t, c.want, repairs, "%d replicas, the record copied to each machine: %t", c.replicas, copyToEach)
		}
	}
}

// m1 was a second retry and has gone. The repair of m2, a first attempt, must not wipe out that count.
func TestSecondRepairKeepsTheCountOfTheFirst(t *testing.T) {
	attempt := func(last time.Duration, machines string) int {
		plan := controlPlane{Replicas: 5, LastAttempt: health.Attempt{Machine: "m1", At: ago(last), Retries: 2}}
		return explained(t, plan, machines).Step.Attempt.Retries
	}
	assert.Equal(t, 2, attempt(time.Minute, "m2 dead awaiting; m3; m4; m5"))
	assert.Zero(t, attempt(time.Hour, "m2 dead awaiting; m3; m4; m5"), "the series has ended")
	assert.Zero(t, attempt(time.Minute, "m2 dead awaiting outdated; m3; m4; m5"), "the configuration has changed")
	assert.Zero(t, attempt(time.Minute, "m2 dead awaiting; m3; m4; m5; new age=1s"), "the replacement has the count")
}

func TestTheMemberListDecidesWhoIsLive(t *testing.T) {
	heard := func(members string) controlPlane { return controlPlane{Replicas: 3, Members: sketch.Members(members)} }
	runControlPlane(t, []controlPlaneCase{
		{"a voter that has just died keeps another from going", heard("m1+ m2 m3+"), "m1; m2; m3 api-down awaiting", "blocked BrokenMachine m2"},
		{"and a new one from coming", heard("m1+ m2 m3+"), "m1 outdated; m2; m3", "blocked BrokenMachine m2"},
		{"it does not go for one missed answer", heard("m1 m2+ m3+"), "m1 outdated since=9h; m2; m3", "blocked Unobservable m1"},
		{"but a mark is obeyed", heard("m1 m2+ m3+"), "m1 awaiting; m2; m3", "delete Repair m1"},
		{"a stale bad status stops nothing", heard("m1+ m2+ m3+"), "m1 outdated; m2 etcd-unknown since=1h; m3", "create Replacement -"},
	})
}

func TestAPlansObservedSinceAppliesToItsCheck(t *testing.T) {
	back := func(plans, checks time.Duration) workers {
		return workers{Replicas: 2, ObservedSince: now.Add(-plans), Check: &health.Check{FailingFor: 5 * time.Minute, ObservedSince: now.Add(-checks)}}
	}
	runWorkers(t, []workersCase{
		{"the plan's", back(time.Minute, time.Hour), "m1; m2" + lost, "none Degraded m2 +4m0s"},
		{"or the check's, if that is later", back(time.Hour, 2*time.Minute), "m1; m2" + lost, "none Degraded m2 +3m0s"},
		{"for a start too", back(time.Minute, time.Hour), "m1; m2 nodeless age=1h", "none Degraded m2 +19m0s"},
	})
	runControlPlane(t, []controlPlaneCase{
		{"and for the grace", controlPlane{Replicas: 3, ObservedSince: now.Add(-time.Minute)}, "m1 outdated dead since=1h; m2; m3", "wait Grace m1 +4m0s"},
	})
}

func TestADeletionThatFailedUsesNoRetry(t *testing.T) {
	for retries := range 2 {
		plan := controlPlane{
			Owned: sketch.Machines("m1 api-down awaiting age=30m; m2 age=20m"), Replicas: 1,
			RetryLimits: health.RetryLimits{MaxRetries: &retries, RetryPeriod: time.Hour}, LastAttempt: health.Attempt{Machine: "m1", At: now.Add(-time.Minute), Retries: retries},
		}
		step, err := plan.Next(now)
		require.NoError(t, err)
		assert.Equal(t, health.Attempt{Machine: "m1", At: now, Retries: retries}, step.Attempt)

		plan.Owned[0].Created = now // another machine of that name
		step, err = plan.Next(now)
		require.NoError(t, err)
		assert.Equal(t, rollout.ReasonRetryLimit, step.Reason)
	}
}
