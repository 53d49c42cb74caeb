package health

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Quorum answers whether a control plane can lose, restart or gain a machine now.
// Get one from [ControlPlane.Quorum]; the zero Quorum refuses everything.
//
// A voter is an etcd member that votes. For when it is live, see [Member.Live].
// A majority of n voters is n/2 + 1. For serving and sound, see [machine.Grade].
//
// A machine that is updating, under repair or deleting is restarting: it may stop at any moment.
// One that is deleting or unobservable is neither serving nor sound.
type Quorum struct {
	source      ControlPlane
	machines    map[string]*machine.Snapshot
	leaving     string // the machine that MayLeave asks about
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
	answered                 map[string]bool // the same; nil unless the list says who is live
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
// Others that are restarting count as down.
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
func (q Quorum) MayRemove(name string) Ruling { return q.mayLose(name, "removed", q.removal) }

// MayLeave says whether the member of the named machine may be removed from etcd, now
// that the machine is deleting and its drain is over.
//
// Say MayRemove allowed a of a, b and c. During the drain, c dies. Removing a would
// now leave 1 live of 2, so MayLeave refuses. Ask again later.
//
// It is [Quorum.MayRemove], as if that machine were not deleting.
func (q Quorum) MayLeave(name string) Ruling {
	if q.machines[name] != nil {
		q, _ = q.source.count(q.now, name) // the same input has passed before
	}
	return q.MayRemove(name)
}

// MayRestart says whether the named machine may stop for a while, as for a reboot or an update.
//
// Say etcd has voters a, b, c and d, and d is down. Removing a leaves 2 live of 3, so a may go. But
// a machine that restarts keeps its vote. That leaves 2 live of 4, so a may not restart.
//
// A machine may restart if all of these are true:
//
//   - Another machine is serving.
//   - It is not the last sound machine.
//   - The other live voters are a majority of all voters, itself included.
//
// The last rule does not apply to a machine without a vote, nor with external etcd.
// Others that are restarting count as down. So etcd keeps its quorum even if none comes back.
func (q Quorum) MayRestart(name string) Ruling { return q.mayLose(name, "restarted", q.restart) }

// mayLose has the rules that removals and restarts share. count judges the votes.
func (q Quorum) mayLose(name, verb string, count func(m *machine.Snapshot, live bool) (Reason, time.Time)) Ruling {
	r := q.ruling()
	r.subject, r.verb = name, verb
	switch m := q.machines[name]; {
	case m == nil:
		r.Reason = ReasonUnknownMachine
	case q.serving.all == 0:
		r.Reason = ReasonNothingServing
	case q.isServing(m) && q.serving.needs(m):
		r.Reason = ReasonLastServing
	case q.isSound(m) && q.sound.needs(m):
		r.Reason = ReasonLastSound
	case q.isVoter(m):
		r.Reason, r.RecheckAt = count(m, q.isLive(m))
	case q.hasOrphan && q.roles[m.Name] == nonMember && (!m.Joined || m.Etcd == machine.Healthy):
		r.Reason, r.RecheckAt = count(m, q.hasLiveOrphan)
	default:
		r.Reason = ReasonNoVoteNeeded
	}
	r.Allowed = r.Reason == ReasonQuorumHolds || r.Reason == ReasonNoVoteNeeded
	return r
}

func (q Quorum) removal(m *machine.Snapshot, live bool) (_ Reason, recheckAt time.Time) {
	keepsQuorum := q.liveWithout(m, live) >= majority(q.voters()-1)
	if keepsQuorum && q.live < majority(q.voters()) && q.roles == nil && !m.Joined {
		// If it is no voter, or a live one, quorum is kept. If it is a dead one, there is none to lose.
		if deadline := m.Created.Add(q.joinTimeout); q.now.Before(deadline) {
			return ReasonQuorumUnprovable, deadline
		}
		return ReasonQuorumHolds, time.Time{}
	}
	return q.outcome(keepsQuorum), time.Time{}
}

func (q Quorum) restart(m *machine.Snapshot, live bool) (Reason, time.Time) {
	return q.outcome(q.liveWithout(m, live) >= majority(q.voters())), time.Time{}
}

// liveWithout returns how many voters are sure to stay live once m has stopped.
func (q Quorum) liveWithout(m *machine.Snapshot, live bool) int {
	if live && !slices.Contains(q.restarting, m.Name) {
		return q.live - len(q.restarting) - 1
	}
	return q.live - len(q.restarting)
}

func (q Quorum) outcome(keepsQuorum bool) Reason {
	switch hasQuorum := q.live >= majority(q.voters()); {
	case hasQuorum && keepsQuorum:
		return ReasonQuorumHolds
	case hasQuorum:
		return ReasonQuorumAtRisk
	case q.live+q.doubtful >= majority(q.voters()):
		return ReasonQuorumUnprovable
	}
	return ReasonQuorumLost
}

func (q Quorum) voters() int { return q.live + len(q.down) }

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
	r.verb = added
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

// IsVoter reports whether the named machine runs an etcd voter, live or not.
// Without a member list, every machine is taken to run one. With external etcd, none does.
func (q Quorum) IsVoter(name string) bool {
	m := q.machines[name]
	return m != nil && q.isVoter(m)
}

func (q Quorum) isVoter(m *machine.Snapshot) bool {
	return q.topology != machine.ExternalEtcd && (q.roles == nil || q.roles[m.Name] == voter)
}

// IsLive reports whether the named machine runs an etcd voter that is live.
func (q Quorum) IsLive(name string) bool {
	m := q.machines[name]
	return m != nil && q.isLive(m)
}

func (q Quorum) isLive(m *machine.Snapshot) bool {
	if q.answered != nil {
		return q.answered[m.Name]
	}
	return q.isVoter(m) && m.Etcd == machine.Healthy && !m.Unobservable
}

func (q Quorum) isDraining(m *machine.Snapshot) bool {
	return filters.Deleting(m) && m.Name != q.leaving
}

func (q Quorum) grade(m *machine.Snapshot) machine.Grade {
	if q.isDraining(m) || m.Unobservable {
		return machine.Down
	}
	return state.Grade(m, q.topology, q.isVoter(m), q.isLive(m))
}

func (q Quorum) isServing(m *machine.Snapshot) bool { return q.grade(m) >= machine.Serving }
func (q Quorum) isSound(m *machine.Snapshot) bool   { return q.grade(m) == machine.Sound }

func (q Quorum) ruling() Ruling {
	return Ruling{live: q.live, voters: q.voters(), down: q.down, restarting: q.restarting}
}
