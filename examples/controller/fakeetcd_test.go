package main

import (
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// A fakeEtcd stands for the workload cluster's etcd. A member has its Machine's name.
type fakeEtcd struct {
	mutex      sync.Mutex
	isLive     map[string]bool
	successors map[string]string // by the member that has left
	refusal    error             // of every removal
}

func newFakeEtcd() *fakeEtcd {
	return &fakeEtcd{isLive: map[string]bool{}, successors: map[string]string{}}
}

func (e *fakeEtcd) locked(do func()) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	do()
}

func (e *fakeEtcd) add(name string)              { e.setLive(name, true) }
func (e *fakeEtcd) setLive(name string, is bool) { e.locked(func() { e.isLive[name] = is }) }
func (e *fakeEtcd) refuseRemovals(refusal error) { e.locked(func() { e.refusal = refusal }) }

func (e *fakeEtcd) names() (names []string) {
	e.locked(func() { names = slices.Sorted(maps.Keys(e.isLive)) })
	return names
}

func (e *fakeEtcd) successorOf(name string) (successor string) {
	e.locked(func() { successor = e.successors[name] })
	return successor
}

func (e *fakeEtcd) memberList(_ context.Context, m *clusterv1.Machine) (*pb.MemberListResponse, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if !e.isLive[m.Name] {
		return nil, errors.New("the member does not answer")
	}
	id := func(name string) uint64 { return uint64(crc32.ChecksumIEEE([]byte(name))) }
	answer := &pb.MemberListResponse{Header: &pb.ResponseHeader{MemberId: id(m.Name)}}
	for name := range e.isLive {
		answer.Members = append(answer.Members, &pb.Member{ID: id(name), Name: name})
	}
	return answer, nil
}

func (e *fakeEtcd) remove(_ context.Context, m *clusterv1.Machine, successor string) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.refusal == nil {
		delete(e.isLive, m.Name)
		e.successors[m.Name] = successor
	}
	return e.refusal
}
