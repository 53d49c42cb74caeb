package main

import (
	"context"
	"errors"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/collections"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/machinepolicy/machinepolicy/health"
)

// etcdHook keeps a deleted Machine running until its etcd member has left.
const etcdHook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/etcd-member"

// yourMemberList must call clientv3's MemberList on this Machine's member alone, with a short timeout.
// That read is linearizable. Reach the member as you can, such as by a port-forward to its pod.
func yourMemberList(context.Context, *clusterv1.Machine) (*pb.MemberListResponse, error) {
	return nil, errors.New("yourMemberList is not written yet: see askMember in examples/reboot")
}

// yourRemoveMember must hand leadership to the successor, if any, and remove the Machine's member, if any.
func yourRemoveMember(context.Context, *clusterv1.Machine, string) error {
	return errors.New("yourRemoveMember is not written yet: see examples/etcd")
}

// members asks each member, because only its own answer proves that it is live.
func (r *reconciler) members(ctx context.Context, v *view) (members []health.Member, failure error) {
	var list []*pb.Member
	live := map[uint64]bool{}
	for _, m := range v.owned.SortedByCreationTimestamp() {
		if answer, err := r.memberList(ctx, m); err == nil {
			list, live[answer.Header.MemberId], failure = answer.Members, true, nil
		} else if list == nil {
			failure = err // it matters only if no member answers
		}
	}
	for _, m := range list {
		members = append(members, health.Member{NodeName: m.Name, Learner: m.IsLearner, Live: live[m.ID]})
	}
	return members, failure
}

// drained returns the Machines whose deletion has got as far as our hook.
func (v *view) drained() []*clusterv1.Machine {
	return v.owned.Filter(collections.HasAnnotationKey(etcdHook), func(m *clusterv1.Machine) bool {
		return v.isActive() && conditions.GetReason(m, clusterv1.MachineDeletingCondition) == clusterv1.MachineDeletingWaitingForPreTerminateHookReason
	}).SortedByDeletionTimestamp()
}

// leave lets one drained Machine go, since a second needs a new member list. Quorum
// allowed each deletion when it began, but another member may have died during the drain.
func (r *reconciler) leave(ctx context.Context, v *view) (refusals error) {
	for _, m := range v.drained() {
		successor, err := v.MayLeave(m.Name)
		if err != nil {
			refusals = errors.Join(refusals, err)
			continue
		}
		if err := r.removeMember(ctx, m, successor); err != nil {
			return err
		}
		patch := client.MergeFrom(m.DeepCopy())
		delete(m.Annotations, etcdHook)
		return r.client.Patch(ctx, m, patch)
	}
	return refusals
}
