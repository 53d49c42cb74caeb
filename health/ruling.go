package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
)

// A Ruling is the answer of [Quorum.MayRemove], [Quorum.MayLeave], [Quorum.MayRestart] or [Quorum.MayAdd].
type Ruling struct {
	_ [0]func()

	Allowed   bool
	Reason    Reason
	RecheckAt time.Time // when time alone would lift a refusal; otherwise zero

	subject, verb              string
	live, voters               int
	down, restarting, learners []string
}

const added = "added"

// String explains the ruling in one sentence.
func (r Ruling) String() string {
	who, verb, may := phrase.Name(r.subject), cmp.Or(r.verb, "removed"), "may not"
	if verb == added {
		who = "A machine"
	}
	if r.Allowed {
		may = "may"
	}
	return fmt.Sprintf("%s %s be %s: %s.", who, may, verb, r.why())
}

func (r Ruling) why() string {
	switch r.Reason {
	case ReasonQuorumHolds:
		return r.votes() + ", and keeps its quorum"
	case ReasonNoVoteNeeded:
		return "it has no vote in etcd"
	case ReasonNothingServing:
		return "no machine is serving"
	case ReasonLastServing:
		return "no other machine is sure to keep serving"
	case ReasonLastSound:
		return "no other machine is sure to stay fully healthy"
	case ReasonQuorumLost:
		return r.votes() + ", so it has no quorum"
	case ReasonQuorumUnprovable:
		return r.votes() + ", but a machine that has not joined may have a vote"
	case ReasonQuorumAtRisk:
		return r.votes() + ", so it would lose its quorum"
	case ReasonVoterDown:
		return r.votes() + ", and every voter must be up before one is added"
	case ReasonLearner:
		return "etcd has a learner (" + sorted(r.learners) + "), and allows only one"
	default:
		return "it is not a machine of this control plane"
	}
}

// votes returns, for example, "etcd has 2 of 3 voters up (c is down)".
func (r Ruling) votes() string {
	var absent []string
	if len(r.down) > 0 {
		absent = append(absent, sorted(r.down)+" "+phrase.Is(len(r.down))+" down")
	}
	if len(r.restarting) > 0 {
		absent = append(absent, sorted(r.restarting)+" "+phrase.Is(len(r.restarting))+" restarting")
	}
	text := fmt.Sprintf("etcd has %d of %s up", r.live-len(r.restarting), phrase.Count(r.voters, "voter"))
	if len(absent) > 0 {
		text += " (" + strings.Join(absent, "; ") + ")"
	}
	return text
}

func sorted(names []string) string {
	return phrase.List(slices.Sorted(slices.Values(names)), phrase.Name)
}
