package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Quorum answers whether a control plane can lose or gain a machine now.
// Get one from [ControlPlane.Quorum]; the zero Quorum refuses everything.
//
// A voter is an etcd member that votes. It is live if its machine's Etcd status is
// healthy. A majority of n voters is n/2 + 1. For serving and sound, see [machine.Grade].
//
// A machine that is deleting or unobservable is neither live, serving nor sound.
// One that is updating or under repair is restarting: it may stop at any moment.
type Quorum struct {
	machines    map[string]*machine.Snapshot
	topology    machine.Topology
	now         time.Time
	joinTimeout time.Duration

	serving, sound headcount
	live           int      // voters
	restarting     []string // those of them that may stop at any moment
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

// MayRemove says whether the named machine may be removed now.
//
// Say etcd has voters a, b and c, and c is down. Removing c leaves 2 live of 2, so
// c may go. Removing a leaves 1 live of 2, which is no majority, so a must stay.
//
// A machine may be removed if all of these are true:
//
//   - Another machine is serving.
//   - It is not the last sound machine.
//   - The live voters are a majority now, and after the removal. Etcd needs the
//     first to agree to the removal, and the second to keep working.
//
// The last rule does not apply to a machine without a vote, nor with external etcd.
// Others that are restarting count as down, unless the machine itself is known to be down.
//
// A machine that has not joined may still be a voter, because etcd starts before
// the node appears:
//
//   - Without a member list, it may go after the join timeout, if the live voters
//     are a majority of all the other machines.
//   - With a list, some voter may match no machine. A machine that matches no member
//     is taken to be that voter, if it has no node or reports a healthy member.
//
// So always remove a machine's etcd member, even if the machine never got a node.
func (q Quorum) MayRemove(name string) Ruling {
	r := q.ruling()
	r.subject = name
	switch m := q.machines[name]; {
	case m == nil:
		r.Reason = ReasonUnknownMachine
	case q.serving.all == 0:
		r.Reason = ReasonNothingServing
	case q.isServing(m) && q.serving.needs(m):
		r.Reason = ReasonLastServing
	case q.isSound(m) && q.sound.needs(m):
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
	if takesLiveVote && !slices.Contains(q.restarting, m.Name) {
		liveAfter--
	}
	// Removing a voter that is known to be dead can only help, so no restart stands in its way.
	if takesLiveVote || !m.Joined && q.roles == nil {
		liveAfter -= len(q.restarting)
	}
	before, after := q.live >= majority(voters), liveAfter >= majority(voters-1)
	if !before && after && q.roles == nil && !m.Joined {
		// If it is no voter, or a live one, quorum is kept. If it is a dead one, there is none to lose.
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

// MayAdd says whether a machine may be added now.
//
// Say etcd has voters a, b and c, and c is down. A fourth voter that fails to start
// would leave 2 live of 4, which is no majority. So c must be removed first.
//
// A machine may be added if some machine is serving. Unless etcd is external, every
// voter must also be live and not restarting, and there must be no learner. Etcd up
// to 3.6.10 refuses a new member while any voter is unreachable, and by default etcd
// allows one learner at a time.
func (q Quorum) MayAdd() Ruling {
	r := q.ruling()
	r.adding = true
	switch {
	case q.serving.all == 0:
		r.Reason = ReasonNothingServing
	case q.topology == machine.ExternalEtcd:
		r.Allowed, r.Reason = true, ReasonNoVoteNeeded
	case q.live+q.doubtful < majority(r.voters):
		r.Reason = ReasonQuorumLost
	case len(q.down)+len(q.restarting) > 0:
		r.Reason = ReasonVoterDown
	case len(q.learners) > 0:
		r.Reason, r.learners = ReasonLearner, q.learners
	default:
		r.Allowed, r.Reason = true, ReasonQuorumHolds
	}
	return r
}

// Successor returns the machine to hand etcd leadership to before the named one
// goes. It is another voter that is serving. The preferences, in order, are for one that
//
//  1. is not about to go: not awaiting repair, asked to be deleted or restarting;
//  2. is sound;
//  3. is up to date;
//  4. is newest;
//  5. is first by name.
//
// It is nil if there is none, as with external etcd.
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
	case aboutToGo(a) != aboutToGo(b):
		return aboutToGo(b)
	case q.isSound(a) != q.isSound(b):
		return q.isSound(a)
	case a.Outdated != b.Outdated:
		return b.Outdated
	}
	return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Name, b.Name)) < 0
}

func aboutToGo(m *machine.Snapshot) bool {
	return state.AwaitsRepair(m) || m.DeleteRequested || state.Restarting(m)
}

// IsVoter reports whether the named machine runs an etcd voter, live or not.
// Without a member list, every machine is taken to run one. With external etcd, none does.
func (q Quorum) IsVoter(name string) bool {
	m := q.machines[name]
	return m != nil && q.isVoter(m)
}

func (q Quorum) isVoter(m *machine.Snapshot) bool {
	return q.topology != machine.ExternalEtcd && (q.roles == nil || q.roles[m.Name] == voter)
}

func (q Quorum) isServing(m *machine.Snapshot) bool {
	return !filters.Deleting(m) && !m.Unobservable && m.Grade(q.topology) >= machine.Serving
}

func (q Quorum) isSound(m *machine.Snapshot) bool {
	return q.isServing(m) && m.Grade(q.topology) == machine.Sound
}

func (q Quorum) ruling() Ruling {
	return Ruling{live: q.live, voters: q.live + len(q.down), down: q.down, restarting: q.restarting}
}
