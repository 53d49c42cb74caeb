package main

import (
	"context"
	"errors"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/machinepolicy/machinepolicy/machine"
)

// A probe is what one member says.
type probe struct {
	// status is healthy for a voter that a majority backs, and unhealthy for a member that says it
	// has no leader. Silence is unknown: the member may be dead, or only out of our reach.
	status  machine.Status
	live    bool // it has served a linearizable read
	answers bool
	leads   bool
	alarm   string
	list    []*pb.Member // if healthy
}

func (c *controller) probe(ctx context.Context, m *server) (p probe) {
	err := c.call(ctx, m, func(ctx context.Context, etcd *clientv3.Client) error {
		// The plain gRPC clients fail at once, where etcd's own would retry until the timeout.
		ctx, conn := clientv3.WithRequireLeader(ctx), etcd.ActiveConnection()
		// This read needs a majority. A member that is cut off from its peers still replies to the status call below.
		list, err := pb.NewClusterClient(conn).MemberList(ctx, &pb.MemberListRequest{Linearizable: true})
		if err != nil {
			return rpctypes.Error(err)
		}
		self := list.Header.MemberId
		if !slices.ContainsFunc(list.Members, func(m *pb.Member) bool { return m.ID == self }) {
			return rpctypes.ErrMemberNotFound // a removed member panics if it is asked for its status
		}
		p.live = true
		status, err := pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{})
		if err != nil {
			return rpctypes.Error(err)
		}
		p.list, p.leads = list.Members, status.Leader == self
		if status.Leader != 0 && len(status.Errors) > 0 {
			p.alarm = status.Errors[0]
		}
		return nil
	})
	switch {
	case err == nil:
		p.status, p.answers = machine.Healthy, true
	case errors.Is(err, rpctypes.Error(rpctypes.ErrGRPCNotSupportedForLearner)):
		p.status, p.answers = machine.Unreported, true
	case errors.Is(err, rpctypes.ErrNoLeader):
		p.status, p.answers = machine.Unhealthy, true
	default:
		p.status = machine.Unknown
	}
	return p
}
