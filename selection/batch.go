package selection

import (
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/minheap"
	"github.com/machinepolicy/machinepolicy/internal/tally"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A queue holds the candidates of one failure domain. They all weigh the same,
// so a recount never reorders them: it only moves the queue among the others.
type queue struct {
	head entry // the next to go, with the domain's present weight
	rest minheap.Heap[entry]
}

// advance moves the next candidate to the head, and reports whether there was one.
func (q *queue) advance() bool {
	next := q.rest.Top()
	if next == nil {
		return false
	}
	q.head.machine, q.head.bits = next.machine, next.bits
	q.rest.Pop()
	return true
}

// pick returns the first n candidates, each with the weight its domain had when it went.
// Only a machine that was staying makes its domain lighter by going.
func (o *order) pick(pool Pool, isStaying filters.Func, n int) []entry {
	n = min(n, len(pool.Candidates))
	if n <= 0 {
		return nil
	}
	queues := minheap.New(o.queues(pool), func(a, b *queue) bool { return o.less(&a.head, &b.head) })
	picks, seen := make([]entry, 0, n), make(map[string]bool, n)
	for q := queues.Top(); q != nil && len(picks) < n; q = queues.Top() {
		if m := q.head.machine; !seen[m.Name] {
			picks, seen[m.Name] = append(picks, q.head), true
			if isStaying(m) && q.head.weight != tally.Outside {
				q.head.weight--
			}
		}
		if q.advance() {
			queues.Fix()
		} else {
			queues.Pop()
		}
	}
	return picks
}

func (o *order) queues(pool Pool) []queue {
	var domains tally.Tally
	domains.Count(pool.Owned, pool.Domains)
	// Candidates in no counted domain tie on spread, and share the first group.
	groups := make([][]entry, 1+len(domains.Domains()))
	for i, d := range domains.Domains() {
		groups[1+i] = make([]entry, 0, min(d.Machines, len(pool.Candidates)))
	}
	for _, m := range pool.Candidates {
		if m != nil {
			i := 1 + domains.Find(m.FailureDomain)
			groups[i] = append(groups[i], entry{machine: m, bits: o.bits(m)})
		}
	}
	var queues []queue
	for _, group := range groups {
		if q := (queue{rest: minheap.New(group, o.less)}); q.advance() {
			q.head.weight = domains.Weight(q.head.machine.FailureDomain)
			queues = append(queues, q)
		}
	}
	return queues
}

// stayingIn matches candidates to owned machines by name.
func stayingIn(owned []*machine.Snapshot) filters.Func {
	staying := make(map[string]bool, len(owned))
	for _, m := range filters.Select(owned, filters.Not(filters.Deleting)) {
		staying[m.Name] = true
	}
	return func(m *machine.Snapshot) bool { return staying[m.Name] }
}

func machinesOf(entries []entry) []*machine.Snapshot {
	var machines []*machine.Snapshot
	for _, e := range entries {
		machines = append(machines, e.machine)
	}
	return machines
}
