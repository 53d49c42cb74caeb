package main

import (
	"context"
	"errors"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// reconcile looks at the cluster, and asks for a step. It never waits for a machine.
// Call it again and again, also after an error: etcd refuses changes that come too soon.
func (c *controller) reconcile(ctx context.Context, want spec) (rollout.Step, error) {
	v, err := c.observe(ctx, want)
	if err != nil {
		return rollout.Step{}, err
	}
	step, err := c.plan(v, want).Next(v.now)
	if err != nil {
		return step, err
	}

	// A step is only stored. Later calls carry it out, so a restart loses nothing.
	v.Setbacks = step.Setbacks
	switch step.Action {
	case rollout.Create:
		if err := c.addRecord(v, step, want); err != nil {
			return step, err
		}
	case rollout.Delete:
		v.Machines[step.Machines[0].Name].DeletingSince = v.now
		if step.Repair {
			v.LastAttempt = step.Attempt
		}
	case rollout.Update:
		m := v.Machines[step.Subjects[0].Name]
		m.Quota, m.Updating, m.UpdatedAt = want.quota, true, v.now
	default:
		return step, c.carryOn(ctx, v)
	}
	return step, c.save(v.records, step.String())
}

func (c *controller) plan(v *view, want spec) rollout.ControlPlane {
	return rollout.ControlPlane{
		Owned: v.owned, Unowned: v.unowned, Replicas: want.replicas, Domains: zones,
		Members: v.members, RequireMembers: true, EtcdAlarm: v.alarm, NeverInitialized: !v.Served,
		Setbacks: v.Setbacks, LastAttempt: v.LastAttempt, History: v.history,
		InPlace:     func(m *machine.Snapshot) bool { return m.Version == want.image },
		DeleteFirst: want.noSpareHost,
		MinReady:    minReady, Grace: failingFor, JoinTimeout: joinTimeout, UpdateTimeout: joinTimeout,
		Check:       &health.Check{FailingFor: failingFor, ObservedSince: c.observedSince},
		RetryLimits: health.RetryLimits{MaxRetries: new(1)},
	}
}

// carryOn takes the work that is under way one write further.
func (c *controller) carryOn(ctx context.Context, v *view) error {
	quorum, err := health.ControlPlane{Owned: v.owned, Members: v.members}.Quorum(v.now)
	if err != nil || v.blind() {
		return err
	}
	if m := v.find(func(m *server) bool { return m.deleting() }); m != nil {
		return c.leave(ctx, v, m, quorum)
	}
	if m := v.find(func(m *server) bool { return m.Updating }); m != nil {
		return c.update(ctx, v, m, quorum)
	}
	if m := v.find(func(m *server) bool { return !m.Joined }); m != nil {
		return c.join(ctx, v, m)
	}
	return nil
}

// join adds a learner first. It has no vote, so quorum is safe if it never starts.
func (c *controller) join(ctx context.Context, v *view, m *server) error {
	switch {
	case m.member == nil && v.Served:
		return c.addLearner(ctx, v, m)
	case !m.host.launched:
		return c.launch(v, m)
	case m.member != nil && m.member.IsLearner && m.answers: // etcd checks that it has caught up, but not that it still runs
		return c.promote(ctx, v, m)
	}
	return nil
}

// leave keeps the member until the drain is over, and the host until the member is gone.
func (c *controller) leave(ctx context.Context, v *view, m *server, quorum health.Quorum) error {
	ruling, successor := quorum.MayLeave(m.Name), quorum.Successor(m.Name)
	switch {
	case !m.host.draining:
		return c.drain(m)
	case !m.host.drained:
		return nil
	case m.member == nil:
		return c.stop(v, m)
	case !ruling.Allowed: // another voter has failed during the drain
		return errors.New(ruling.String())
	case m.leads && successor != nil:
		return c.moveLeader(ctx, m, v.servers[successor.Name])
	}
	return c.removeMember(ctx, v, m)
}

// update restarts the member with its new settings. It keeps its vote and its data.
func (c *controller) update(ctx context.Context, v *view, m *server, quorum health.Quorum) error {
	ruling, successor := quorum.MayRestart(m.Name), quorum.Successor(m.Name)
	switch {
	case m.host.quota == m.Quota && m.Working:
		m.Updating, m.UpdatedAt = false, v.now
		return c.save(v.records, m.Name+" is updated")
	case m.host.quota == m.Quota: // it is still starting
		return nil
	case !ruling.Allowed && len(v.members) > 1: // DeleteFirst is the consent to restart the only one
		return errors.New(ruling.String())
	case m.leads && successor != nil:
		return c.moveLeader(ctx, m, v.servers[successor.Name])
	}
	return c.restart(m)
}
