package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
)

// A Ruling is the answer of [Quorum.MayRemove] or [Quorum.MayAdd].
type Ruling struct {
	_ [0]func()

	Allowed   bool
	Reason    Reason
	RecheckAt time.Time // when time alone would lift a refusal; otherwise zero

	adding       bool
	subject      string
	live, voters int
	culprits     []string // voters that are down, or learners
}

// String explains the ruling in one sentence.
func (r Ruling) String() string {
	who, verb, may := phrase.Name(r.subject), "removed", "may not"
	if r.adding {
		who, verb = "A machine", "added"
	}
	if r.Allowed {
		may = "may"
	}
	return fmt.Sprintf("%s %s be %s: %s.", who, may, verb, r.why())
}

func (r Ruling) why() string {
	culprits := phrase.List(slices.Sorted(slices.Values(r.culprits)), phrase.Name)
	votes := fmt.Sprintf("live etcd voters are %d of %d", r.live, r.voters)
	if culprits != "" {
		votes += " (not " + culprits + ")"
	}
	switch r.Reason {
	case ReasonQuorumHolds:
		return votes + ", and quorum holds"
	case ReasonNoVoteNeeded:
		return "no etcd vote is at stake"
	case ReasonNothingServing:
		return "no machine is serving"
	case ReasonLastServing:
		return "it is the last serving machine"
	case ReasonLastSound:
		return "it is the last sound machine"
	case ReasonQuorumLost:
		return votes + ", so quorum is lost"
	case ReasonQuorumUnprovable:
		return votes + ", and a machine that has not joined may be a voter"
	case ReasonQuorumAtRisk:
		return votes + ", and quorum would be lost"
	case ReasonVoterDown:
		return votes + ", and all must be"
	case ReasonLearner:
		return "etcd has a learner (" + culprits + ")"
	default:
		return "it is not a machine of this control plane"
	}
}
