package selection

import (
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/internal/tally"
	"github.com/machinepolicy/machinepolicy/machine"
)

// An Explanation is a selection with its reasons.
type Explanation struct {
	_ [0]func()

	Victim  *machine.Snapshot // as from [Policy.Victim]
	Reason  Reason            // what put the victim ahead of the runner-up
	Ranking []Rank            // every candidate, as from [Policy.Victims]
}

// String says in one sentence why the victim goes first.
func (e Explanation) String() string {
	if len(e.Ranking) == 0 {
		return "No machine goes: there is no candidate."
	}
	return e.Ranking[0].String()
}

// A Rank is one place in a ranking.
type Rank struct {
	_ [0]func()

	Machine *machine.Snapshot
	Reason  Reason // the rule that put it ahead of the next

	next    *machine.Snapshot
	outside bool // of the declared domains
}

// String says in one sentence why the machine goes before the next.
func (r Rank) String() string {
	if r.next == nil {
		return phrase.Machine(r.Machine) + " is the only candidate left."
	}
	why, known := clauses[r.Reason]
	switch {
	case !known:
		why = "rule " + string(r.Reason) + " says so"
	case r.Reason == ReasonSpread && r.outside:
		why = "it is outside the declared failure domains"
	}
	return phrase.Machine(r.Machine) + " goes before " + phrase.Machine(r.next) + ": " + why + "."
}

// Explain ranks every candidate, and names the rule that put each ahead of the next.
func (p Policy) Explain(pool Pool) Explanation {
	picks := p.order.pick(pool, stayingIn(pool.Owned), len(pool.Candidates))
	if len(picks) == 0 {
		return Explanation{Reason: ReasonNoCandidate}
	}
	ranking := make([]Rank, len(picks))
	for i, pick := range picks {
		ranking[i] = Rank{Machine: pick.machine, Reason: ReasonLastCandidate, outside: pick.weight == tally.Outside}
		if i+1 < len(picks) {
			ranking[i].next, ranking[i].Reason = picks[i+1].machine, p.decider(pick, picks[i+1])
		}
	}
	return Explanation{Victim: ranking[0].Machine, Reason: ranking[0].Reason, Ranking: ranking}
}

// decider returns the rule that told two successive picks apart.
func (p Policy) decider(a, b entry) Reason {
	// Within one domain, the weights differ only because a went first.
	spreadDiffers := a.weight != b.weight && a.machine.FailureDomain != b.machine.FailureDomain
	for _, r := range p.rules {
		if r.spread && spreadDiffers ||
			r.first != nil && r.compareMatches(a.machine, b.machine) != 0 ||
			r.compare != nil && r.compare(a.machine, b.machine) != 0 {
			return r.name
		}
	}
	return ReasonName
}
