package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// DefaultJoinTimeout is how long a new machine is given to join and become sound.
const DefaultJoinTimeout = 20 * time.Minute

// A ControlPlane is what the quorum queries look at.
type ControlPlane struct {
	_ [0]func()

	Owned    []*machine.Snapshot
	Topology machine.Topology

	// Members is etcd's member list. If it is empty, every machine is taken for
	// a voter. It is ignored with external etcd.
	Members []Member

	JoinTimeout time.Duration // the default is [DefaultJoinTimeout]
}

// A Member is an entry of etcd's member list.
type Member struct {
	_ [0]func()

	// NodeName matches the member to a machine. Under kubeadm it is the member's
	// name, which is blank until the member has started. If a host was reused, two
	// members may have one name. One of them is then taken to be down.
	NodeName string

	Learner bool

	// Live says that the member has just served a linearizable read. A reply to a status call is not
	// enough, since a member that is cut off from its peers still gives one.
	//
	// Once any member is Live, the list decides, whatever the machines' statuses say. A member that is
	// not Live is then down. If none is Live, a member is live if its machine's Etcd status is healthy.
	// So if you tried every member and none served the read, you have no list: require one, and pass none.
	Live bool

	// Alarm is the alarm that the member has raised, such as "NOSPACE", or blank.
	// It blocks a control plane's plan. The quorum queries do not read it.
	Alarm string
}

// Quorum counts the control plane's machines and voters at now, in linear time.
//
// It is an error if now is zero, the topology is not known, the join timeout is
// negative, a machine's name is empty or repeated, or one that has not joined has no
// creation time. With a member list, it is an error if two machines have one node name, or
// a machine has joined and has none.
func (c ControlPlane) Quorum(now time.Time) (Quorum, error) {
	c.Owned, c.Members = roster.Present(c.Owned), slices.Clone(c.Members) // the caller may reuse its lists
	return c.count(now, "")
}

// count takes the machine that is leaving as if it were not deleting.
func (c ControlPlane) count(now time.Time, leaving string) (Quorum, error) {
	byName, err := roster.At(c.Owned, now)
	q := Quorum{source: c, machines: byName, leaving: leaving, topology: c.Topology, now: now, joinTimeout: cmp.Or(c.JoinTimeout, DefaultJoinTimeout)}
	err = cmp.Or(err, clock.NotNegative("JoinTimeout", c.JoinTimeout))
	if c.Topology > machine.ExternalEtcd {
		err = fmt.Errorf("Topology %d is not known", c.Topology)
	}
	if err == nil && len(c.Members) > 0 && c.Topology != machine.ExternalEtcd {
		err = q.countMembers(c)
	}
	if err != nil {
		return Quorum{}, fmt.Errorf("health: %w", err)
	}
	for _, m := range c.Owned {
		q.countMachine(m)
	}
	return q, nil
}

func (q *Quorum) countMachine(m *machine.Snapshot) {
	if q.isServing(m) {
		q.serving.add(m)
	}
	if q.isSound(m) {
		q.sound.add(m)
	}
	if q.isLive(m) && (state.Restarting(m) || q.isDraining(m)) {
		q.restarting = append(q.restarting, m.Name)
	}
	if q.roles == nil && q.topology != machine.ExternalEtcd {
		q.countVoter(m.Name, q.isLive(m))
		if !m.Joined && !q.isLive(m) {
			q.doubtful++
		}
	}
}

func (q *Quorum) countMembers(c ControlPlane) error {
	byNode := map[string]*machine.Snapshot{}
	for _, m := range c.Owned {
		switch {
		case m.NodeName == "" && !m.Joined:
		case m.NodeName == "" || byNode[m.NodeName] != nil:
			return fmt.Errorf("machine %q: NodeName %q is empty or repeated, so it cannot be matched to Members", m.Name, m.NodeName)
		default:
			byNode[m.NodeName] = m
		}
	}
	q.roles = map[string]role{}
	if slices.ContainsFunc(c.Members, func(m Member) bool { return m.Live }) {
		q.answered = map[string]bool{}
	}
	// Of two members with one name, only one can be the machine's: the learner, or else the one that is live.
	for _, member := range roster.Grouped(c.Members, func(m Member) bool { return m.Learner }, func(m Member) bool { return m.Live }) {
		m := byNode[member.NodeName]
		if m != nil && q.roles[m.Name] != nonMember {
			m, member.Live = nil, false
		}
		q.countMember(member, m)
	}
	return nil
}

func (q *Quorum) countMember(member Member, m *machine.Snapshot) {
	name := cmp.Or(member.NodeName, "an unstarted member")
	switch {
	case member.Learner && m == nil:
		q.learners = append(q.learners, name)
	case member.Learner:
		q.roles[m.Name], q.learners = learner, append(q.learners, m.Name)
	case m == nil:
		q.hasOrphan, q.hasLiveOrphan = true, q.hasLiveOrphan || member.Live
		q.countVoter(name, member.Live)
	default:
		if q.roles[m.Name] = voter; member.Live {
			q.answered[m.Name] = true
		}
		q.countVoter(m.Name, q.isLive(m))
	}
}

func (q *Quorum) countVoter(name string, live bool) {
	if live {
		q.live++
	} else {
		q.down = append(q.down, name)
	}
}

// A headcount is the number of machines that work, and of those that are not about to restart.
type headcount struct{ all, steady int }

func (h *headcount) add(m *machine.Snapshot) {
	if h.all++; !state.Restarting(m) {
		h.steady++
	}
}

// needs reports whether m, which is among those counted, would leave no steady one behind.
func (h headcount) needs(m *machine.Snapshot) bool {
	return h.steady == 0 || h.steady == 1 && !state.Restarting(m)
}
