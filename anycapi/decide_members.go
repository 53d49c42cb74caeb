package anycapi

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// controlPlaneDraft fetches the member list, if the plan would be blocked for want of it.
func controlPlaneDraft(plan rollout.ControlPlane, now time.Time, hook func() ([]health.Member, error)) draft {
	members := sync.OnceValues(func() ([]health.Member, error) { return memberList(plan, hook) })
	p := draft{
		inPlace: plan.InPlace, setbacks: plan.Setbacks, isShort: len(plan.Owned) < plan.Replicas,
		mayLeave: func(name string) (string, error) { return mayLeave(plan, name, now, members) },
	}
	if !plan.Fixed && len(plan.Owned) > 1 {
		p.mustGo = failsByItself(now.Add(-state.Grace))
	}

	completed := plan
	completed.RequireMembers = true
	if step, _ := completed.Next(now); step.Reason == rollout.ReasonNoMemberList { // the next plan reports any error
		completed.Members, p.noMembers = members()
	}
	completed.RequireMembers = plan.RequireMembers || p.noMembers != nil
	p.plan = func(inPlace filters.Func) rollout.Plan { completed.InPlace = inPlace; return completed }
	return p
}

// memberList returns no list with an error, since a part of one would give a false quorum.
func memberList(plan rollout.ControlPlane, hook func() ([]health.Member, error)) ([]health.Member, error) {
	switch {
	case len(plan.Members) > 0, plan.Topology == machine.ExternalEtcd, hook == nil && !plan.RequireMembers:
		return plan.Members, nil
	case hook == nil:
		return nil, errors.New("etcd's member list is required, and Hooks.Members is nil")
	}
	members, err := hook()
	switch {
	case err != nil:
		return nil, fmt.Errorf("etcd's member list could not be fetched: %w", err)
	case len(members) == 0 && plan.RequireMembers:
		return nil, errors.New("etcd's member list is required, and Hooks.Members gave no members")
	}
	return members, nil
}

// MayLeave says whether the etcd member of the named Machine may be removed, now that the Machine is deleting and
// its drain is over. If the error is nil, hand etcd's leadership to the successor, and remove the member.
// The successor is a Machine's name, or blank if there is none. Otherwise keep the member, and decide again later.
//
// It fetches the member list, unless Decide has. Then it asks [health.Quorum.MayLeave] and [health.Quorum.Successor],
// at the time of the decision. A first machine that never served may leave with no list.
//
// It is an error if quorum refuses, if the list is missing, or if the owner is paused.
// So is a name that is not of one of the control plane's deleting Machines.
func (d Decision) MayLeave(name string) (successor string, err error) {
	if d.mayLeave == nil {
		return "", failf("the decision is not for a control plane")
	}
	if !d.isDeleting(name) {
		return "", failf("the control plane has no deleting Machine named %q", name)
	}
	if successor, err = d.mayLeave(name); err != nil {
		return "", failf("%w", err)
	}
	return successor, nil
}

func (d Decision) isDeleting(name string) bool {
	r, ok := d.ranks[name]
	return ok && filters.Deleting(r.Machine)
}

func mayLeave(plan rollout.ControlPlane, name string, now time.Time, list func() ([]health.Member, error)) (string, error) {
	if plan.Paused {
		return "", errors.New("the control plane is paused")
	}
	if plan.NeverInitialized && len(plan.Members) == 0 && !slices.ContainsFunc(plan.Owned, filters.Joined) {
		return "", nil
	}
	members, err := list()
	if err != nil {
		return "", err
	}
	quorum, err := health.ControlPlane{Owned: plan.Owned, Topology: plan.Topology, Members: members, JoinTimeout: plan.JoinTimeout}.Quorum(now)
	if err != nil {
		return "", err
	}
	if ruling := quorum.MayLeave(name); !ruling.Allowed {
		return "", errors.New(ruling.String())
	}
	if successor := quorum.Successor(name); successor != nil {
		return successor.Name, nil
	}
	return "", nil
}
