package main

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A server is all that one look found out about a machine.
type server struct {
	*record
	probe
	host   hostState
	member *pb.Member // nil if etcd does not list it
}

// A view is the cluster at one moment. Nothing in it comes from a cache.
type view struct {
	*records
	now     time.Time
	servers map[string]*server
	contact *server // a healthy voter that is not deleting, to send requests to

	// For the plan:
	owned, unowned []*machine.Snapshot
	members        []health.Member
	history        map[string]health.Attempt
	alarm          string
}

// blind reports that there is a cluster, but that no member list could be fetched.
func (v *view) blind() bool { return v.Served && v.contact == nil }

// oldestFirst returns the servers in the order of their creation.
func (v *view) oldestFirst() []*server {
	return slices.SortedFunc(maps.Values(v.servers), func(a, b *server) int { return a.Created.Compare(b.Created) })
}

// find returns the oldest server that matches, or nil.
func (v *view) find(match func(*server) bool) *server {
	for _, m := range v.oldestFirst() {
		if match(m) {
			return m
		}
	}
	return nil
}

// observe reads the records, the hosts and etcd. It stores each change of health.
func (c *controller) observe(ctx context.Context, want spec) (*view, error) {
	stored, err := c.load()
	if err != nil {
		return nil, err
	}
	v := &view{records: stored, servers: map[string]*server{}, history: map[string]health.Attempt{}}
	hosts := c.hosts.list()
	var probes sync.WaitGroup
	for name, r := range v.Machines {
		m := &server{record: r, host: hosts[name]}
		v.servers[name] = m
		probes.Go(func() { m.probe = c.probe(ctx, m) })
	}
	probes.Wait()
	v.now = time.Now()

	if v.contact = v.find(func(m *server) bool { return m.status == machine.Healthy && !m.deleting() }); v.contact != nil {
		v.alarm = v.contact.alarm
		v.matchMembers(v.contact.list)
	}
	if v.blind() {
		c.observedSince = v.now
	}
	unobservable := v.Served && v.find(func(m *server) bool { return m.answers }) == nil
	for _, m := range v.oldestFirst() {
		if err := c.noteHealth(v, m); err != nil {
			return nil, err
		}
		snapshot := m.snapshot(want)
		snapshot.Unobservable = unobservable
		v.owned, v.history[m.Name] = append(v.owned, snapshot), m.Attempt
	}
	// If the records are lost, these hosts keep the plan from founding a second cluster.
	for name, h := range hosts {
		if h.launched && v.Machines[name] == nil {
			v.unowned = append(v.unowned, &machine.Snapshot{Name: name})
		}
	}
	return v, nil
}

// matchMembers goes by the peer URL, because a member has no name until it has started.
func (v *view) matchMembers(list []*pb.Member) {
	for _, member := range list {
		entry := health.Member{NodeName: member.Name, Learner: member.IsLearner}
		if m := v.find(func(m *server) bool { return slices.Contains(member.PeerURLs, m.PeerURL) }); m != nil {
			m.member, entry.NodeName, entry.Live = member, m.Name, m.live
		}
		v.members = append(v.members, entry)
	}
}

// noteHealth stores when a machine began to work, or to fail.
func (c *controller) noteHealth(v *view, m *server) error {
	working := m.status == machine.Healthy
	if working == m.Working || m.deleting() {
		return nil
	}
	m.Working, m.Since = working, v.now
	if !working {
		return c.save(v.records, m.Name+" is "+m.status.String())
	}
	m.Joined, v.Served = true, true
	return c.save(v.records, m.Name+" works")
}

func (m *server) snapshot(want spec) *machine.Snapshot {
	s := &machine.Snapshot{
		Name: m.Name, NodeName: m.Name, FailureDomain: m.Zone, Version: m.Image, Created: m.Created,
		Joined: m.Joined, Outdated: m.Image != want.image || m.Quota != want.quota,
		Deleting: m.deleting(), DeletingSince: m.DeletingSince, Updating: m.Updating, UpdatedAt: m.UpdatedAt,
	}
	if m.Joined {
		// Etcd is the only server here, so it stands for the API server too.
		s.Etcd, s.APIServer, s.Since = m.status, m.status, m.Since
	}
	if m.leads {
		s.Cost = 1 // the leader goes last
	}
	return s
}
