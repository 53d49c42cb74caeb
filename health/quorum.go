package health

import (
	"cmp"
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
)

// A Quorum answers whether a control plane can lose or gain a machine now.
// Get one from [ControlPlane.Quorum]; the zero Quorum refuses everything.
//
// A majority of n voters is n/2 + 1. A machine that is deleting counts as
// neither serving, sound nor live.
type Quorum struct {
	machines    map[string]*machine.Snapshot
	topology    machine.Topology
	now         time.Time
	joinTimeout time.Duration

	serving, sound int
	live           int      // voters
	down, learners []string // the other members

	// Without a member list:
	doubtful int // voters counted as down only because they have not joined

	// With one:
	roles                    map[string]role // by machine name
	hasOrphan, hasLiveOrphan bool            // a voter with no machine
}

type role uint8

const (
	nonMember role = iota
	learner
	voter
)

func majority(voters int) int { return voters/2 + 1 }

// MayRemove rules on removing the named machine. It is allowed if
//
//   - a serving machine remains,
//   - the machine is not the last sound one, and
//   - the live voters are a majority both before and after.
//
// The last does not apply to a learner or a non-member, nor with external etcd.
//
// A machine that has not joined may still be a voter. Without a member list, one
// that is past the join timeout may go if the live voters are a majority of all
// the other machines. With a list, while some voter has no machine, a machine with
// no member is taken to be that voter if it has no node or reports a healthy member.
//
// Whoever removes a machine must remove its etcd member, if it has one, before the
// machine stops, even if it never got a node.
func (q Quorum) MayRemove(name string) Ruling {
	r := q.ruling()
	r.subject = name
	switch m := q.machines[name]; {
	case m == nil:
		r.Reason = ReasonUnknownMachine
	case q.serving == 0:
		r.Reason = ReasonNothingServing
	case q.serving == 1 && q.isServing(m):
		r.Reason = ReasonLastServing
	case q.sound == 1 && q.isSound(m):
		r.Reason = ReasonLastSound
	default:
		r.Reason, r.RecheckAt = q.vote(m)
	}
	r.Allowed = r.Reason == ReasonQuorumHolds || r.Reason == ReasonNoVoteNeeded
	return r
}

func (q Quorum) vote(m *machine.Snapshot) (_ Reason, recheckAt time.Time) {
	takesLiveVote := isLive(m)
	switch {
	case q.isVoter(m):
	case q.hasOrphan && q.roles[m.Name] == nonMember && (!m.Joined || m.Etcd == machine.Healthy):
		takesLiveVote = q.hasLiveOrphan
	default:
		return ReasonNoVoteNeeded, time.Time{}
	}
	voters, liveAfter := q.live+len(q.down), q.live
	if takesLiveVote {
		liveAfter--
	}
	before, after := q.live >= majority(voters), liveAfter >= majority(voters-1)
	if !before && after && q.roles == nil && !m.Joined {
		// If it is no voter, or a live one, quorum holds. If it is a dead one, there is none to lose.
		if deadline := m.Created.Add(q.joinTimeout); q.now.Before(deadline) {
			return ReasonQuorumUnprovable, deadline
		}
		before = true
	}
	switch {
	case before && after:
		return ReasonQuorumHolds, time.Time{}
	case before:
		return ReasonQuorumAtRisk, time.Time{}
	case q.live+q.doubtful >= majority(voters):
		return ReasonQuorumUnprovable, time.Time{}
	}
	return ReasonQuorumLost, time.Time{}
}

// MayAdd rules on adding a machine. It is allowed if a machine is serving and,
// unless etcd is external, every voter is live and there is no learner. Up to
// 3.5.29 and 3.6.10, etcd refuses a new member while a voter is unreachable, and
// by default every version allows one learner at a time.
func (q Quorum) MayAdd() Ruling {
	r := q.ruling()
	r.adding = true
	switch {
	case q.serving == 0:
		r.Reason = ReasonNothingServing
	case q.topology == machine.ExternalEtcd:
		r.Allowed, r.Reason = true, ReasonNoVoteNeeded
	case q.live+q.doubtful < majority(r.voters):
		r.Reason = ReasonQuorumLost
	case len(q.down) > 0:
		r.Reason = ReasonVoterDown
	case len(q.learners) > 0:
		r.Reason, r.culprits = ReasonLearner, q.learners
	default:
		r.Allowed, r.Reason = true, ReasonQuorumHolds
	}
	return r
}

// Successor returns the machine to hand etcd leadership to before the named one
// goes. Of the other serving voters it prefers a sound one, then an up-to-date
// one, then the newest, then the first by name. It is nil if there is none, as
// with external etcd.
func (q Quorum) Successor(victim string) *machine.Snapshot {
	var best *machine.Snapshot
	for name, m := range q.machines {
		if name != victim && q.isVoter(m) && q.isServing(m) && (best == nil || q.leadsBefore(m, best)) {
			best = m
		}
	}
	return best
}

func (q Quorum) leadsBefore(a, b *machine.Snapshot) bool {
	switch {
	case q.isSound(a) != q.isSound(b):
		return q.isSound(a)
	case a.Outdated != b.Outdated:
		return b.Outdated
	}
	return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Name, b.Name)) < 0
}

func (q Quorum) isVoter(m *machine.Snapshot) bool {
	return q.topology != machine.ExternalEtcd && (q.roles == nil || q.roles[m.Name] == voter)
}

func (q Quorum) isServing(m *machine.Snapshot) bool {
	return !m.Deleting && m.Grade(q.topology) >= machine.Serving
}

func (q Quorum) isSound(m *machine.Snapshot) bool {
	return !m.Deleting && m.Grade(q.topology) == machine.Sound
}

func (q Quorum) ruling() Ruling {
	return Ruling{live: q.live, voters: q.live + len(q.down), culprits: q.down}
}
