package main

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// An etcdReport is what etcd says of itself. It is zero if no member answered.
type etcdReport struct {
	members []health.Member // a member with no Node has a vote too
	leader  string
}

func (r etcdReport) status(name string) machine.Status {
	switch {
	case len(r.members) == 0:
		return machine.Unreported
	case slices.ContainsFunc(r.members, func(m health.Member) bool { return m.NodeName == name && m.Live }):
		return machine.Healthy
	}
	return machine.Unknown // it may be dead, or only out of our reach
}

// etcdProbe asks each endpoint alone. One client for all would hide a dead member behind a live one.
func etcdProbe(endpoints []string, tlsConfig *tls.Config, log *slog.Logger) func(context.Context) etcdReport {
	return func(ctx context.Context) (r etcdReport) {
		live, alarms := map[uint64]bool{}, map[uint64]string{}
		for _, endpoint := range endpoints {
			list, self, status, err := askMember(ctx, endpoint, tlsConfig)
			if err != nil {
				log.Warn("The etcd member has not served a read.", "endpoint", endpoint, "error", err)
				continue
			}
			live[self.ID] = true
			if status.Leader == self.ID {
				r.leader = self.Name
			}
			if len(status.Errors) > 0 {
				alarms[self.ID] = status.Errors[0]
			}
			r.members = nil // the newest list wins
			for _, m := range list {
				r.members = append(r.members, health.Member{NodeName: m.Name, Learner: m.IsLearner, Live: live[m.ID], Alarm: alarms[m.ID]})
			}
		}
		return r
	}
}

func askMember(ctx context.Context, endpoint string, tlsConfig *tls.Config) (list []*pb.Member, self *pb.Member, status *clientv3.StatusResponse, err error) {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, TLS: tlsConfig, Logger: zap.NewNop()})
	if err != nil {
		return nil, nil, nil, err
	}
	defer etcd.Close() //nolint:errcheck // the requests are over
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	// This read is linearizable: the member can serve it only while a majority backs it.
	answer, err := etcd.MemberList(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	i := slices.IndexFunc(answer.Members, func(m *pb.Member) bool { return m.ID == answer.Header.MemberId })
	if i < 0 {
		return nil, nil, nil, errors.New("it has been removed from the cluster")
	}
	status, err = etcd.Status(ctx, endpoint)
	return answer.Members, answer.Members[i], status, err
}
