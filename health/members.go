package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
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

	// LiveWithoutMachine says that the member answers. Set it for every such member. It is read only
	// if NodeName matches no machine, as when the node has not appeared yet. Any other member is
	// live if its machine's etcd status is healthy and the machine is not deleting.
	LiveWithoutMachine bool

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
	byName, err := roster.At(c.Owned, now)
	c.Owned, c.Members = slices.Clone(c.Owned), slices.Clone(c.Members) // the caller may reuse its lists
	q := Quorum{source: c, machines: byName, topology: c.Topology, now: now, joinTimeout: cmp.Or(c.JoinTimeout, DefaultJoinTimeout)}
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
		if m != nil {
			q.countMachine(m)
		}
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
	if q.isVoter(m) && isLive(m) && state.Restarting(m) {
		q.restarting = append(q.restarting, m.Name)
	}
	if q.roles == nil && q.topology != machine.ExternalEtcd {
		q.countVoter(m.Name, isLive(m))
		if !m.Joined && !isLive(m) {
			q.doubtful++
		}
	}
}

func (q *Quorum) countMembers(c ControlPlane) error {
	byNode := map[string]*machine.Snapshot{}
	for _, m := range c.Owned {
		switch {
		case m == nil, m.NodeName == "" && !m.Joined:
		case m.NodeName == "" || byNode[m.NodeName] != nil:
			return fmt.Errorf("machine %q: NodeName %q is empty or repeated, so it cannot be matched to Members", m.Name, m.NodeName)
		default:
			byNode[m.NodeName] = m
		}
	}
	q.roles = map[string]role{}
	// Of two members with one name, only one can be the machine's. It is taken to be the learner, if there is one.
	for _, learners := range []bool{true, false} {
		for _, member := range c.Members {
			if member.Learner != learners {
				continue
			}
			m := byNode[member.NodeName]
			if m != nil && q.roles[m.Name] != nonMember {
				m, member.LiveWithoutMachine = nil, false
			}
			q.countMember(member, m)
		}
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
		q.hasOrphan, q.hasLiveOrphan = true, q.hasLiveOrphan || member.LiveWithoutMachine
		q.countVoter(name, member.LiveWithoutMachine)
	default:
		q.roles[m.Name] = voter
		q.countVoter(m.Name, isLive(m))
	}
}

func (q *Quorum) countVoter(name string, live bool) {
	if live {
		q.live++
	} else {
		q.down = append(q.down, name)
	}
}

func isLive(m *machine.Snapshot) bool {
	return m.Etcd == machine.Healthy && !filters.Deleting(m) && !m.Unobservable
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
