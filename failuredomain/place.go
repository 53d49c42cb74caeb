package failuredomain

import (
	"fmt"
	"hash/fnv"

	"github.com/machinepolicy/machinepolicy/internal/minheap"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/internal/tally"
)

// maxBatch turns an absurd count into an error before it exhausts memory.
const maxBatch = 1_000_000

// A Reason says what set a domain ahead of the runner-up.
// It is valid as the reason of a Kubernetes condition.
type Reason string

// The reasons for a [Placement].
const (
	ReasonNoDomain       Reason = "NoDomain"
	ReasonOnlyDomain     Reason = "OnlyDomain"
	ReasonFewestUpToDate Reason = "FewestUpToDate"
	ReasonFewestMachines Reason = "FewestMachines"
	ReasonSeed           Reason = "Seed"
)

// A Placement says where the next machine goes, and why.
type Placement struct {
	_ [0]func()

	Domain string // blank if none is declared
	Reason Reason
}

// String explains the placement in one sentence.
func (p Placement) String() string {
	var why string
	switch p.Reason {
	case ReasonOnlyDomain:
		why = "it is the only domain"
	case ReasonFewestUpToDate:
		why = "it has the fewest up-to-date machines"
	case ReasonFewestMachines:
		why = "of the domains with the fewest up-to-date machines, it has the fewest in all"
	case ReasonSeed:
		why = "the seed chose it among the emptiest domains"
	default:
		return "The next machine gets no failure domain: none is declared."
	}
	return "The next machine goes to " + phrase.Name(p.Domain) + ": " + why + "."
}

// Place returns where the next machine goes. Of the declared domains it takes
//
//  1. the one with the fewest up-to-date machines, so that a rollout ends even;
//  2. then the one with the fewest machines;
//  3. then the first by a hash of the domain and the seed.
//
// With no domain declared, the domain is blank.
// Place does not allocate for up to 16 domains.
func (l Layout) Place() Placement {
	var t tally.Tally
	t.Count(l.Owned, l.Domains)
	if !t.Declared {
		return Placement{Reason: ReasonNoDomain}
	}
	domains := t.Domains()
	best := &domains[0]
	for i := 1; i < len(domains); i++ {
		if d := &domains[i]; emptier(d, best, l.Seed) {
			best = d
		}
	}
	return Placement{Domain: best.Name, Reason: reasonFor(best, domains)}
}

// PlaceN returns the domains for n new machines, as n calls of [Layout.Place]
// would if each were followed by an up-to-date machine in that domain.
// It is an error if n is negative or above one million.
func (l Layout) PlaceN(n int) ([]string, error) {
	if n < 0 || n > maxBatch {
		return nil, fmt.Errorf("failuredomain: cannot place %d machines: want 0 to %d", n, maxBatch)
	}
	t, placed := l.count(), make([]string, n)
	if !t.Declared {
		return placed, nil
	}
	domains := minheap.New(t.Domains(), func(a, b *tally.Domain) bool { return emptier(a, b, l.Seed) })
	for i := range placed {
		d := domains.Top()
		placed[i] = d.Name
		d.Machines++
		d.UpToDate++
		domains.Fix()
	}
	return placed, nil
}

func emptier(a, b *tally.Domain, seed string) bool {
	if a.UpToDate != b.UpToDate {
		return a.UpToDate < b.UpToDate
	}
	if a.Machines != b.Machines {
		return a.Machines < b.Machines
	}
	x, y := hash(seed, a.Name), hash(seed, b.Name)
	return x < y || x == y && a.Name < b.Name
}

func reasonFor(best *tally.Domain, domains []tally.Domain) Reason {
	if len(domains) == 1 {
		return ReasonOnlyDomain
	}
	reason := ReasonFewestUpToDate
	for i := range domains {
		if d := &domains[i]; d != best && d.UpToDate == best.UpToDate {
			if d.Machines == best.Machines {
				return ReasonSeed
			}
			reason = ReasonFewestMachines
		}
	}
	return reason
}

// hash must never change: that would move machines in every cluster.
func hash(seed, domain string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(seed))
	_, _ = h.Write([]byte(domain))
	// FNV alone orders names that differ in their last byte unevenly; SplitMix64's finalizer mends that.
	x := h.Sum64()
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
