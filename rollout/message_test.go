package rollout_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

func TestSentences(t *testing.T) {
	say := func(step rollout.Step, err error) string {
		require.NoError(t, err)
		return strings.TrimSpace(step.String() + " " + step.Remedy())
	}
	cp := func(plan controlPlane, machines string) string {
		plan.Owned = sketch.Machines(machines)
		return say(plan.Next(now))
	}
	w := func(plan workers, machines string) string {
		plan.Owned = sketch.Machines(machines)
		return say(plan.Next(now))
	}
	const mendMembers = "Check that members are named after nodes, promote or remove learners, and remove etcd members that have no machine."
	silent := controlPlane{Replicas: 3, Owned: append(sketch.Machines("m2; m3"), &machine.Snapshot{Name: "m1", Joined: true})}

	for _, c := range [][2]string{
		{cp(three, ""), "Blocked because there is no machine, and NeverInitialized is not set. If this control plane is new, set NeverInitialized. If it has served, find its machines or restore it from a backup."},
		{cp(neverServed, ""), "Create the first machine: the pool has 0 and wants 3."},
		{cp(one, "m1 outdated"), "Create 1 machine toward replacing m1."},
		{w(zoned(rolling(5, 0, 0)), "m1 in=a"), "Create 4 machines in a, b and c: the pool has 1 and wants 5."},
		{cp(three, "m1; m2; m3 etcd-down awaiting"), "Delete m3 (awaiting repair, etcd member unhealthy) as a repair."},
		{cp(one, "m1 outdated; m2"), "Delete m1 (outdated) to advance the rollout."},
		{w(rolling(1, 0, 0), "m0 deleting; m1; m2 no-etcd; m3"), "Delete m1 and m2: the pool has 3 and wants 1."},
		{cp(one, "m1 deleting=1m"), "Waiting for the deletion of m1 to finish."},
		{cp(one, "m1 updating"), "Waiting for the in-place update of m1 to finish. If the update of m1 hangs, check the updater, or delete the machine by hand."},
		{cp(one, "m1 repairing"), "Waiting for the in-place repair of m1 to finish. If the repair of m1 hangs, cancel it, so that the machine can be replaced."},
		{cp(three, "m1 outdated etcd-down since=1m; m2; m3"), "Waiting for m1 (outdated, etcd member unhealthy) to recover, until 2026-06-01T00:04:00Z."},
		{cp(one, "m1 unobservable"), "Blocked because the controller cannot see m1: its connection may be down. Check the controller's connection to the cluster."},
		{cp(controlPlane{EtcdAlarm: "NO\nSPACE"}, "m1"), `Blocked because etcd has raised the alarm "NO\nSPACE". Fix the cause, then run etcdctl alarm disarm. Deleting a machine does not clear an alarm.`},
		{cp(controlPlane{RequireMembers: true}, "m1"), "Blocked because etcd's member list is required, and is empty. Check the controller's connection to etcd."},
		{cp(listed("m1 m2 m3 x"), "m1; m2; m3"), "Nothing to do, but etcd's voters do not match the machines."},
		{cp(retried(1, 0, 15*time.Minute), "m1 awaiting"), "Waiting for the retry period to end at 2026-06-01T00:05:00Z before repairing m1 (awaiting repair)."},
		{cp(one, "m1 nodeless age=5m"), "Waiting for m1 (not joined) to become healthy, until 2026-06-01T00:15:00Z. If m1 cannot recover, correct the spec or have a health check ask for a repair."},
		{w(rolling(1, 0, 0), "m1 nodeless age=5m"), "Waiting for m1 (not joined) to become available, until 2026-06-01T00:15:00Z. If m1 cannot recover, correct the spec or have a health check ask for a repair."},
		{cp(one, "m1 outdated; m2 api-down"), "Blocked by m2 (API server unhealthy), which nothing is repairing. Fix m2, have a health check ask for a repair, or correct the spec if that is the cause."},
		{cp(retried(1, 2, 0), "m1 awaiting"), "Blocked by m1 (awaiting repair): the repair retries are used up. Correct the spec, so that m1 becomes outdated, raise the retry limit, or wait out the minimum healthy period."},
		{cp(three, "m1 api-down"), "Blocked because no machine is serving: m1 (API server unhealthy). Check that the statuses are current. If they are, bring an API server and its etcd member back by hand."},
		{cp(three, "m1; m2 dead"), "A machine may not be added: etcd has 1 of 2 voters up (m2 is down), so it has no quorum. Check that the statuses are current. If they are, bring a majority of etcd members back by hand."},
		{cp(listed("m1 m2?"), "m1; m2 age=5m"), "Waiting for m2 to become a healthy etcd voter, until 2026-06-01T00:15:00Z. If m2 cannot recover, correct the spec or have a health check ask for a repair."},
		{cp(listed("m1 m2?"), "m1; m2"), "Blocked by m2, which etcd does not list as a voter. " + mendMembers},
		{cp(listed("m1 m2 m3 m4 x y z"), "m1; m2; m3; m4"), "m4 may not be removed: etcd has 4 of 7 voters up (x, y and z are down), so it would lose its quorum. " + mendMembers},
		{cp(listed("m1 m2 x"), "m1; m2"), "A machine may not be added: etcd has 2 of 3 voters up (x is down), and every voter must be up before one is added. " + mendMembers},
		{cp(listed("x"), ""), "Blocked because etcd has members, but the pool has no machine. " + mendMembers},
		{cp(controlPlane{}, "m1"), "Blocked because Replicas is zero, and the last machine is never deleted. Set Replicas, or tear the control plane down."},
		{cp(controlPlane{Unowned: sketch.Machines("x")}, ""), "Blocked by x, which the control plane does not own. Adopt or delete x."},
		{w(rolling(0, 0, 0), "m1 protected"), "Blocked by the protection on m1. Lift the protection from m1, or delete by hand."},
		{w(budgeted(rolling(1, 1, 0), 0), "m1 outdated; m2 node-down awaiting"), "The repair of m2 is deferred: budget shared allows 0 at once, and has 0 under way. Raise the budget, let the other disruptions under it finish, or fix the machines that are down."},
		{cp(one, "m1 deleting=2h"), "Blocked because the deletion of m1 is taking too long. Find what delays the deletion of m1, such as a pod disruption budget, a hook or a finalizer."},
		{w(workers{Replicas: 1, Capacity: room{"": 0}}, ""), "Blocked because no failure domain has room for another machine. Add capacity to a failure domain, or let the plan delete first if that frees a host."},
		{w(workers{Replicas: 1, CannotCreate: "the quota\nis used up."}, ""), `Blocked because no machine can be created: the quota\nis used up. Remove that cause, or wait until it passes.`},
		{cp(controlPlane{Replicas: 1, MinReady: time.Hour}, "m1 outdated; m2 since=1m"), "Waiting for m2 to have worked for long enough, until 2026-06-01T00:59:00Z."},
		{w(workers{Replicas: 1, Budgets: freeze(health.KindRollout)}, "m1 outdated"), "The replacement of m1 is deferred: budget night allows 0 at once, and has 0 under way; it applies until 2026-06-01T06:00:00Z."},
		{cp(one, "m1"), "Nothing to do: the pool has 1 and wants 1."},
		{say(silent.Next(now)), "Nothing to do, but all is not well with m1 (API server unreported, etcd member unreported)."},
		{cp(external, "m1; m2; m3 no-etcd degraded"), "Nothing to do, but all is not well with m3 (components unhealthy)."},
		{w(budgeted(rolling(1, 0, 0), 0), "m1 awaiting"), "The repair of m1 is deferred: budget shared allows 0 at once, and has 0 under way. Raise the budget, or fix or delete the machines that use its slots."},
		{cp(controlPlane{Paused: true}, ""), "Nothing is done while paused."},
		{cp(controlPlane{Deleting: true}, ""), "Nothing is done while the owner is being deleted."},
		{say(rollout.Step{}, nil), "Nothing was decided."},
		{say(rollout.Step{Action: rollout.Create}, nil), "Create 0 machines: the pool has 0 and wants 0."},
		{fmt.Sprint(rollout.Action(9)), "Action(9)"},
	} {
		assert.Equal(t, c[1], c[0])
	}
}

func TestBlockedStepGivesItsErrorAsTheCause(t *testing.T) {
	step := rollout.Step{Action: rollout.Blocked, Reason: rollout.ReasonNoMemberList, Err: errors.New("etcd said:\nno {names}")}
	assert.Equal(t, `Blocked because etcd said:\nno {names}.`, step.String())
}
