package health

import (
	"cmp"

	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// Successor returns the machine to hand etcd leadership to before the named one
// goes or restarts. It is another voter that is serving. The preferences, in order, are for one that
//
//  1. is not about to go: not awaiting repair, asked to be deleted or restarting;
//  2. is sound;
//  3. is up to date;
//  4. is newest;
//  5. is first by name.
//
// The named machine may be deleting already, so you can ask again after its drain.
// The answer is nil if there is none, as with external etcd.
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
