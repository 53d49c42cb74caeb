package main

import (
	"cmp"
	"context"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// This file has the controller's writes to etcd and to the hosts.

func (c *controller) addLearner(ctx context.Context, v *view, m *server) error {
	return c.did("add "+m.Name+" as a learner", c.call(ctx, v.contact, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.MemberAddAsLearner(ctx, []string{m.PeerURL})
		return err
	}))
}

func (c *controller) promote(ctx context.Context, v *view, m *server) error {
	return c.did("promote "+m.Name, c.call(ctx, v.contact, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.MemberPromote(ctx, m.member.ID)
		return err
	}))
}

// moveLeader asks the leader itself, because no other member passes this request on.
func (c *controller) moveLeader(ctx context.Context, from, to *server) error {
	return c.did("move the leader from "+from.Name+" to "+to.Name, c.call(ctx, from, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.MoveLeader(ctx, to.member.ID)
		return err
	}))
}

func (c *controller) removeMember(ctx context.Context, v *view, m *server) error {
	return c.did("remove the member of "+m.Name, c.call(ctx, v.contact, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.MemberRemove(ctx, m.member.ID)
		return err
	}))
}

// launch starts a new member. With no peers, it founds a cluster.
func (c *controller) launch(v *view, m *server) error {
	var peers []string
	for _, s := range v.servers {
		if s != m && s.member != nil {
			peers = append(peers, s.Name+"="+s.PeerURL)
		}
	}
	return c.did("start "+m.Name, c.hosts.launch(m.Name, m.Quota, peers))
}

func (c *controller) restart(m *server) error {
	return c.did("restart "+m.Name, c.hosts.restart(m.Name, m.Quota))
}

func (c *controller) drain(m *server) error {
	return c.did("drain "+m.Name, c.hosts.drain(m.Name))
}

// stop destroys the host. The next call finds it gone, and only then drops the record.
func (c *controller) stop(v *view, m *server) error {
	if m.host.launched {
		return c.did("stop "+m.Name, c.hosts.destroy(m.Name))
	}
	delete(v.Machines, m.Name)
	return c.save(v.records, m.Name+" is gone")
}

// did reports a write that was made, or names one that failed.
func (c *controller) did(write string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", write, err)
	}
	c.report(write)
	return nil
}

func (c *controller) call(ctx context.Context, m *server, request func(context.Context, *clientv3.Client) error) error {
	return call(ctx, cmp.Or(c.detours[m.Name], m.ClientURL), request)
}

// call talks to the one member at url, for at most requestTimeout.
func call(ctx context.Context, url string, request func(context.Context, *clientv3.Client) error) error {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{url}, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	defer etcd.Close() //nolint:errcheck // the request is over
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx, etcd)
}
